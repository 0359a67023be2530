package lcc_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
)

var (
	simSeeds    = flag.Uint64("sim.seeds", testutil.Size[uint64](50, 1000), "the number of seeds in TestSimulatedFaults")
	simFirst    = flag.Uint64("sim.first", 1, "the first seed in TestSimulatedFaults")
	simFailures = flag.Uint64("sim.failures", 3, "the number of failed seeds at which TestSimulatedFaults stops")
	simSeed     = flag.Uint64("sim.seed", 0, "the one seed that TestSimulatedFaults replays, with a log of the backend's operations")
)

// TestSimulatedFaults runs contract nets on durable nodes in several processes, under faults that
// a seed chooses, and checks the promises of a durable node:
//
//  1. A machine has one owner, so a handler call runs again only after a crash or an outage.
//  2. A message comes before a timer if it was stored before that fell due, and else after it.
//  3. A new owner asks again for a decision that had answered Wait.
//  4. A conversation with a chosen id outlives its caller, and every call obeys its context.
//  5. What cannot go on is parked, costs nothing, and goes on when the cause is mended.
//
// The seed fixes the conversations and the faults, but not the order in which Go runs goroutines
// at one instant. To replay a rare failure, give -count as well as -sim.seed.
func TestSimulatedFaults(t *testing.T) {
	if *simSeed != 0 {
		simulate(t, *simSeed)
		return
	}
	var taken, failed atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= *simSeeds && failed.Load() < *simFailures; n = taken.Add(1) {
				seed := *simFirst + n - 1
				if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { simulate(t, seed) }) {
					failed.Add(1)
				}
			}
		})
	}
	workers.Wait()
}

const (
	// Conversations begin, and faults happen, within faultTime.
	faultTime = 15 * time.Second
	// restTime is enough for every handler to return, and for every takeover and redelivery.
	restTime = time.Minute
)

// A faultRun is the run of one seed. The lock of its network guards it, and all that it points to.
type faultRun struct {
	*fakeNetwork
	// dice is used by the test's own goroutine alone, so that a seed always makes the same choices.
	dice  *rand.Rand
	began time.Time
	tasks sync.WaitGroup

	// calm is set if no process is ever stopped or cut off.
	calm bool
	// servesBoss is set if processes serve the starter's role from the start. Otherwise only callers have its handlers.
	servesBoss bool
	// maxSkew is the most by which a process's clock differs from the backend's.
	maxSkew time.Duration
	// settling is set once a winner that has not yet answered Wait may no longer do so.
	settling bool

	hosts     []*host
	auctions  []*auction
	byID      map[string]*auction
	calls     map[string]string // by call key
	undecided map[string]bool   // by call key
	// activity counts the deliveries and commits of each machine.
	activity map[snapshotKey]int
}

func simulate(t *testing.T, seed uint64) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		s := &faultRun{fakeNetwork: r, dice: rand.New(rand.NewPCG(seed, 0)), began: time.Now(),
			byID: make(map[string]*auction), calls: make(map[string]string), undecided: make(map[string]bool),
			activity: make(map[snapshotKey]int)}
		r.random = rand.New(rand.NewPCG(seed, 1))
		r.onStore = s.noteStored
		r.onDeliver = s.noteDelivered
		r.onCommit = s.noteCommitted
		if *simSeed != 0 {
			r.trace = func(line string) { fmt.Fprintf(t.Output(), "%12.6f %s\n", time.Since(s.began).Seconds(), line) }
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer s.tasks.Wait()
		defer cancel()
		s.run(ctx)
	})
}

func (s *faultRun) run(ctx context.Context) {
	s.calm = s.oneIn(4)
	s.servesBoss = s.oneIn(2)
	s.maxSkew = pick(s, 0, 0, 20*time.Millisecond, 500*time.Millisecond)
	s.disturbNetwork()
	s.notef("calm: %t, boss is served: %t, skew: %v", s.calm, s.servesBoss, s.maxSkew)
	for range 2 + s.dice.IntN(2) {
		s.addHost()
	}
	s.play(append(s.planAuctions(ctx), s.planFaults()...))
	s.serveBidders()
	s.pass(restTime)
	s.wantCancelled()
	if s.t.Failed() {
		return
	}

	s.locked(func() { s.settling = true })
	var damaged []snapshotKey
	switch {
	case s.calm:
		s.wakeWinners()
	case s.oneIn(4):
		damaged = s.damageSnapshots()
	default:
		s.replaceWaitingHosts()
	}
	s.pass(restTime)
	s.wantAskedAgain(damaged)
	if s.t.Failed() {
		return
	}
	s.wantParked(ctx, damaged)
	if s.t.Failed() {
		return
	}

	s.mendSnapshots(damaged)
	s.addHost().serve(append([]lcc.ID{"boss"}, bidders...)...)
	s.pass(longDeadline + restTime)
	s.wantEnded(ctx)
	s.wantClean()
	s.wantNoMailLeft()
}

func (s *faultRun) oneIn(n int) bool { return s.dice.IntN(n) == 0 }

func (s *faultRun) upTo(d time.Duration) time.Duration {
	return time.Duration(s.dice.Int64N(int64(d/time.Microsecond)+1)) * time.Microsecond
}

func pick[T any](s *faultRun, choices ...T) T { return choices[s.dice.IntN(len(choices))] }

// notef adds a line to the log of a replay.
func (s *faultRun) notef(format string, args ...any) {
	if s.trace != nil {
		s.trace("== " + fmt.Sprintf(format, args...))
	}
}

// failf reports that one of the five promises is broken.
func (s *faultRun) failf(rule int, format string, args ...any) {
	s.t.Helper()
	s.t.Errorf("rule %d, at %v: %s", rule, time.Since(s.began), fmt.Sprintf(format, args...))
}
