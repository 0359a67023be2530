package lcc

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A conversation runs the machines of one cast, on either kind of node. Its
// methods need the stage's lock, unless they say otherwise.
type conversation[M any] struct {
	stage
	course[M]
	spec         *Protocol[M]
	services     []*Service // by agent
	agents       []agent[M]
	timers       timerHeap[M]
	reserve      envelopeStock[M] // blanks on their way from those who receive to those who send
	worker       func()           // work, bound once so that starting a goroutine allocates nothing
	firstWorker  func()           // the same, for the one that mostly does it all
	starterEnded chan struct{}    // tells a Run on a Node, and has room for that
	pool         *sync.Pool
}

// course is the part of a conversation that starts afresh each time.
type course[M any] struct {
	scope        *scope
	mailboxLimit int

	first, last *agent[M] // the queue of agents that have a step to take
	users       int       // goroutines that run the queue or are about to, and a Run that waits
	workerDue   bool      // a worker has not arrived yet

	steps, stepsSeen uint32 // begun so far, and at the lookout's last visit
	watchedOver      bool   // by the lookout
	blocks           bool   // a step has taken long, so others may well

	open    int            // agents that have joined and whose End has not returned
	active  int            // agents that are queued or running
	waiters [waitKinds]int // agents that are waiting
	over    bool           // no machine will advance again
	retired bool

	watched context.Context // the starter's context, while its end matters
	unwatch func() bool
	pause   context.Context // of the Wait that runs an inline conversation

	alarm   *time.Timer
	alarmAt time.Time // zero while the alarm is not set
	tally   tally

	pipes []*pipe[M] // on a simulated node: the messages in flight
}

// An agent is a Core with its place in the conversation. The Core belongs to
// the worker while the agent is running or closing, and else to the lock.
type agent[M any] struct {
	Core[M]
	standing[M]
	burst int // the most messages sent from this seat in one step
}

type standing[M any] struct {
	status   agentStatus
	waitKind waitKind
	woken    bool  // while it was running
	endsSeen int   // when its step began
	stop     error // why it has been asked to stop
	err      error // how it ended
	next     *agent[M]

	endedBadly bool // before its End, for peers that learn of it later

	timerSlot int // position in the timer heap, plus one
	wakeAt    time.Time

	backlog int // unread messages, as of its last step, and those that came since
	heldBy  *agent[M]
	holding []*agent[M]
}

type agentStatus uint8

const (
	unmade  agentStatus = iota // served, and not needed so far
	queued                     // has a step to take
	running                    // takes a step
	waiting                    // for a message, a timer, an end or a Wake
	held                       // until a receiver has drained its mailbox
	closing                    // has ended, and its End is queued or running
	closed
)

// resolve checks a cast and finds its services, unless the last conversation
// in this memory had the same. Nobody else knows of c yet.
func (c *conversation[M]) resolve(n *Node, role Role, id ID, cast []Part) (*roster, error) {
	if c.roster != nil && c.describes(role, id, cast) && n.stillServes(c.services) {
		return c.roster, nil
	}
	r, err := newRoster(c.spec.Name, c.spec.Roles, role, id, cast)
	if err != nil {
		return nil, err
	}
	if c.services, err = n.lookUp(c.spec, r); n.gateway != nil && errors.Is(err, ErrNotServed) {
		c.services, err = foreignServices(n, c.spec, r)
	}
	return r, err
}

// begin seats the cast and queues those who can move first. The caller is to
// provide the first worker. Nobody else knows of c yet.
func (c *conversation[M]) begin(s *scope, cfg *config) {
	r := s.roster
	c.set(r, cfg)
	c.scope, c.mailboxLimit, c.users, c.workerDue = s, cfg.limits.Mailbox, 1, true
	c.mu, c.clock = &s.mu, clock{virtual: s.inline}
	if s.inline {
		c.mu = nil
		if !cfg.startTime.IsZero() {
			c.clock.startAt(cfg.startTime)
		}
		if cfg.scheduler != nil {
			c.beginSimulation()
		}
	}
	if s.parent.Done() != nil {
		c.watched = s.parent
	}
	s.agents = make([]agentContext, len(r.ids))
	c.agents = resized(c.agents, len(r.ids))
	for i := range c.agents {
		ctx := &s.agents[i]
		ctx.scope, ctx.number = s, int32(i)
		c.agents[i].seat(c.spec, &c.stage, ctx)
		c.agents[i].mayDoze = len(cfg.observers) == 0
	}
	c.schedule(&c.agents[r.starter])
	if s.parent.Err() != nil {
		return
	}
	for i, role := range r.roleOf {
		if i != r.starter && r.roles[role].Eager {
			c.schedule(&c.agents[i])
		}
	}
}

// schedule queues an agent that is neither queued nor running.
func (c *conversation[M]) schedule(a *agent[M]) {
	switch a.status {
	case unmade:
		c.open++
	case waiting:
		c.waiters[a.waitKind]--
	}
	a.status, a.heldBy = queued, nil
	c.tally.moved = true
	c.active++
	c.push(a)
}

func (c *conversation[M]) push(a *agent[M]) {
	if c.first == nil {
		c.first = a
	} else {
		c.last.next = a
	}
	c.last = a
}

func (c *conversation[M]) pop() *agent[M] {
	a := c.first
	c.first, a.next = a.next, nil
	return a
}

// wake makes an agent look again at all that it waits for.
func (c *conversation[M]) wake(agent int) {
	switch a := &c.agents[agent]; a.status {
	case running:
		a.woken = true
	case waiting:
		a.unpark()
		c.schedule(a)
	case queued, held:
		a.unpark()
	}
}

// commit publishes what an agent did in a step, and decides what it does next.
func (c *conversation[M]) commit(a *agent[M], err error) {
	if a.status == closing {
		c.close(a, err)
		return
	}
	c.active--
	c.tally.moved = true
	var fullest *agent[M]
	if !a.outbox.empty() {
		fullest = c.deliver(a)
	}
	if !a.inbox.empty() {
		a.hasInbox.Store(false)
		a.fileInbox()
	}
	a.backlog = a.mail.size
	if a.blanks.size > a.burst || a.blanks.size < a.burst && c.reserve.size > 0 {
		a.blanks.level(a.burst, &c.reserve)
	}

	switch {
	case err != nil:
		err = withCause(err, a.stop)
	case a.finished:
	case a.stop != nil:
		err = a.stop
	case a.woken || !a.reviewed():
		err = c.reviewWaits(a)
	}
	switch {
	case err != nil:
		c.end(a, err)
	case fullest != nil && a.stop == nil && c.overfull(fullest):
		c.holdBack(a, fullest)
	case a.finished:
		c.end(a, nil)
	case a.waiting():
		a.status = waiting
		c.waiters[a.waitKind]++
	default:
		c.schedule(a)
	}
	if len(a.holding) > 0 {
		c.releaseSenders(a)
	}
}

// reviewWaits sets up the wakes for the lanes that a step left parked, unless
// something has happened during the step that they should look at.
func (c *conversation[M]) reviewWaits(a *agent[M]) error {
	if a.woken {
		a.woken = false
		a.unpark()
	}
	o, err := a.review()
	if o.kind == waitDoze && c.ended > 0 {
		a.mayDoze = false
		return c.waitInEarnest(a)
	}
	if o.kind == waitRetry && a.endsSeen != c.ended {
		a.unpark()
	}
	a.waitKind = o.kind
	if o.until != nil || a.timerSlot != 0 {
		c.setTimer(a, o.until)
	}
	return err
}
