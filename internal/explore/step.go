package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// A StepKind says what a Step is.
type StepKind uint8

// The kinds of step.
const (
	// Advances takes a branch.
	Advances StepKind = iota
	// Discards drops a stale message, and leaves the agent where it is.
	Discards
	// Notes is nothing that an agent does. It records what a test has shown, or sets a message aside.
	Notes
	// Fails is a failure of the role that the spec makes certain. It has no next world.
	Fails
	// Crashes is the failure of the agent that the cast lets fail, or one that follows from that.
	Crashes
	// Excluded is a way that only values which are assumed not to occur can go. It has no next world.
	Excluded
)

// A Step is one thing that one agent does.
type Step struct {
	Kind   StepKind
	Agent  int
	State  *model.State
	Branch *model.Branch // nil unless the agent has committed to one
	Next   *World
	// Skipped is a receive that found no message, in a choice that does not wait since Branch is always open.
	Skipped *model.Branch

	// Outside is the message that it took from outside, if any. Took is then nil, since no world holds such a message.
	Outside *model.Message

	Took *Letter
	// TookSetAside is set if Took had been set aside.
	TookSetAside bool
	Sent         []*Letter
	// Dropped holds the messages that their receiver can now never take.
	Dropped []*Letter
	Failure *Failure
	// Unreadable is, in a mixture, a message of Sent that its receiver cannot read in the version UnreadableIn.
	Unreadable   *Letter
	UnreadableIn *model.Version
	// Unmatched is, for an excluded step, a message that no receive takes because a handler's output is not a certain constant.
	Unmatched *Letter

	// Old is set if Took was sent before its sender had read the latest question, and the receive does not test for that.
	Old bool
	// PassesOn is set if data that the agent received earlier goes into a message or a goal.
	PassesOn bool

	Quiet      bool // it called no handler and waited for no timeout
	Guessed    bool // it rests on an answer, a timer or data that is unknown
	Assumed    bool // it rests on data that is unknown
	TimedOut   bool // a timeout or a deadline came true
	ReadsClock bool // it tested a deadline or asked the time
	Overtakes  bool // it is taken only because a message or the notice of an end has not arrived yet
	answered   bool // it rests on an answer or a timer

	Events []Event // only from [System.Narrate]
}

// Messages returns how many messages the step adds to a conversation.
func (s *Step) Messages() int {
	if s.Outside != nil {
		return len(s.Sent) + 1
	}
	return len(s.Sent)
}

// A Failure is why a role fails.
type Failure struct {
	Pos    diag.Pos
	Reason string
	// Absent is set if the reason is that nobody else plays a role.
	Absent *model.Role
}

// Moves is what one agent can do in a world.
type Moves struct {
	Steps []*Step
	// Awaits holds the agents whose steps could give this one a step that it does not have now.
	Awaits []int
	// Rests is set if the agent may stay where it is, even once all its messages have arrived.
	// Asks and Timed then say whether a wake, or the passing of time, could move it.
	Rests, Asks, Timed bool
	// Blocked is set if a step is missing because a mailbox is full.
	Blocked bool
	// TooDeep and TooWide are set if steps are missing because of the bounds on recursion and on one choice.
	TooDeep, TooWide bool
}

// IsExcluded reports whether the agent could only go on with values that are assumed not to occur.
func (m *Moves) IsExcluded() bool {
	return len(m.Steps) > 0 && !slices.ContainsFunc(m.Steps, func(s *Step) bool { return s.Kind != Excluded })
}

// MaxWays bounds the ways to run one state.
const MaxWays = 20_000

// Moves returns the steps that an agent can take. Their order is always the same.
func (s *System) Moves(w *World, agent int) Moves { return s.Narrate(w, agent, nil) }

// Narrate is like Moves, and also says what happens in each step, calling the agents by the given names.
func (s *System) Narrate(w *World, agent int, names []string) Moves {
	r := run{System: s, world: w, self: agent, me: w.agents[agent], machine: s.Agents[agent].machine, names: names}
	if r.me.arriving {
		return r.chooseVersion()
	}
	r.moves.Rests = true
	for number, l := range r.me.lanes {
		if l.runs() {
			r.runLane(number)
		}
	}
	if step := r.setAside(); step != nil {
		return Moves{Steps: []*Step{step}}
	}
	if agent == s.failing && !w.Ended(agent) {
		r.begin(w.States(agent)[0])
		r.crash(r.step.State.Pos, "")
	}
	return r.moves
}

// runLane runs the state of one lane in each way that it can go.
func (r *run) runLane(number int) {
	first := len(r.moves.Steps)
	r.lane = number
	r.tape = r.tape[:0]
	r.laneRests = false
	for ways := 1; ; ways++ {
		r.runState(r.me.lanes[number].State)
		if !r.nextWay() {
			break
		}
		if ways == MaxWays {
			r.moves.TooWide = true
			break
		}
	}
	r.moves.Rests = r.moves.Rests && r.laneRests
	r.moves.Steps = append(r.moves.Steps[:first], withoutAvoidable(r.moves.Steps[first:])...)
}

// withoutAvoidable drops the failures that other answers of the handler would have avoided.
func withoutAvoidable(steps []*Step) []*Step {
	if !slices.ContainsFunc(steps, func(s *Step) bool { return s.Failure != nil }) {
		return steps
	}
	// A handler does not choose which message comes.
	type input struct {
		took    *Letter
		outside *model.Message
	}
	succeeds := map[input]bool{}
	for _, s := range steps {
		if s.Kind == Advances {
			succeeds[input{s.Took, s.Outside}] = true
		}
	}
	return slices.DeleteFunc(steps, func(s *Step) bool { return s.Failure != nil && s.answered && succeeds[input{s.Took, s.Outside}] })
}
