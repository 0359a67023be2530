package lcc

import (
	"fmt"
	"slices"
	"time"
)

// A Source is an agent, or any agent of a role, that a machine waits for.
type Source struct {
	kind sourceKind
	role Role
	id   ID
}

type sourceKind uint8

const (
	fromNobody sourceKind = iota
	fromAgent
	fromRole
)

// From is the agent with the given id.
func From(id ID) Source { return Source{kind: fromAgent, id: id} }

// FromAny is any other agent that plays a role.
func FromAny(role Role) Source { return Source{kind: fromRole, role: role} }

// If returns s if ok is true, and otherwise a source that is nobody.
func (s Source) If(ok bool) Source {
	if !ok {
		s.kind = fromNobody
	}
	return s
}

// A waitKind says what can end a wait. A machine has the highest of its lanes'.
type waitKind uint8

const (
	waitIdle  waitKind = iota // the conversation may end meanwhile
	waitMail                  // only a message from one of the sources
	waitEvent                 // also a timer or a peer's end
	waitRetry                 // also a Wake
	waitDoze                  // the state has been put off
	waitKinds
)

// A wait is what a parked lane waits for.
type wait struct {
	kind    waitKind
	timed   bool
	until   time.Time
	sources []Source
}

// pending is what the running state has learnt that bears on its coming wait.
type pending struct {
	flags pendingFlags
	until time.Time
}

type pendingFlags uint8

const (
	hasWakeTime pendingFlags = 1 << iota
	watchesPeer              // it asked Gone of a live agent
	outdated                 // mail came in after the state began
	tookMessage              // set only by a tap
	eventCame                // Passed or Gone was true
)

// Now returns the time on the driver's clock.
func (c *Core[M]) Now() time.Time { return c.stage.clock.read() }

// Passed reports whether t has come. If not, the coming wait ends by then.
func (c *Core[M]) Passed(t time.Time) bool {
	if !t.After(c.Now()) {
		c.pending.flags |= eventCame
		return true
	}
	if p := &c.pending; p.flags&hasWakeTime == 0 || t.Before(p.until) {
		p.flags |= hasWakeTime
		p.until = t
	}
	return false
}

// Gone reports whether an agent has ended and all that it sent has arrived. If
// not, the coming wait ends when it has. An id outside the cast is gone.
func (c *Core[M]) Gone(id ID) bool {
	agent := c.find(id)
	if agent < 0 {
		return true
	}
	s := c.stage
	s.lock()
	gone := s.fates[agent] != fateOpen && !c.inbox.holdsFrom(agent)
	if gone {
		c.pending.flags |= eventCame
	} else {
		s.agentWatchers[agent].add(c.self)
		c.pending.flags |= watchesPeer
	}
	s.unlock()
	return gone
}

// Await makes the current lane wait for a message from one of the sources, or
// for what the state asked of Passed and Gone. With nothing at all to wait for
// it returns [ErrUnmet]. If there are only sources and they have all ended, the
// driver fails the machine with a [PeerError] when it yields.
func (c *Core[M]) Await(sources ...Source) error {
	if c.pending.flags&(hasWakeTime|watchesPeer) != 0 {
		c.park(waitEvent)
		return nil
	}
	w := &c.lanes[c.lane].wait
	if c.watching == 0 || !sameSources(w.sources, sources) {
		if !slices.ContainsFunc(sources, Source.isSomebody) {
			return errNothingToAwait
		}
		w.sources, c.watching = append(w.sources[:0], sources...), 0
	}
	c.park(waitMail)
	return nil
}

var errNothingToAwait = fmt.Errorf("%w: no branch can be taken, and none can be waited for", ErrUnmet)

func (s Source) isSomebody() bool { return s.kind != fromNobody }

// sameSources is false for no sources, which Await must refuse.
func sameSources(a, b []Source) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i].kind != b[i].kind || a[i].role != b[i].role || a[i].id != b[i].id {
			return false
		}
	}
	return len(a) > 0
}

