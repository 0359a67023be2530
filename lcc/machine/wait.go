package machine

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Source is an agent, or any agent of a role, that a machine waits for. The zero Source is nobody.
type Source struct {
	kind sourceKind
	role Role
	peer Peer
}

type sourceKind uint8

const (
	fromNobody sourceKind = iota
	fromAgent
	fromRole
	fromOutside
)

// From is one agent.
func From(p Peer) Source { return Source{kind: fromAgent, peer: p} }

// FromAny is any other agent that plays a role.
func FromAny(role Role) Source { return Source{kind: fromRole, role: role} }

// FromOutside is any outside role.
func FromOutside() Source { return Source{kind: fromOutside} }

// If returns s if ok is true, and otherwise a source that is nobody.
func (s Source) If(ok bool) Source {
	if !ok {
		s.kind = fromNobody
	}
	return s
}

// waitFlags is a set of things that the running state has learnt.
type waitFlags uint8

const (
	awaitsTime   waitFlags = 1 << iota // Passed was false
	awaitsEnd                          // Gone was false
	mustRerun                          // something happened while a handler ran, so the state must not wait
	metOutsider                        // it has looked up an id that is not in the cast
	askedHandler                       // it has called the handler, who may answer otherwise after a wake
)

// Now returns the time on the driver's clock.
func (c *Core) Now() time.Time { return c.shared.clock.Now() }

// Passed reports whether t has come. If not, the coming wait ends by then.
func (c *Core) Passed(t time.Time) bool {
	if !t.After(c.Now()) {
		return c.conditionMet()
	}
	return c.awaitTime(t)
}

// TimedOut is Passed for a state that also receives. Mail that was sent in time comes first, even if it is still on its way.
func (c *Core) TimedOut(t time.Time) bool {
	if carrier := c.host.Interceptor; carrier != nil && !t.After(c.Now()) && !carrier.MayPass(t) {
		return c.awaitTime(t)
	}
	return c.Passed(t)
}

// awaitTime ends the coming wait by t, and returns false.
func (c *Core) awaitTime(t time.Time) bool {
	if c.waitFlags&awaitsTime == 0 || t.Before(c.wakeTime) {
		c.waitFlags |= awaitsTime
		c.wakeTime = t
	}
	return false
}

// Gone reports whether an agent has ended and all that it sent has arrived. If
// not, the coming wait ends when it has. An agent outside the cast is gone.
func (c *Core) Gone(p Peer) bool {
	switch peer := c.agentOf(p); {
	case peer == nil:
		return true
	case c.watchAgent(p):
		c.waitFlags |= awaitsEnd
	case peer.endOrder > c.endsSeen:
		// It ended while a handler ran, so the state's receives may have missed its last messages.
		c.noteEnds()
	default:
		peer.missed = true
		return c.conditionMet()
	}
	return false
}

// Missed reports whether Gone has been true of this agent, so that the protocol has dealt with its end.
func (c *Core) Missed() bool { return c.agentOf(c.self).missed }

// EndOf reports whether an agent of the cast is known to have ended, and to have failed.
func (c *Core) EndOf(p Peer) (ended, failed bool) { return c.shared.EndOf(p.Agent()) }

// noteEnds has the state run again, since it began before the latest end.
func (c *Core) noteEnds() {
	c.endsSeen = c.shared.ended
	c.waitFlags |= mustRerun
}

func (c *Core) conditionMet() bool {
	if c.host.Interceptor != nil {
		c.host.Interceptor.ConditionMet()
	}
	return true
}

// Await makes the current lane wait for a message from one of the sources, or for what the
// state asked of Passed, Gone or the handler. It returns an error if nothing could end that wait.
func (c *Core) Await(sources ...Source) error {
	if c.waitFlags&askedHandler != 0 {
		return c.AwaitRetry()
	}
	if slices.ContainsFunc(sources, func(s Source) bool { return s.kind == fromOutside }) {
		return c.awaitOutside()
	}
	// Watching one source that is alive will do. Its end runs the state again, which then watches the next.
	if c.waitFlags&^metOutsider != 0 || slices.ContainsFunc(sources, c.watch) {
		return c.park(rules.Waiting)
	}
	return c.abandonedBy(sources)
}

