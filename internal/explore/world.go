package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A World is the state of all agents and of all messages on their way. It is never changed.
type World struct {
	agents []*agent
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
	slots []*value // those of the machine, then those that watch for stale answers
	stack []frame
	// inbox holds the messages sent to it and not yet taken. Only those of one sender are in order.
	inbox []entry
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
}

// A Letter is one message.
type Letter struct {
	From, To int
	Op       *model.Op      // the send
	Message  *model.Message // nil if a variable with an unknown value was sent
	args     []*value
	// The numbers of the message and of the two roles of its route.
	kind, peer, clause int
}

// Start returns the world in which no agent has taken a step.
func (s *System) Start() *World {
	w := &World{}
	for _, a := range s.Agents {
		state := &agent{}
		if m := a.machine; m != nil {
			state.lanes = make([]lane, m.Lanes)
			state.lanes[0].place = m.states[m.States[0]]
			state.slots = make([]*value, len(m.slots)+2*len(s.watched))
		}
		w.agents = append(w.agents, state)
	}
	return w
}

// Ended reports whether an agent has ended.
func (w *World) Ended(agent int) bool { return w.agents[agent].lanes == nil }

// Idle reports whether the conversation may end with an agent where it is.
func (w *World) Idle(agent int) bool {
	return !w.Ended(agent) && !slices.ContainsFunc(w.agents[agent].lanes, func(l lane) bool {
		return l.joining || l.runs() && !l.Idle
	})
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

// Alone returns w with no message on its way, for following one agent. Where a step
// could concern any of several others, Moves then takes the first.
func (w *World) Alone() *World {
	alone := &World{agents: slices.Clone(w.agents), alone: true}
	for i, a := range w.agents {
		if len(a.inbox) > 0 {
			alone.change(i).inbox = nil
		}
	}
	return alone
}

// change gives a new world its own copy of an agent.
func (w *World) change(i int) *agent {
	copied := *w.agents[i]
	w.agents[i] = &copied
	return &copied
}

func (a *agent) maySend(message int) bool {
	return slices.ContainsFunc(a.lanes, func(l lane) bool { return l.place != nil && l.sends.Bit(message) == 1 })
}

func (a *agent) mayReceive(message int) bool {
	return slices.ContainsFunc(a.lanes, func(l lane) bool { return l.place != nil && l.receives.Bit(message) == 1 })
}

func (a *agent) unreadFrom(sender int) int {
	n := 0
	for _, e := range a.inbox {
		if e.From == sender {
			n++
		}
	}
	return n
}