// AwaitRetry makes the current lane wait, with goals or a decision to ask again
// on a message, a timer, a peer's end or a Wake. It returns nil.
func (c *Core[M]) AwaitRetry() error {
	c.park(waitRetry)
	return nil
}

// AwaitIdle makes the current lane wait without keeping the conversation from
// ending. It returns nil.
func (c *Core[M]) AwaitIdle() error {
	c.park(waitIdle)
	return nil
}

func (c *Core[M]) park(kind waitKind) {
	c.inState = false
	if c.pending.flags&outdated != 0 {
		return
	}
	w := &c.lanes[c.lane].wait
	if timed := c.pending.flags&hasWakeTime != 0; timed || w.timed || w.kind != kind {
		w.kind, w.timed, w.until, c.watching = kind, timed, c.pending.until, 0
	}
	c.parked |= 1 << c.lane
	c.yieldIfWaiting()
}

func (c *Core[M]) unpark() { c.parked = 0 }

// waiting reports whether no lane can run.
func (c *Core[M]) waiting() bool { return c.live&^c.parked == 0 }

func (c *Core[M]) yieldIfWaiting() {
	if c.waiting() {
		c.fuel = 0
	}
}

// An outlook sums up the waits of a machine's parked lanes.
type outlook struct {
	kind  waitKind
	until *time.Time // the earliest wake time, if any
}

// review looks at the parked lanes of a machine that has yielded and has seen
// all its mail. It arranges for the machine to be woken by the ends that
// matter to it, and returns an error if a lane waits in vain.
func (c *Core[M]) review() (o outlook, err error) {
	c.watching = 0
	for lane := range members(c.parked) {
		w := &c.lanes[lane].wait
		o.kind = max(o.kind, w.kind)
		if w.timed && (o.until == nil || w.until.Before(*o.until)) {
			o.until = &w.until
		}
		switch {
		case w.kind == waitRetry:
			c.stage.anyWatchers.add(c.self)
		case w.kind == waitMail && !c.watchOne(w.sources):
			c.lane = lane
			return o, c.abandonedBy(w.sources)
		}
	}
	if c.parked != 0 && !c.forked && o.until == nil {
		c.watching = c.stage.ended + 1
	}
	return o, nil
}

// reviewed reports whether the machine waits just as it did at its last review,
// with no end since. In a loop that is the usual case.
func (c *Core[M]) reviewed() bool { return c.watching == c.stage.ended+1 }

// watchOne watches the first source that is still alive, if there is one. Its
// end wakes the machine, which then watches the next.
func (c *Core[M]) watchOne(sources []Source) bool {
	s := c.stage
	for i := range sources {
		switch source := &sources[i]; source.kind {
		case fromAgent:
			if agent := c.find(source.id); agent >= 0 && s.fates[agent] == fateOpen {
				s.agentWatchers[agent].add(c.self)
				return true
			}
		case fromRole:
			for role, alive := range s.alive {
				if Role(role) == c.role {
					alive--
				}
				if alive > 0 && s.roles.plays(Role(role), source.role) {
					s.roleWatchers[role].add(c.self)
					return true
				}
			}
		}
	}
	return false
}

// abandonedBy names the agents behind sources that have all ended.
func (c *Core[M]) abandonedBy(sources []Source) error {
	err, named := new(PeerError), make(map[ID]bool)
	for _, source := range sources {
		var ids []ID
		switch source.kind {
		case fromAgent:
			ids = []ID{source.id}
		case fromRole:
			ids = c.Others(source.role)
		}
		for _, id := range ids {
			switch agent := c.find(id); {
			case named[id]:
			case agent < 0:
				err.Absent = append(err.Absent, id)
			case c.stage.fates[agent] == fateFailed:
				err.Failed = append(err.Failed, id)
			default:
				err.Finished = append(err.Finished, id)
			}
			named[id] = true
		}
	}
	return err
}
