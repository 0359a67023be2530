package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A World is the state of all agents and of all messages on their way. It is never changed.
type World struct {
	agents     []*agent
	facts      []fact
	hasFailure bool
	// twins gives, for each agent, the first with which it could change places unnoticed. It may be nil.
	twins []int
	// alone is set if it does not matter which of several agents a step concerns.
	alone bool
}

// Twin returns the first agent that is known to be interchangeable with the given one.
// Of the steps that differ only by such agents, Moves returns one.
func (w *World) Twin(agent int) int {
	if w.twins == nil {
		return agent
	}
	return w.twins[agent]
}

// An agent is the state of one agent. It has ended if it has no lanes.
type agent struct {
	lanes []lane
	slots []*value // those of the machine, then one for each watch
	stack []frame
	// inbox holds the messages sent to it and not yet taken. Only those of one sender are in order.
	inbox []entry
	// holds is the set of slots that hold data from a message, where that matters.
	holds uint64

	outcome    string // if it has finished, and that matters
	failed     bool
	engaged    bool // it has sent or received, and that matters
	recovering bool // it has taken a branch for an agent that failed being gone

	// These are for a mixture of versions.
	arriving bool // it has come to a state, and may be upgraded there
	stage    int  // of the deployment in which it got its version
}

type lane struct {
	*place       // nil if the lane is not in use
	children int // lanes that it waits for
	joining  bool
}

func (l lane) runs() bool { return l.place != nil && l.children == 0 }

type frame struct {
	*model.Frame
	saved []*value
}

type entry struct {
	*Letter
	// arrived is set once the receiver has seen something that came after it. Until then it may be late.
	arrived bool
	// setAside is set once it no longer counts towards the bound on the mailbox.
	setAside bool
	// asksAgain is set if its sender had given up waiting for an answer from the receiver.
	asksAgain bool
	// old is set on an answer that was sent before its sender had read such a message.
	old bool
}

// A Letter is one message.
type Letter struct {
	From, To int
	Op       *model.Op      // the send
	Message  *model.Message // nil if a variable with an unknown value was sent
	args     []*value
	outside  *model.Role // its sender, if that is no agent
	// The numbers of the message and of the two roles of its route.
	kind, peer, clause int
	stage              int // of its sender
}

// Start returns the world in which no agent has taken a step.
func (s *System) Start() *World {
	w := &World{}
	for _, a := range s.Agents {
		state := &agent{}
		if m := a.machine; m != nil {
			state.lanes = make([]lane, m.Lanes)
			state.lanes[0].place = m.states[m.States[0]]
			state.slots = make([]*value, len(m.slots)+len(s.watched))
			for _, input := range m.Inputs {
				if i, kept := m.index[input]; kept && state.isLive(input) {
					state.slots[i] = unknown(s.classes.ofVar(input), input.Type, fromInput, input.SpecName())
				}
			}
			state.arriving = s.canUpgrade(a.Role, state)
		}
		w.agents = append(w.agents, state)
	}
	return w
}

// Ended reports whether an agent has finished or failed.
func (w *World) Ended(agent int) bool { return w.agents[agent].lanes == nil }

// Failed reports whether an agent has failed.
func (w *World) Failed(agent int) bool { return w.agents[agent].failed }

// HasFailure reports whether any agent has failed.
func (w *World) HasFailure() bool { return w.hasFailure }

// Recovering reports whether an agent has taken a gone branch for an agent that failed.
func (w *World) Recovering(agent int) bool { return w.agents[agent].recovering }

// Idle reports whether the conversation may end with an agent where it is.
func (w *World) Idle(agent int) bool {
	a := w.agents[agent]
	for number, l := range a.lanes {
		if l.runs() && !a.laneIsIdle(number) {
			return false
		}
	}
	return a.lanes != nil
}

// Outcome returns how an agent ends if the conversation stops here. It is empty if the agent has more
// to do, or if neither the explorer nor a never directive asks for that outcome.
func (w *World) Outcome(agent int) string {
	if w.Idle(agent) {
		return model.OutcomeIdle
	}
	return w.agents[agent].outcome
}

