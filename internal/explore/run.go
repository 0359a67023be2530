package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// A run is the running of the states of one agent, in each way that they can go.
type run struct {
	*System
	world   *World
	self    int
	me      *agent
	machine *machine
	names   []string
	moves   Moves
	// readsMail is set once some way has searched the mailbox or waited.
	readsMail bool
	heard     []int // the senders of the messages that some way could take
	blockedBy []int // the receivers whose mailboxes were too full for some way

	lane      int
	laneRests bool
	tape      tape

	way
	locals  []binding
	enabled []*model.Branch // the receives whose guards are true
	arrived []arrival
	passed  []int // senders whose messages would have matched, and are taken to be late
	singled []int // agents that this way has told from their twins
}

// A way is what one running of a state has done so far.
type way struct {
	at       int // on the tape
	step     Step
	pos      diag.Pos // of the running op or receive
	stack    []frame
	known    knowledge
	lessons  int // how often it has learnt something of an unknown value
	basis    basis
	refusals refusals

	halted   bool // the step has failed or cannot be taken
	scanning bool // a match is only being tried
	// These say what could end a wait.
	asked, timed, awaitsEnd bool
	// recovers is set if it has found that an agent which failed is gone.
	recovers bool
}

type binding struct {
	*model.Var
	value *value
}

// An arrival says that the messages from a sender, up to a place in the inbox, have arrived.
type arrival struct{ sender, until int }

func (r *run) begin(s *model.State) {
	r.way = way{step: Step{Agent: r.self, State: s, Quiet: true}, pos: s.Pos, stack: r.me.stack, known: knowledge{facts: r.world.facts}}
	r.locals = r.locals[:0]
	r.enabled = r.enabled[:0]
	r.arrived = r.arrived[:0]
	r.passed = r.passed[:0]
	r.singled = append(r.singled[:0], r.self)
}

