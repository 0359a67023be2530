package lcc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

// A Core is the part of a machine that is not generated: its mailbox, its
// unsent output, and what it waits for. Generated machines embed one, and
// applications have no need to call its methods.
type Core[M any] struct {
	progress
	stage    *stage
	protocol *Protocol[M]
	self     int
	role     Role
	// The stage's, one pointer nearer.
	ids    []ID
	roleOf []Role

	agent   *agentContext
	ctx     context.Context // what handlers get
	machine machine
	// memory is where the machine lies, and spare the cleared memory of an earlier one.
	memory, spare interface{ Reset() }
	tap           tap[M] // nil unless messages travel as packets

	mail    mailbox[M]
	outbox  envelopeQueue[M]
	blanks  envelopeStock[M]
	lanes   []lane
	buffers Buffers

	// inbox holds what arrives while the machine runs. The stage's lock guards it.
	inbox    envelopeQueue[M]
	hasInbox atomic.Bool
}

// A tap sees each message that a machine sends or takes.
type tap[M any] interface {
	sending(e *Envelope[M]) error
	taking(e *Envelope[M])
	// movedOn is called when a state has run to one of its exits.
	movedOn()
}

// progress is the part of a Core that starts afresh with each machine.
type progress struct {
	fuel      int // states left before the machine must yield
	finished  bool
	forked    bool
	mayDoze   bool // the driver can put off a state that would only wait
	observed  bool
	followed  bool   // states and messages are observed or tapped
	inState   bool   // if followed: a state has begun, and has not waited or yielded
	seenState string // the last that observers were told of
	leftState string // if observed: the last transition, until it is reported
	leftBy    string
	repeat    bool // the current lane yielded before its state had run
	lane      int
	live      uint64 // lanes that have started and are not suspended by a fork
	parked    uint64 // live lanes that wait
	joining   uint64 // suspended lanes of whose children some have ended
	pending   pending
	watching  int // the number of ends, plus one, up to which the last review holds
	lastPeer  int
	sole      ID // what Other returned last
	soleRole  Role
	others    [][]ID // by role plus one, made on demand
}

// fuelPerStep bounds a step, so that an endless loop lets the driver deliver
// messages and notice a cancellation.
const fuelPerStep = 64

// seat prepares the core for a new machine, reusing its buffers.
func (c *Core[M]) seat(p *Protocol[M], s *stage, agent *agentContext) {
	c.progress = progress{live: 1, observed: len(s.observers) > 0}
	c.followed = c.observed
	c.protocol, c.stage, c.self = p, s, int(agent.number)
	c.agent, c.ctx = agent, agent
	c.role, c.ids, c.roleOf = s.roleOf[c.self], s.ids, s.roleOf
	if c.lanes == nil {
		c.lanes = make([]lane, 1)
	}
}

// refuel begins a step, and reports whether the machine has anything to do.
func (c *Core[M]) refuel() bool {
	c.fuel = fuelPerStep
	return !c.finished && !c.waiting()
}

// end tells the machine, if it was ever made, how it ended.
func (c *Core[M]) end(ctx context.Context, err error) {
	if c.machine != nil {
		if c.observed {
			c.observe(Event{Kind: Ended, Err: err})
		}
		c.agent.calls++
		c.machine.End(ctx, err)
	}
}

// failure says where the machine stands as it fails with err.
func (c *Core[M]) failure(err error) error {
	e := &Error{Conversation: c.agent.scope.id(), Agent: c.Self(), Role: c.stage.roleName(c.self), Err: err}
	if c.machine != nil {
		e.State = c.machine.StateName()
	}
	return e
}

// failedToEnd adds a crash in End to the error, if any, that End was given.
func (c *Core[M]) failedToEnd(err, crash error) error {
	return errors.Join(err, c.failure(fmt.Errorf("OnEnd: %w", crash)))
}

// Ready reports whether the machine should run another state. If so, it picks
// the lane to run and forgets the wake times that the last state registered.
func (c *Core[M]) Ready() bool { return (c.fuel > 0 || c.followed) && c.beginState() }

func (c *Core[M]) beginState() bool {
	if c.followed && !c.follow() {
		return false
	}
	// A receive would call a handler, which must not happen before the output is out.
	if c.outbox.head != nil && c.mail.size > 0 || c.agent.stopped.Load() {
		return false
	}
	if c.forked || c.followed || c.hasInbox.Load() {
		return c.beginBusyState()
	}
	c.fuel--
	c.pending.flags = 0
	return true
}