// States returns the states in which an agent is: one, or one for each side of a par.
func (w *World) States(agent int) []*model.State {
	var states []*model.State
	for _, l := range w.agents[agent].lanes {
		if l.runs() {
			states = append(states, l.State)
		}
	}
	return states
}

// Unread returns the messages that were sent to an agent and that it may yet take.
func (w *World) Unread(agent int) []*Letter {
	var letters []*Letter
	for _, e := range w.agents[agent].inbox {
		letters = append(letters, e.Letter)
	}
	return letters
}

// SetAside returns the messages of all agents that have been set aside.
func (w *World) SetAside() []*Letter {
	var letters []*Letter
	for _, a := range w.agents {
		for _, e := range a.inbox {
			if e.setAside {
				letters = append(letters, e.Letter)
			}
		}
	}
	return letters
}

// MayReceive reports whether an agent can yet come to a receive for a message.
func (x *Explorer) MayReceive(w *World, agent int, m *model.Message) bool {
	return w.agents[agent].mayReceive(x.messages[m])
}

// Alone returns w with no message on its way, for following one agent. Where a step
// could concern any of several others, Moves then takes the first.
func (w *World) Alone() *World {
	alone := w.successor()
	alone.facts = w.facts
	alone.alone = true
	for i, a := range w.agents {
		if len(a.inbox) > 0 || a.arriving {
			alone.isolate(i)
		}
	}
	return alone
}

// isolate leaves an agent of a new world with no mail, and in its version.
func (w *World) isolate(i int) {
	a := w.change(i)
	a.inbox = nil
	a.arriving = false
}

// Untwinned returns w with no two agents taken to be interchangeable.
func (w *World) Untwinned() *World {
	copied := *w
	copied.twins = nil
	return &copied
}

// successor returns a new world with the agents of w, and no facts yet.
func (w *World) successor() *World {
	return &World{agents: slices.Clone(w.agents), hasFailure: w.hasFailure}
}

// change gives a new world its own copy of an agent.
func (w *World) change(i int) *agent {
	copied := *w.agents[i]
	w.agents[i] = &copied
	return &copied
}

// adopt gives a new world what a step has come to know.
func (s *System) adopt(w *World, k knowledge) {
	if len(k.replacements) > 0 {
		w.rewrite(k.resolveAll)
	}
	w.facts = s.factsWorthKeeping(w, k.facts)
}

// rewrite changes the values that the agents and the messages of a new world hold.
func (w *World) rewrite(change func([]*value) (now []*value, changed bool)) {
	for i := range w.agents {
		a := w.change(i)
		a.slots, _ = change(a.slots)
		a.stack = slices.Clone(a.stack)
		for j := range a.stack {
			a.stack[j].saved, _ = change(a.stack[j].saved)
		}
		a.inbox = slices.Clone(a.inbox)
		for j, e := range a.inbox {
			if args, changed := change(e.args); changed {
				letter := *e.Letter
				letter.args = args
				a.inbox[j].Letter = &letter
			}
		}
	}
}

func (a *agent) laneIsIdle(number int) bool {
	idle := a.lanes[number].idle
	return (idle == model.AlwaysIdle || idle == model.IdleAtFirst && !a.engaged) &&
		!slices.ContainsFunc(a.lanes, func(l lane) bool { return l.joining })
}

func (a *agent) isLive(slot *model.Var) bool {
	return slices.ContainsFunc(a.lanes, func(l lane) bool { return l.place != nil && l.IsLive(slot) })
}

// maySend reports whether the agent can yet send the message of some number, or any for 0.
func (a *agent) maySend(message int) bool {
	return slices.ContainsFunc(a.lanes, func(l lane) bool { return l.place != nil && l.sends.Bit(message) == 1 })
}

func (a *agent) mayReceive(message int) bool {
	return slices.ContainsFunc(a.lanes, func(l lane) bool { return l.place != nil && l.receives.Bit(message) == 1 })
}

// unreadFrom counts the messages of a sender that are not set aside.
func (a *agent) unreadFrom(sender int) int {
	n := 0
	for _, e := range a.inbox {
		if e.From == sender && !e.setAside {
			n++
		}
	}
	return n
}
