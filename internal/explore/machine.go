package explore

import (
	"math/big"
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// A machine is a model's machine with what can be known of it before it runs.
type machine struct {
	*model.Machine
	slots    []*model.Var // those whose values matter
	index    map[*model.Var]int
	states   map[*model.State]*place
	frames   map[*model.Frame]int
	receives []*model.Receive
	// outcomes holds the ways to end that a world tells from the others.
	outcomes []string
	// idlesAtFirst is set if it matters whether the agent has sent or received.
	idlesAtFirst bool
	// held is nil unless the machine could end idle with data in hand.
	held *heldData
}

// A place is a state, and what the machine may yet do from it.
type place struct {
	*model.State
	number int
	idle   model.Idleness
	*future
}

type future struct {
	sends, receives big.Int // sets of message numbers
	// sites is a set of indexes into the machine's receives.
	sites big.Int
	// ranks is the set of roles whose order in the cast it may look at.
	ranks big.Int
}

func newMachine(x *Explorer, m *model.Machine) *machine {
	made := &machine{Machine: m, index: map[*model.Var]int{}, states: map[*model.State]*place{}, frames: map[*model.Frame]int{}}
	made.outcomes = promisedOutcomes(x.Protocol, m.Role)
	if x.relevant.all {
		made.outcomes = m.Outcomes
	}
	for _, slot := range m.Slots {
		if x.relevant.vars[slot] || x.relevant.all {
			made.index[slot] = len(made.slots)
			made.slots = append(made.slots, slot)
		}
	}
	for _, stack := range m.Stacks {
		for _, frame := range stack.Frames {
			made.frames[frame] = len(made.frames)
		}
	}
	mayIdle := m.Role.MayIdle || slices.Contains(x.amendment.Idle, m.Role)
	for i, state := range m.States {
		made.states[state] = &place{State: state, number: i, idle: state.Idle}
		if mayIdle && state.Opening {
			made.states[state].idle = model.AlwaysIdle
		}
		made.idlesAtFirst = made.idlesAtFirst || made.states[state].idle == model.IdleAtFirst
	}
	if !mayIdle {
		made.held = findHeldData(m)
	}
	for _, component := range graph.Components(m.States, (*model.State).Successors) {
		f := &future{}
		for _, state := range component {
			made.states[state].future = f
		}
		for _, state := range component {
			for _, b := range state.Branches() {
				made.addBranch(x, f, b)
			}
			for _, next := range state.Successors() {
				f.include(made.states[next].future)
			}
		}
	}
	return made
}

func (m *machine) addBranch(x *Explorer, f *future, b *model.Branch) {
	add := func(set *big.Int, message *model.Message) {
		set.SetBit(set, 0, 1)
		set.SetBit(set, x.messages[message], 1)
		for i := 1; message == nil && i <= len(x.messages); i++ {
			set.SetBit(set, i, 1)
		}
	}
	rank := func(ranked *model.Role) {
		for role, number := range x.roles {
			if ranked.PlayedBy(role) {
				f.ranks.SetBit(&f.ranks, number, 1)
			}
		}
	}
	if b.Receive != nil {
		add(&f.receives, b.Receive.Message)
		f.sites.SetBit(&f.sites, len(m.receives), 1)
		m.receives = append(m.receives, b.Receive)
	}
	model.WalkOps(b.Ops(), func(op *model.Op) {
		switch {
		case op.Kind == model.Send:
			add(&f.sends, op.Route.Message)
		case (op.Kind == model.Peers || op.Kind == model.Others) && x.keepsOrder(op):
			rank(op.Role)
		case op.Kind == model.Compare && op.Name != "!=" && x.classes.of(op.Args[0]).holdsIDs:
			rank(nil)
		}
	})
}

func (f *future) include(next *future) {
	f.sends.Or(&f.sends, &next.sends)
	f.receives.Or(&f.receives, &next.receives)
	f.sites.Or(&f.sites, &next.sites)
	f.ranks.Or(&f.ranks, &next.ranks)
}

// keepsOrder reports whether a goal that reads the cast sees it in order. All who ask getPeer must get the same agent.
func (x *Explorer) keepsOrder(op *model.Op) bool {
	return !x.unordered || op.Results[0].Kind == model.List
}
