package lcctest

import (
	"fmt"
	"strconv"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/local"
)

// An Option configures [Explore].
type Option func(*settings)

type settings struct {
	runs        int
	firstSeed   uint64
	replay      *uint64
	maxDelay    time.Duration
	workTime    time.Duration
	failureRate float64
	fallible    []lcc.ID
	node        []lcc.Option
	oneProcess  bool
}

// WithRuns sets the number of seeds to try. The default is 200.
func WithRuns(n int) Option { return func(s *settings) { s.runs = n } }

// WithSeed sets the first seed, from which the others count up. The default is 1.
func WithSeed(first uint64) Option { return func(s *settings) { s.firstSeed = first } }

// WithReplay runs one seed only. The options for delays, failures and restarts
// must be those under which it was found.
func WithReplay(seed uint64) Option { return func(s *settings) { s.replay = &seed } }

// WithDelays makes each message, and each function that a decision runs in the background, take
// a random virtual time of up to longest, so that timers race with them. Most delays are short, so set it near
// your timeouts. By default they take no time, and a timer fires only when nothing else can happen.
func WithDelays(longest time.Duration) Option { return func(s *settings) { s.maxDelay = longest } }

// WithWorkTime makes each piece of background work take a virtual time, so that a test can act while it runs:
// after a shorter [Advance], it can withdraw or cancel the work. By default it takes none.
func WithWorkTime(d time.Duration) Option { return func(s *settings) { s.workTime = d } }

// WithFailures fails a served agent with [ErrInjected] before each of its steps with a
// probability from 0 to 1. If any agents are named, only those fail. The starter never does.
func WithFailures(probability float64, agents ...lcc.ID) Option {
	return func(s *settings) { s.failureRate, s.fallible = probability, agents }
}

// WithoutRestarts keeps machines from being rebuilt and handler calls from
// being repeated. It is for handlers that never run on a durable node.
func WithoutRestarts() Option { return func(s *settings) { s.oneProcess = true } }

// restarts returns r, or nil if there are to be none.
func (s *settings) restarts(r *restarter) local.Restarter {
	if s.oneProcess {
		return nil
	}
	return r
}

// WithNodeOptions gives options to the node of each run.
func WithNodeOptions(opts ...lcc.Option) Option {
	return func(s *settings) { s.node = append(s.node, opts...) }
}

// configure applies the options, and then the value of SeedVariable.
func configure(opts []Option, seedText string) (settings, error) {
	s := settings{runs: 200, firstSeed: 1}
	for _, opt := range opts {
		opt(&s)
	}
	switch {
	case s.runs < 1:
		return s, fmt.Errorf("WithRuns got %d, want at least 1", s.runs)
	case s.maxDelay < 0:
		return s, fmt.Errorf("WithDelays got %v, want no less than 0", s.maxDelay)
	case s.workTime < 0:
		return s, fmt.Errorf("WithWorkTime got %v, want no less than 0", s.workTime)
	case !(s.failureRate >= 0 && s.failureRate <= 1):
		return s, fmt.Errorf("WithFailures got %v, want a probability from 0 to 1", s.failureRate)
	}
	if seedText != "" {
		seed, err := strconv.ParseUint(seedText, 10, 64)
		if err != nil {
			return s, fmt.Errorf("%s is %q, want a seed: a whole number", SeedVariable, seedText)
		}
		s.replay = &seed
	}
	if s.replay != nil {
		s.runs, s.firstSeed = 1, *s.replay
	}
	return s, nil
}