// follow tells observers and the tap what came of the last state, and reports whether there is fuel for another.
func (c *Core[M]) follow() bool {
	if c.observed {
		c.reportTransition()
		c.observeState()
	}
	if c.inState && c.tap != nil {
		c.tap.movedOn()
	}
	c.inState = false
	return c.fuel > 0
}

// beginBusyState is kept apart so that the usual case needs no stack frame.
func (c *Core[M]) beginBusyState() bool {
	if c.hasInbox.Load() {
		// A machine with a tap gets its mail only between steps.
		if c.tap != nil {
			return false
		}
		if c.collect(); !c.outbox.empty() {
			return false
		}
	}
	c.fuel--
	c.pending.flags, c.inState = 0, true
	if c.forked {
		c.pickLane()
	}
	if c.observed {
		c.leftState = c.machine.StateName()
	}
	return true
}

// Flush makes the machine yield if it has unsent output, and reports whether
// it did. The state must then return, and is run again later.
func (c *Core[M]) Flush() bool {
	if c.outbox.empty() {
		return false
	}
	c.fuel, c.repeat, c.inState = 0, true, false
	return true
}

// Finish ends the machine without an error.
func (c *Core[M]) Finish() { c.fuel, c.finished = 0, true }

// Ctx returns the context for one call of a handler.
func (c *Core[M]) Ctx() context.Context {
	c.agent.calls++
	return c.ctx
}

// Unmet returns the error for a step of the spec whose constraint is false.
func (c *Core[M]) Unmet(step string) error { return fmt.Errorf("%w: %s", ErrUnmet, step) }

// CheckDepth returns an error if a stack of n role calls is over the limit.
func (c *Core[M]) CheckDepth(n int) error {
	if limit := c.stage.limits.Stack; n > limit {
		return fmt.Errorf("%w: role calls are nested more than %d deep", ErrStackDepth, limit)
	}
	return nil
}

// Self returns the id of this agent.
func (c *Core[M]) Self() ID { return c.ids[c.self] }

// Peers returns all who play a role, in the order of the cast. The slice must
// not be changed.
func (c *Core[M]) Peers(role Role) []ID { return c.stage.playersOf(role) }

// Others is like Peers, but leaves out this agent.
func (c *Core[M]) Others(role Role) []ID {
	peers := c.Peers(role)
	if !c.stage.roles.plays(c.role, role) {
		return peers
	}
	if c.others == nil {
		c.others = make([][]ID, len(c.stage.roles)+1)
	}
	others := &c.others[role-AnyRole]
	if *others == nil {
		i := slices.Index(peers, c.Self())
		*others = slices.Clip(slices.Delete(slices.Clone(peers), i, i+1))
	}
	return *others
}

// Other returns the one other agent who plays a role.
func (c *Core[M]) Other(role Role) (ID, error) {
	if c.sole != "" && c.soleRole == role {
		return c.sole, nil
	}
	return c.searchOther(role)
}

func (c *Core[M]) searchOther(role Role) (ID, error) {
	others := c.Others(role)
	if len(others) != 1 {
		return "", fmt.Errorf("%w: exactly one other agent must play %s, and %d do",
			ErrCast, c.stage.roles.name(role), len(others))
	}
	c.sole, c.soleRole = others[0], role
	return c.sole, nil
}

// find returns the number of an agent, or -1. A machine mostly deals with the
// peer that it dealt with last, or goes through a family in order.
func (c *Core[M]) find(id ID) int {
	if c.ids[c.lastPeer] == id {
		return c.lastPeer
	}
	return c.findAnother(id)
}

func (c *Core[M]) findAnother(id ID) int {
	ids := c.ids
	agent := c.lastPeer + 1
	if agent == len(ids) || ids[agent] != id {
		if agent = c.stage.search(id); agent < 0 {
			return agent
		}
	}
	c.lastPeer = agent
	return agent
}

// Buffers returns the spare room of the machine's lists.
func (c *Core[M]) Buffers() *Buffers { return &c.buffers }

// Blank returns a new or reset machine for a core, in the memory of the core's last machine
// if that had the same type. Generated code calls this.
func Blank[T any, P interface {
	*T
	Reset()
}, M any](c *Core[M]) *T {
	memory, ok := c.spare.(P)
	if !ok {
		memory = new(T)
	}
	c.spare, c.memory = nil, memory
	return memory
}

// spareMachine keeps the memory of a machine that nobody refers to any more, for the next.
func (c *Core[M]) spareMachine() {
	if c.memory != nil {
		c.memory.Reset()
		c.buffers.Reset()
		c.spare, c.memory = c.memory, nil
	}
}
