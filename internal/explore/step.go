package explore

import (
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// A Step is one agent taking one branch.
type Step struct {
	Agent  int
	State  *model.State
	Branch *model.Branch // nil if the role fails before it is in one
	Next   *World        // nil if the role fails

	Took *Letter
	Sent []*Letter
	// Dropped holds the messages that their receiver can now never take.
	Dropped []*Letter
	Failure *Failure

	// Stale is set if Took may be the answer to an earlier question than the one that the agent asked last.
	Stale bool
	// Repeated holds those of Sent that could be stale and that their receiver has been sent before.
	Repeated []*Letter

	Quiet   bool // it called no handler and waited for no timeout
	Guessed bool // it rests on an answer, a timer or data that is unknown
	Assumed bool // it rests on data that is unknown
	// Outcome is the way in which the role ended, if it did and the system keeps all values.
	Outcome string
	Events  []Event // only from [System.Narrate]
}

// A Failure is why a role fails.
type Failure struct {
	Pos    diag.Pos
	Reason string
}

// Moves is what one agent can do in a world.
type Moves struct {
	Steps []*Step
	// Awaits holds the agents whose steps could give this one a step that it does not have now.
	Awaits []int
	// Blocked is set if a step is missing because a mailbox is full.
	Blocked bool
	// TooDeep and TooWide are set if steps are missing because of the bounds on recursion and on one choice.
	TooDeep, TooWide bool
}

// MaxWays bounds the ways to run one state.
const MaxWays = 20_000

// Moves returns the steps that an agent can take. Their order is always the same.
func (s *System) Moves(w *World, agent int) Moves { return s.Narrate(w, agent, nil) }

// Narrate is like Moves, and also says what happens in each step, calling the agents by the given names.
func (s *System) Narrate(w *World, agent int, names []string) Moves {
	r := run{System: s, world: w, self: agent, me: w.agents[agent], machine: s.Agents[agent].machine, names: names}
	for number, l := range r.me.lanes {
		if !l.runs() {
			continue
		}
		first := len(r.moves.Steps)
		r.lane, r.tape = number, r.tape[:0]
		for ways := 1; ; ways++ {
			r.runState(l.State)
			if !r.nextWay() {
				break
			}
			if ways == MaxWays {
				r.moves.TooWide = true
				break
			}
		}
		r.moves.Steps = append(r.moves.Steps[:first], withoutAvoidable(r.moves.Steps[first:])...)
	}
	return r.moves
}

// withoutAvoidable drops the failures that other answers of the handler would have avoided.
func withoutAvoidable(steps []*Step) []*Step {
	if !slices.ContainsFunc(steps, func(s *Step) bool { return s.Failure != nil }) {
		return steps
	}
	succeeds := map[*Letter]bool{}
	for _, s := range steps {
		succeeds[s.Took] = succeeds[s.Took] || s.Failure == nil
	}
	return slices.DeleteFunc(steps, func(s *Step) bool { return s.Failure != nil && s.Guessed && succeeds[s.Took] })
}

// A run is the running of one state. Wherever it could go several ways it follows
// a tape, and it is run again with the next tape until all ways have been gone.
type run struct {
	*System
	world   *World
	self    int
	me      *agent
	machine *machine
	lane    int
	names   []string
	moves   Moves

	tape []fork
	at   int

	step    Step
	locals  []binding
	stack   []frame
	arrived []arrival
	passed  []int // senders whose messages would have matched, and are taken to be late
	singled []int // agents that this run has told from their twins
	halted  bool  // the step has failed or cannot be taken
	probing bool  // a match is only being tried
}

type fork struct{ taken, ways int }

type binding struct {
	*model.Var
	value *value
}

// An arrival says that the messages from a sender, up to a place in the inbox, have arrived.
type arrival struct{ sender, until int }

// choose returns a number below ways.
func (r *run) choose(ways int) int {
	if ways == 1 || r.probing {
		return 0
	}
	if r.at == len(r.tape) {
		r.tape = append(r.tape, fork{0, ways})
	}
	r.at++
	return r.tape[r.at-1].taken
}

// chooseAmong is like choose for ways that each concern one agent, or none (-1).
// Of the ways that concern twins it takes only the first.
func (r *run) chooseAmong(ways int, agentOf func(way int) int) int {
	if r.world.alone {
		return 0
	}
	var room [16]int
	distinct := room[:0]
	twin := func(way int) int {
		if agent := agentOf(way); agent >= 0 && !slices.Contains(r.singled, agent) {
			return r.world.Twin(agent)
		}
		return -1 - way
	}
	for way := range ways {
		if !slices.ContainsFunc(distinct, func(earlier int) bool { return twin(earlier) == twin(way) && agentOf(earlier) != agentOf(way) }) {
			distinct = append(distinct, way)
		}
	}
	way := distinct[r.choose(len(distinct))]
	if !r.probing {
		r.singled = append(r.singled, agentOf(way))
	}
	return way
}

func (r *run) nextWay() bool {
	for i := len(r.tape) - 1; i >= 0; i-- {
		if r.tape[i].taken++; r.tape[i].taken < r.tape[i].ways {
			r.tape = r.tape[:i+1]
			return true
		}
	}
	return false
}

func (r *run) awaits(agent int) {
	if agent != r.self && !slices.Contains(r.moves.Awaits, agent) {
		r.moves.Awaits = append(r.moves.Awaits, agent)
	}
}

// fail ends the step with the role's failure.
func (r *run) fail(pos diag.Pos, reason string) {
	if !r.halted {
		r.halted = true
		step := r.step
		step.Failure, step.Sent = &Failure{pos, reason}, nil
		r.moves.Steps = append(r.moves.Steps, &step)
	}
}

func (r *run) runState(s *model.State) {
	r.at, r.halted, r.stack = 0, false, r.me.stack
	r.step = Step{Agent: r.self, State: s, Quiet: true}
	r.locals, r.arrived, r.passed = r.locals[:0], r.arrived[:0], r.passed[:0]
	r.singled = append(r.singled[:0], r.self)
	searched := false
	for i, b := range s.Tries {
		switch {
		case b.Receive == nil:
			mark := len(r.locals)
			if r.all(b.Guard, leaningOf(s.GuardLeadsOn(i))) == nil {
				r.take(b)
				return
			}
			r.locals = r.locals[:mark]
		case !searched:
			searched = true
			if r.receive(s) {
				return
			}
		}
		if r.halted {
			return
		}
	}
	switch {
	case len(s.Moves) > 0:
		b := s.Moves[r.choose(len(s.Moves))]
		r.step.Quiet, r.step.Guessed = false, true
		r.tell(Event{Kind: Decides, Pos: b.Pos, Text: b.Name})
		for _, param := range b.Params {
			r.bind(param, nil)
		}
		r.take(b)
	case !s.Waits && len(s.Tries) == 1:
		r.fail(s.Pos, s.Text+" is false"+r.knownValues())
	case !s.Waits:
		r.fail(s.Pos, "none of its branches can be taken"+r.knownValues())
	}
}

// knownValues lists the variables whose values are known, other than ids.
func (r *run) knownValues() string {
	var known []string
	for i, slot := range r.machine.slots {
		if v := r.me.slots[i]; v != nil && v.kind != agentValue && !v.inFamily {
			known = append(known, slot.Name+" = "+v.format(r.Names(), "_"))
		}
	}
	if known == nil {
		return ""
	}
	return ", with " + strings.Join(known, " and ")
}

// take runs the committed part of a branch and adds the step.
func (r *run) take(b *model.Branch) {
	r.step.Branch = b
	if op := r.all(b.Body, assumeTrue); op != nil {
		r.fail(op.Pos, op.Text+" is false")
	}
	if r.halted {
		return
	}
	next := &World{agents: slices.Clone(r.world.agents)}
	me := next.change(r.self)
	r.leave(me, &b.Exit)
	step := r.step
	step.Next = next
	r.watch(me, &step)
	r.sortMail(me, &step)
	for _, letter := range step.Sent {
		if next.agents[letter.To].mayReceive(letter.kind) {
			to := next.change(letter.To)
			to.inbox = append(slices.Clip(to.inbox), entry{Letter: letter})
		} else {
			step.Dropped = append(step.Dropped, letter)
		}
	}
	r.moves.Steps = append(r.moves.Steps, &step)
}

// leave moves a copy of the agent along an exit.
func (r *run) leave(me *agent, exit *model.Exit) {
	m := r.machine
	if exit.Finish != nil {
		r.step.Outcome = model.OutcomeDone
		if outcome := r.eval(exit.Finish.Outcome); outcome != nil {
			r.step.Outcome = outcome.text
		}
		*me = agent{inbox: me.inbox}
		return
	}
	me.slots, me.lanes, me.stack = slices.Clone(me.slots), slices.Clone(me.lanes), r.stack
	for _, b := range r.locals { // an unknown id that has turned out to be some agent
		if i, kept := m.index[b.Var]; b.Slot && kept {
			me.slots[i] = b.value
		}
	}
	for _, store := range exit.Stores {
		if i, kept := m.index[store.Slot]; kept {
			me.slots[i] = r.eval(store.Value)
		}
	}
	me.lanes[r.lane] = lane{place: m.states[exit.Next]}
	for _, fork := range exit.Forks {
		me.lanes[fork.Parent].children = len(fork.Starts)
		for _, start := range fork.Starts {
			me.lanes[start.Lane] = lane{place: m.states[start]}
		}
	}
	if exit.Joins != nil {
		parent := &me.lanes[exit.Joins.Lane]
		parent.children--
		parent.joining = parent.children > 0
	}
	for i, slot := range m.slots {
		if me.slots[i] != nil && !slices.ContainsFunc(me.lanes, func(l lane) bool { return l.place != nil && l.IsLive(slot) }) {
			me.slots[i] = nil
		}
	}
}

// sortMail takes out of the agent's inbox what it took and what it can never take now.
func (r *run) sortMail(me *agent, step *Step) {
	inbox := me.inbox
	me.inbox = nil
	for i, e := range inbox {
		switch {
		case e.Letter == step.Took:
		case !me.mayReceive(e.kind):
			step.Dropped = append(step.Dropped, e.Letter)
		default:
			e.arrived = e.arrived || slices.ContainsFunc(r.arrived, func(a arrival) bool { return a.sender == e.From && i < a.until })
			me.inbox = append(slices.Grow(me.inbox, len(inbox)-i), e)
		}
	}
}