func (r *run) runState(s *model.State) {
	r.begin(s)
	searched := false
	for i, b := range s.Tries {
		switch {
		case b.Receive == nil:
			if r.guard(s, i) {
				r.take(b)
				return
			}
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
		r.decide(s)
	case s.Waits && (len(r.enabled) > 0 || r.asked || r.timed || r.awaitsEnd || r.me.laneIsIdle(r.lane)):
		r.wait()
	case len(s.Tries) == 1 && !s.Waits:
		r.refuseAll(s.Pos, s.Text+" is false"+r.knownValues())
	default:
		r.refuseAll(s.Pos, "none of its branches can be taken"+r.knownValues())
	}
}

// guard runs the guard of branch number i of s.
func (r *run) guard(s *model.State, i int) bool {
	mark := len(r.locals)
	if r.all(s.Tries[i].Guard, leaningOf(s.GuardLeadsOn(i))) == nil {
		return true
	}
	r.locals = r.locals[:mark]
	r.noteRefusal()
	return false
}

func (r *run) decide(s *model.State) {
	r.asked = true
	if s.Waits {
		r.noteRest()
	}
	b := s.Moves[r.choose(len(s.Moves))]
	r.step.Quiet = false
	r.step.Guessed = true
	r.step.answered = true
	r.tell(Event{Kind: Decides, Pos: b.Pos, Text: b.Name})
	for _, param := range b.Params {
		r.bind(param, unknown(r.classes.ofVar(param), param.Type, fromHandler, param.SpecName()))
	}
	r.take(b)
}

// wait ends a way on which no branch is taken.
func (r *run) wait() {
	r.readsMail = true
	if len(r.passed) > 0 {
		return // the agent has a step once its messages have arrived
	}
	r.noteRest()
	if r.noteLessons() {
		return
	}
	if r.failing >= 0 && !r.asked && !r.timed && !r.awaitsEnd && !r.me.laneIsIdle(r.lane) && r.isAbandoned() && r.world.hasFailure {
		r.crash(r.step.State.Pos, "all whom it waits for have ended")
	}
}

func (r *run) noteRest() {
	if len(r.passed) == 0 && r.lessons == 0 {
		r.laneRests = true
		r.moves.Asks = r.moves.Asks || r.asked
		r.moves.Timed = r.moves.Timed || r.timed
	}
}

// noteLessons adds a step that only records what a way with no step has learnt, if it has learnt
// anything. Without it, the values for which the agent is stuck would be lost among the others.
func (r *run) noteLessons() bool {
	if r.lessons == 0 {
		return false
	}
	r.step.Kind = Notes
	r.step.Branch, r.step.Took, r.step.Sent = nil, nil, nil
	r.step.TimedOut = false
	r.step.Events = slices.DeleteFunc(r.step.Events, func(e Event) bool { return e.Kind != Tests && e.Kind != Supposes })
	r.add(r.world.successor())
	return true
}

// add adds the step of this way, which leads to next.
func (r *run) add(next *World) {
	step := r.step
	step.Overtakes = len(r.passed) > 0
	if next != nil {
		r.adopt(next, r.known)
		step.Next = next
	}
	r.halted = true
	r.moves.Steps = append(r.moves.Steps, &step)
}

func (r *run) awaits(agent int) {
	if agent != r.self && !slices.Contains(r.moves.Awaits, agent) {
		r.moves.Awaits = append(r.moves.Awaits, agent)
	}
}

// take runs the committed part of a branch and adds the step.
func (r *run) take(b *model.Branch) {
	r.step.Branch = b
	if b.Receive == nil && !r.step.State.Waits && len(r.enabled) > 0 {
		r.step.Skipped = r.enabled[0]
		r.tell(Event{Kind: Supposes, Pos: b.Pos, Text: "does not wait for " + Sketch(r.enabled[0].Receive)})
	}
	if op := r.all(b.Body, assumeTrue); op != nil {
		r.refuse(op.Pos, op.Text+" is false")
	}
	if r.halted {
		return
	}
	next := r.world.successor()
	me := next.change(r.self)
	r.leave(me, b)
	if r.halted {
		return
	}
	r.sortMail(me)
	for _, letter := range r.step.Sent {
		if next.agents[letter.To].mayReceive(letter.kind) {
			to := next.change(letter.To)
			to.inbox = append(slices.Clip(to.inbox), entry{Letter: letter})
		} else {
			r.step.Dropped = append(r.step.Dropped, letter)
		}
	}
	r.watchForOldAnswers(next)
	r.findUnreadable(next)
	r.add(next)
}

func (r *run) outcome(e *model.Expr) string {
	switch v := r.eval(e); {
	case v == nil:
		return model.OutcomeDone
	case v.kind == agentValue: // the outcome has the name of an agent
		return r.Agents[v.number].Name
	default:
		return v.text
	}
}

// leave moves a copy of the agent along the exit of a branch.
func (r *run) leave(me *agent, b *model.Branch) {
	m, exit := r.machine, &b.Exit
	if m.held != nil {
		me.holds, r.step.PassesOn = m.held.after(b, me.holds)
	}
	if exit.Finish != nil {
		*me = agent{inbox: me.inbox, stage: me.stage}
		outcome := r.outcome(exit.Finish.Outcome)
		r.tell(Event{Kind: Finishes, Text: outcome})
		if slices.Contains(m.outcomes, outcome) {
			me.outcome = outcome
		}
		return
	}
	me.engaged = me.engaged || m.idlesAtFirst && (b.Receive != nil || len(r.step.Sent) > 0)
	me.recovering = me.recovering || r.recovers
	me.slots = slices.Clone(me.slots)
	me.lanes = slices.Clone(me.lanes)
	me.stack = r.stack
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
		if me.slots[i] != nil && !me.isLive(slot) {
			me.slots[i] = nil
		}
	}
	if m.held != nil {
		me.holds = m.held.live(me)
	}
	me.arriving = r.canUpgrade(r.Agents[r.self].Role, me)
}
