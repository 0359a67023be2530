package lcc

import (
	"context"
	"slices"
	"strings"
	"time"
)

// A Scheduler makes the choices of a simulated node, and is told what comes of
// them. Package lcctest provides one, so applications have no need to.
type Scheduler interface {
	Observer
	// Begin is called as a conversation starts, with all transitions of its protocol.
	Begin(transitions []Transition)
	// Pick returns which of n things happens next. The messages that are due come
	// first, then the agents that have a step to take, each in the order of waiting.
	Pick(n int) int
	// Delay returns how long a message takes to arrive. It never overtakes an
	// earlier one between the same two agents.
	Delay() time.Duration
	// Crash is called before each step of a served agent. An error fails the agent instead.
	Crash(agent ID) error
	// Elapse is called before each step, with the time since the conversation began.
	Elapse(age time.Duration)
	// Took is called when a machine has run a branch to its end.
	Took(Transition)
	// Failed is called with the error of each agent that has failed, after its OnEnd.
	Failed(agent ID, served bool, err error)
}

// A Transition is one way out of a state of a role.
type Transition struct{ Protocol, Role, State, Branch string }

// NewSimulation returns an inline node on which s decides the order of events.
// Default conversation ids count up from 1, so that they are the same on every run.
func NewSimulation(s Scheduler, opts ...Option) *Node {
	scheduled := Option{"NewSimulation", onNode, func(c *config) { c.scheduler = s }}
	return NewInline(slices.Concat(opts, []Option{scheduled, WithObserver(s)})...)
}

// Took notes that the running state has run one of its branches to the end. It returns nil.
func (p *progress) Took(branch string) error {
	if p.observed {
		p.leftBy = branch
	}
	return nil
}

// reportTransition passes on what Took has noted.
func (c *Core[M]) reportTransition() {
	if s := c.stage.scheduler; s != nil && c.leftBy != "" {
		s.Took(Transition{c.protocol.Name, c.stage.roleName(c.self), c.leftState, c.leftBy})
		c.leftBy = ""
	}
}

func (p *Protocol[M]) transitions() (all []Transition) {
	for _, role := range p.Roles {
		for _, line := range role.Transitions {
			state, branches, _ := strings.Cut(line, ": ")
			for branch := range strings.FieldsSeq(branches) {
				all = append(all, Transition{p.Name, role.Name, state, branch})
			}
		}
	}
	return all
}

// A pipe holds the messages that are on their way from one agent to another. It
// counts as open and active, so the conversation neither ends nor deadlocks meanwhile.
type pipe[M any] struct {
	from, to *agent[M]
	flights  []flight[M] // oldest first, and never empty
}

type flight[M any] struct {
	envelope *Envelope[M]
	due      time.Time
}

func (c *conversation[M]) beginSimulation() {
	c.pause = context.Background() // rules out handOver, which would bypass the scheduler
	c.clock.read()
	c.scheduler.Begin(c.spec.transitions())
}

// launch puts an agent's output on its way. What would take a mailbox over its limit
// is left in the outbox to be delivered at once, so that the sender is held back as usual.
func (c *conversation[M]) launch(a *agent[M]) {
	var overflow envelopeQueue[M]
	for e := a.outbox.pop(); e != nil; e = a.outbox.pop() {
		p := c.pipeBetween(a, &c.agents[e.to])
		p.flights = append(p.flights, flight[M]{e, c.clock.now.Add(c.scheduler.Delay())})
	}
	for _, p := range slices.Clone(c.pipes) {
		if p.from == a && p.to.backlog+len(p.flights) > c.mailboxLimit {
			for _, f := range p.flights {
				overflow.push(f.envelope)
			}
			c.dropPipe(p)
		}
	}
	a.outbox = overflow
}

func (c *conversation[M]) pipeBetween(from, to *agent[M]) *pipe[M] {
	for _, p := range c.pipes {
		if p.from == from && p.to == to {
			return p
		}
	}
	p := &pipe[M]{from: from, to: to}
	c.pipes = append(c.pipes, p)
	c.open++
	c.active++
	return p
}

func (c *conversation[M]) dropPipe(p *pipe[M]) {
	c.pipes = slices.DeleteFunc(c.pipes, func(other *pipe[M]) bool { return other == p })
	c.open--
	c.active--
}

// inFlight reports whether something that an agent has sent is still on its way.
// Its peers must not learn of its end until then.
func (c *conversation[M]) inFlight(a *agent[M]) bool {
	return slices.ContainsFunc(c.pipes, func(p *pipe[M]) bool { return p.from == a })
}

// land delivers the oldest message of a pipe.
func (c *conversation[M]) land(p *pipe[M]) {
	if p.to.status < closing {
		c.post(p.to, p.flights[0].envelope)
		p.to.backlog++
	}
	if p.flights = p.flights[1:]; len(p.flights) > 0 {
		return
	}
	c.dropPipe(p)
	if sender := p.from; sender.status >= closing && !c.inFlight(sender) {
		c.publishEnd(sender, sender.endedBadly)
	}
	if c.open == 0 {
		c.retire()
	}
}

// simulate lands messages and lets time pass until the scheduler picks an agent,
// which it puts first in the queue, or until no agent is queued and nothing is in flight.
func (c *conversation[M]) simulate() {
	for c.first != nil || len(c.pipes) > 0 {
		var due []*pipe[M]
		for _, p := range c.pipes {
			if !p.flights[0].due.After(c.clock.now) {
				due = append(due, p)
			}
		}
		choices := len(due)
		for a := c.first; a != nil; a = a.next {
			choices++
		}
		if choices == 0 {
			c.skipToNextEvent()
		} else if pick := c.scheduler.Pick(choices); pick < len(due) {
			c.land(due[pick])
		} else {
			c.promote(pick - len(due))
			return
		}
	}
}

// skipToNextEvent moves the clock to the next timer or arrival, whichever is first.
func (c *conversation[M]) skipToNextEvent() {
	next := slices.MinFunc(c.pipes, func(a, b *pipe[M]) int { return a.flights[0].due.Compare(b.flights[0].due) })
	at := next.flights[0].due
	if len(c.timers) > 0 && !c.timers[0].wakeAt.After(at) {
		c.skipToNextTimer()
		return
	}
	if c.clock.now = at; at.Sub(c.clock.start) > c.limits.Age {
		c.stopAll(c.limits.tooOld())
	}
}

// promote puts the queued agent at a position first, and lets the scheduler crash it.
func (c *conversation[M]) promote(position int) {
	for range position {
		c.push(c.pop())
	}
	c.scheduler.Elapse(c.clock.now.Sub(c.clock.start))
	if a := c.first; a.status == queued && a.stop == nil && a.self != c.starter {
		if err := c.scheduler.Crash(a.Self()); err != nil {
			c.stopAgent(a, err)
		}
	}
}