// noAwaitedPeer is the value of progress.awaitedPeer that equals no Peer.
const noAwaitedPeer Peer = math.MinInt32

// AwaitFrom is Await for one agent, in a state that asks no goal. That is the commonest wait.
func (c *Core) AwaitFrom(p Peer) error {
	if p != c.awaitedPeer {
		return c.awaitAnother(p)
	}
	c.activity = rules.Waiting
	c.budget = 0
	return nil
}

func (c *Core) awaitAnother(p Peer) error {
	if !c.watchAgent(p) {
		return c.Await(From(p))
	}
	return c.park(rules.Waiting)
}

// AwaitRetry makes the current lane wait, with goals or a decision to ask again
// on a message, a timer, a peer's end or a wake. It returns nil.
func (c *Core) AwaitRetry() error {
	return c.awaitHandler(rules.Asking)
}

func (c *Core) awaitHandler(kind rules.Activity) error {
	c.asking |= 1 << c.Lane()
	c.watchAll()
	return c.park(kind)
}

// awaitOutside waits as for a wake, since an outside message too may come at any time or never.
func (c *Core) awaitOutside() error {
	c.asking &^= 1 << c.Lane()
	return c.park(rules.Asking)
}

// watchAll arranges a wake for when any agent ends.
func (c *Core) watchAll() {
	if c.endsSeen != c.shared.ended {
		c.noteEnds()
	}
	c.shared.endWatchers.add(c.self.Agent())
}

// AwaitIdle makes the current lane wait without keeping the conversation from ending. It returns nil.
func (c *Core) AwaitIdle() error {
	if c.waitFlags&askedHandler == 0 {
		return c.park(rules.Idle)
	}
	return c.awaitHandler(rules.IdleAsking)
}

// Engaged reports whether the machine has sent or taken a message. A role that has an ending is idle only until then.
func (c *Core) Engaged() bool { return c.engaged }

func (c *Core) park(kind rules.Activity) error {
	c.activity = kind
	c.budget = 0
	return nil
}

// watch arranges a wake for when a source has ended. It returns false if it has already.
func (c *Core) watch(source Source) bool {
	switch source.kind {
	case fromAgent:
		return c.watchAgent(source.peer)
	case fromRole:
		roles, protocol := c.shared.roles, c.shared.cast.Protocol
		for role := range Role(len(roles)) {
			others := roles[role].alive
			if role == c.role {
				others--
			}
			if others > 0 && !protocol.Roles[role].IsAlias() && protocol.Plays(role, source.role) {
				roles[role].watchers.add(c.self.Agent())
				return true
			}
		}
	}
	return false
}

func (c *Core) watchAgent(p Peer) bool {
	peer := c.agentOf(p)
	if peer == nil || peer.endOrder != 0 {
		return false
	}
	peer.watchers.add(c.self.Agent())
	c.awaitedPeer = p
	return true
}

// abandonedBy returns the error for sources that have all ended, which names their agents.
func (c *Core) abandonedBy(sources []Source) error {
	if !slices.ContainsFunc(sources, func(s Source) bool { return s.kind != fromNobody }) {
		return fmt.Errorf("%w: no branch can be taken, and none can be waited for", rules.ErrUnmet)
	}
	err, named := new(rules.PeerError), make(map[value.ID]bool)
	for _, source := range sources {
		var peers []Peer
		switch source.kind {
		case fromAgent:
			peers = []Peer{source.peer}
		case fromRole:
			peers = c.Others(source.role)
		}
		for _, p := range peers {
			id := c.anyID(p)
			switch peer := c.agentOf(p); {
			case named[id]:
			case peer == nil:
				err.Absent = append(err.Absent, id)
			case peer.failed:
				err.Failed = append(err.Failed, id)
			default:
				err.Finished = append(err.Finished, id)
			}
			named[id] = true
		}
	}
	return err
}
