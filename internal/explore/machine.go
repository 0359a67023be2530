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
	slots  []*model.Var // those whose values matter
	index  map[*model.Var]int
	states map[*model.State]*place
	frames map[*model.Frame]int
}

// A place is a state, and what the machine may yet do from it.
type place struct {
	*model.State
	number int
	*future
}

type future struct {
	sends, receives big.Int // sets of message numbers
	// ranks is the set of roles whose order in the cast it may look at.
	ranks big.Int
}

func newMachine(s *System, m *model.Machine) *machine {
	x := &machine{Machine: m, index: map[*model.Var]int{}, states: map[*model.State]*place{}, frames: map[*model.Frame]int{}}
	for _, slot := range m.Slots {
		if s.relevant.vars[slot] || s.relevant.all {
			x.index[slot] = len(x.slots)
			x.slots = append(x.slots, slot)
		}
	}
	for _, stack := range m.Stacks {
		for _, frame := range stack.Frames {
			x.frames[frame] = len(x.frames)
		}
	}
	for i, state := range m.States {
		x.states[state] = &place{State: state, number: i}
	}
	for _, component := range graph.Components(m.States, (*model.State).Targets) {
		f := &future{}
		for _, state := range component {
			x.states[state].future = f
		}
		for _, state := range component {
			for _, b := range state.Branches() {
				x.addBranch(s, f, b)
			}
		}
	}
	return x
}

func (x *machine) addBranch(s *System, f *future, b *model.Branch) {
	add := func(set *big.Int, m *model.Message) {
		set.SetBit(set, 0, 1)
		set.SetBit(set, s.messages[m], 1)
		for i := 1; m == nil && i <= len(s.messages); i++ {
			set.SetBit(set, i, 1)
		}
	}
	if b.Receive != nil {
		add(&f.receives, b.Receive.Message)
	}
	model.WalkOps(b.Ops(), func(op *model.Op) {
		switch {
		case op.Kind == model.Send:
			add(&f.sends, op.Route.Message)
		case (op.Kind == model.Peers || op.Kind == model.Others) && s.keepsOrder(op):
			for role, number := range s.roles {
				if op.Role.PlayedBy(role) {
					f.ranks.SetBit(&f.ranks, number, 1)
				}
			}
		}
	})
	for _, target := range b.Exit.Targets() {
		next := x.states[target].future
		f.sends.Or(&f.sends, &next.sends)
		f.receives.Or(&f.receives, &next.receives)
		f.ranks.Or(&f.ranks, &next.ranks)
	}
}

// keepsOrder reports whether a goal that reads the cast sees it in order. All who ask getPeer must get the same agent.
func (s *System) keepsOrder(op *model.Op) bool {
	return !s.unordered || op.Results[0].Kind == model.List
}

// relevance says which values can reach a test or an address. Forgetting the others merges states that behave alike.
type relevance struct {
	all    bool
	vars   map[*model.Var]bool
	fields map[*model.Field]bool
}

func findRelevant(p *model.Protocol, all bool) relevance {
	r := relevance{all, map[*model.Var]bool{}, map[*model.Field]bool{}}
	for before := -1; !all && before != len(r.vars)+len(r.fields); {
		before = len(r.vars) + len(r.fields)
		for _, m := range p.Machines {
			for _, state := range slices.Backward(m.States) {
				for _, b := range state.Branches() {
					r.branch(m, b)
				}
			}
		}
	}
	return r
}

func (r relevance) need(values ...*model.Expr) {
	for _, value := range values {
		value.Walk(func(e *model.Expr) {
			if e.Kind == model.Use {
				r.vars[e.Var] = true
			}
		})
	}
}

// matters reports whether what meets the patterns is tested or kept.
func (r relevance) matters(patterns ...*model.Expr) bool {
	r.need(patterns...)
	return slices.ContainsFunc(patterns, func(e *model.Expr) bool {
		return e.Kind != model.Ignore && (e.Kind != model.Bind || r.vars[e.Var])
	})
}

func (r relevance) branch(m *model.Machine, b *model.Branch) {
	for _, store := range b.Exit.Stores {
		if r.vars[store.Slot] {
			r.need(store.Value)
		}
	}
	var ops []*model.Op
	model.WalkOps(b.Ops(), func(op *model.Op) { ops = append(ops, op) })
	for _, op := range slices.Backward(ops) {
		r.op(op)
	}
	if b.Receive == nil {
		return
	}
	r.need(b.Receive.From)
	for i, pattern := range b.Receive.Args {
		if !r.matters(pattern) {
			continue
		}
		if b.Receive.Message != nil {
			r.fields[b.Receive.Message.Fields[i]] = true
			continue
		}
		for _, message := range m.Receives {
			for _, field := range message.Fields {
				r.fields[field] = true
			}
		}
	}
}

func (r relevance) op(op *model.Op) {
	switch op.Kind {
	case model.Ask, model.Now, model.Timeout, model.Deadline:
		r.need(op.Results...)
	case model.Compare, model.Member, model.Select, model.Gone:
		r.need(op.Args...)
		r.need(op.Results...)
	case model.Compute:
		if r.matters(op.Results...) {
			r.need(op.Args...)
		} else if op.Name == "/" || op.Name == "mod" {
			r.need(op.Args[1])
		}
	case model.Send:
		r.need(op.To)
		for i, arg := range op.Args {
			if op.Route.Message == nil || r.fields[op.Route.Message.Fields[i]] {
				r.need(arg)
			}
		}
	case model.Push:
		for i, slot := range op.Frame.Saved {
			if r.vars[slot] {
				r.need(op.Args[i])
			}
		}
	case model.Pop:
		for i, slot := range op.Frame.Saved {
			if r.matters(op.Results[i]) {
				r.vars[slot] = true
			}
		}
	default:
		if r.matters(op.Results...) {
			r.need(op.Args...)
		}
	}
}
