package machine

import (
	"iter"
	"math/bits"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Clock tells the machines of a conversation the time, real or virtual.
type Clock interface{ Now() time.Time }

// Shared is the state that the machines of one conversation have in common: the cast, the
// limits, the clock, and who has ended. A driver that runs them on several goroutines
// guards it, and all of them, with one lock.
type Shared struct {
	cast      *Cast
	limits    *rules.Limits
	observers []Observer
	clock     Clock

	agents []agentState
	roles  []roleState
	ended  int32
	// endWatchers are woken when anybody ends. No set of watchers is trimmed when a wait
	// is over, since a needless wake is harmless and each entry can cause only one.
	endWatchers agentSet
}

type agentState struct {
	id     value.ID
	role   Role
	failed bool
	missed bool // gone has been true of it for some agent
	// endOrder is 1 for the agent that ended first, and so on. It is 0 until the agent ends.
	endOrder int32
	mail     AnyMail
	core     *Core    // nil if the agent's machine is elsewhere
	mailbox  mailbox  // nil unless senders may write straight into it
	watchers agentSet // woken when it ends
}

type roleState struct {
	alive    int
	watchers agentSet // woken when at most one agent is left
}

// Begin prepares for a new conversation, in the memory of the last.
func (s *Shared) Begin(cast *Cast, limits *rules.Limits, observers []Observer, clock Clock) {
	if s.cast != cast {
		s.setCast(cast)
	}
	s.Configure(limits, observers)
	s.clock = clock
	s.ended = 0
	s.endWatchers.clear()
	for i := range s.agents {
		a := &s.agents[i]
		a.endOrder = 0
		a.failed = false
		a.missed = false
		a.watchers.clear()
	}
	for i := range s.roles {
		s.roles[i].alive = len(cast.Players(Role(i)))
		s.roles[i].watchers.clear()
	}
}

func (s *Shared) setCast(cast *Cast) {
	s.cast = cast
	s.agents = resized(s.agents, len(cast.IDs))
	s.roles = resized(s.roles, len(cast.Protocol.Roles))
	for i, role := range cast.RoleOf {
		a := &s.agents[i]
		a.id = cast.IDs[i]
		a.role = role
		a.mail = cast.Spec(i).Mail
	}
}

// Configure replaces the limits and the observers, before any machine has been built.
func (s *Shared) Configure(limits *rules.Limits, observers []Observer) {
	s.limits = limits
	s.observers = observers
}

// resized returns a slice of length n that keeps what s holds up to its capacity.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// RecordEnd notes that an agent has ended and that all its messages have been delivered,
// unless that is known. It wakes the machines to which that matters.
func (s *Shared) RecordEnd(agent int, failed bool) {
	a := &s.agents[agent]
	role := &s.roles[a.role]
	if a.endOrder != 0 {
		return
	}
	s.ended++
	a.endOrder = s.ended
	a.failed = failed
	role.alive--
	s.wake(&a.watchers)
	s.wake(&s.endWatchers)
	// The last agent of a role may itself be waiting for another of that role.
	if role.alive <= 1 {
		s.wake(&role.watchers)
	}
}

func (s *Shared) wake(set *agentSet) {
	if len(*set) > 0 {
		s.wakeEach(set)
	}
}

func (s *Shared) wakeEach(set *agentSet) {
	for i, word := range *set {
		for bit := range setBits(word) {
			c := s.agents[i*64+bit].core
			c.awaitedPeer = noAwaitedPeer
			c.wake()
		}
	}
	set.clear()
}

// EndOf reports whether the end of an agent has been recorded, and whether it failed.
func (s *Shared) EndOf(agent int) (ended, failed bool) {
	return s.agents[agent].endOrder != 0, s.agents[agent].failed
}

// Ends returns the number of ends that have been recorded.
func (s *Shared) Ends() int { return int(s.ended) }

// Failed returns the agents that are recorded as having failed.
func (s *Shared) Failed() (ids []value.ID) {
	for agent := range s.agents {
		if s.agents[agent].failed {
			ids = append(ids, s.agents[agent].id)
		}
	}
	return ids
}

// An agentSet is a set of agent numbers, as bits.
type agentSet []uint64

func (s *agentSet) add(agent int) {
	for len(*s) <= agent>>6 {
		*s = append(*s, 0)
	}
	(*s)[agent>>6] |= 1 << (agent & 63)
}

func (s *agentSet) clear() { *s = (*s)[:0] }

// setBits yields the positions of the bits that are set, lowest first.
func setBits(word uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; word != 0; word &= word - 1 {
			if !yield(bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}
