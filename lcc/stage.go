package lcc

import (
	"iter"
	"math/bits"
	"slices"
	"sync"
	"time"
)

// A stage is what the machines of one conversation have in common, whichever
// driver runs them: the cast, the clock, and who has ended.
type stage struct {
	*roster
	*config
	clock clock

	// mu guards the fields below. It is nil if one goroutine does everything.
	mu    *sync.Mutex
	fates []fate // by agent
	alive []int  // by role: agents that have not ended
	ended int

	// Who must be woken by an end. Entries are not removed when a wait is over,
	// as a needless wake is harmless and each can cause only one.
	agentWatchers []agentSet // by agent: wake when it ends
	roleWatchers  []agentSet // by role: wake when one or none is left
	anyWatchers   agentSet   // wake when anybody ends
}

type fate uint8

const (
	fateOpen fate = iota
	fateFinished
	fateFailed
)

// set prepares the stage for a new conversation, reusing its memory.
func (s *stage) set(r *roster, cfg *config) {
	s.roster, s.config, s.ended = r, cfg, 0
	s.fates = resized(s.fates, len(r.ids))
	s.alive = resized(s.alive, len(r.roles))
	s.agentWatchers = resized(s.agentWatchers, len(r.ids))
	s.roleWatchers = resized(s.roleWatchers, len(r.roles))
	s.anyWatchers.reset()
	clear(s.fates)
	for role := range s.alive {
		s.alive[role] = 0
		s.roleWatchers[role].reset()
	}
	for agent, role := range r.roleOf {
		s.alive[role]++
		s.agentWatchers[agent].reset()
	}
}

// resized returns a slice of length n that keeps what s holds up to its capacity.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (s *stage) lock() {
	if s.mu != nil {
		s.mu.Lock()
	}
}

func (s *stage) unlock() {
	if s.mu != nil {
		s.mu.Unlock()
	}
}

// recordEnd notes that an agent has ended.
func (s *stage) recordEnd(agent int, failed bool) {
	s.fates[agent] = fateFinished
	if failed {
		s.fates[agent] = fateFailed
	}
	s.alive[s.roleOf[agent]]--
	s.ended++
}

// failedPeers keeps the silence of a failed peer from passing for success.
func (s *stage) failedPeers() error {
	var failed []ID
	for agent, fate := range s.fates {
		if fate == fateFailed {
			failed = append(failed, s.ids[agent])
		}
	}
	if failed == nil {
		return nil
	}
	return &PeerError{Failed: failed}
}

// A clock tells the real time, or a virtual one that the driver sets.
type clock struct {
	virtual bool
	started bool // now is set; until then a virtual clock starts at the real time
	start   time.Time
	now     time.Time
}

func (c *clock) read() time.Time {
	if !c.virtual {
		return time.Now()
	}
	if !c.started {
		c.startAt(time.Now().Round(0))
	}
	return c.now
}

func (c *clock) startAt(t time.Time) { c.started, c.start, c.now = true, t, t }

// An agentSet is a set of agent numbers.
type agentSet []uint64

func (s *agentSet) add(agent int) {
	for len(*s) <= agent>>6 {
		*s = append(*s, 0)
	}
	(*s)[agent>>6] |= 1 << (agent & 63)
}

func (s *agentSet) reset() { *s = (*s)[:0] }

// members yields the positions of the bits that are set, lowest first.
func members(set uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; set != 0; set &= set - 1 {
			if !yield(bits.TrailingZeros64(set)) {
				return
			}
		}
	}
}
