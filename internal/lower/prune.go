package lower

import (
	"math/big"
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

type varSet map[*model.Var]bool

func (set varSet) addReads(exprs ...*model.Expr) {
	for _, e := range exprs {
		e.Walk(func(e *model.Expr) {
			if e.Kind == model.Use {
				set[e.Var] = true
			}
		})
	}
}

// A pruner finds which values are ever read.
type pruner struct {
	slots int                     // how many have a number
	saved map[*model.Frame]varSet // the slots of a frame that are read after its return
	grew  bool
}

// prune drops every store, binding and saved value that nothing reads, and lists the slots that remain.
func prune(m *model.Machine) {
	p := &pruner{saved: map[*model.Frame]varSet{}}
	for _, s := range m.States {
		for _, known := range s.Known {
			p.keep(&s.Live, known.Value.Var)
		}
	}
	for _, stack := range m.Stacks {
		for _, frame := range stack.Frames {
			p.saved[frame] = varSet{}
		}
	}
	components := graph.Components(m.States[:1], (*model.State).Targets)
	for p.grew = true; p.grew; {
		p.grew = false
		for _, component := range components {
			for _, s := range slices.Backward(component) {
				p.visit(s)
			}
		}
	}
	for _, b := range m.Branches() {
		p.trim(b)
	}
	for frame, needed := range p.saved {
		frame.Saved = slices.DeleteFunc(frame.Saved, func(v *model.Var) bool { return !needed[v] })
	}
	listSlots(m)
}

// keep adds a slot to a set, and gives the slot its number if it has none.
func (p *pruner) keep(live *big.Int, slot *model.Var) {
	if slot.Number == 0 {
		p.slots++
		slot.Number = p.slots
	}
	live.SetBit(live, slot.Number, 1)
}

func (p *pruner) visit(s *model.State) {
	var live big.Int
	for _, b := range s.Branches() {
		live.SetInt64(0)
		for _, target := range b.Exit.Targets() {
			live.Or(&live, &target.Live)
		}
		for _, store := range b.Exit.Stores {
			live.SetBit(&live, store.Slot.Number, 0)
		}
		for v := range p.needs(b) {
			if v.Slot {
				p.keep(&live, v)
			}
		}
		if live.Or(&live, &s.Live); live.Cmp(&s.Live) != 0 {
			s.Live.Set(&live)
			p.grew = true
		}
	}
}

func isRead(store model.Store, exit *model.Exit) bool {
	return slices.ContainsFunc(exit.Targets(), func(s *model.State) bool { return s.IsLive(store.Slot) })
}

// needs returns the slots and locals whose values b reads.
func (p *pruner) needs(b *model.Branch) varSet {
	needed := varSet{}
	for _, store := range b.Exit.Stores {
		if isRead(store, &b.Exit) {
			needed.addReads(store.Value)
		}
	}
	if finish := b.Exit.Finish; finish != nil {
		needed.addReads(finish.Outcome)
		needed.addReads(slices.Concat(finish.Values, finish.Bound)...)
	}
	p.readOps(b.Body, needed)
	if r := b.Receive; r != nil {
		p.readOps(r.Constraint, needed)
		needed.addReads(r.From)
		needed.addReads(r.Args...)
	}
	p.readOps(b.Guard, needed)
	return needed
}

func (p *pruner) readOps(ops []*model.Op, needed varSet) {
	for _, op := range slices.Backward(ops) {
		switch {
		case op.Kind == model.Push:
			for i, slot := range op.Frame.Saved {
				if p.saved[op.Frame][slot] {
					needed.addReads(op.Args[i])
				}
			}
		case op.Kind == model.Pop:
			for i, slot := range op.Frame.Saved {
				if needed[op.Results[i].Var] && !p.saved[op.Frame][slot] {
					p.saved[op.Frame][slot], p.grew = true, true
				}
			}
		case !isDead(op, needed):
			needed.addReads(op.To)
			needed.addReads(slices.Concat(op.Args, op.Results)...)
			for _, alt := range op.Alts {
				p.readOps(alt, needed)
			}
		}
	}
}

// isDead reports whether op does nothing but bind a local that is not read.
func isDead(op *model.Op, needed varSet) bool {
	switch op.Kind {
	case model.Match, model.Now, model.Peers, model.Others, model.Append, model.Length:
		result := op.Results[0]
		mayBeFalse := op.Kind != model.Match && slices.ContainsFunc(op.Args, func(e *model.Expr) bool { return e.Type.Kind != model.ListType })
		return !mayBeFalse && (result.Kind == model.Ignore || result.Kind == model.Bind && !needed[result.Var])
	}
	return false
}

func (p *pruner) trim(b *model.Branch) {
	needed := p.needs(b)
	b.Exit.Stores = slices.DeleteFunc(b.Exit.Stores, func(store model.Store) bool { return !isRead(store, &b.Exit) })
	b.Guard, b.Body = p.trimOps(b.Guard, needed), p.trimOps(b.Body, needed)
	if r := b.Receive; r != nil {
		r.Constraint = p.trimOps(r.Constraint, needed)
		r.From, r.Args = trimPattern(r.From, needed), trimPatterns(r.Args, needed)
	}
}

// trimOps returns new ops, since the branches of a choice may share those that they have in common.
func (p *pruner) trimOps(ops []*model.Op, needed varSet) []*model.Op {
	var kept []*model.Op
	for _, op := range ops {
		if isDead(op, needed) {
			continue
		}
		trimmed := *op
		trimmed.Results, trimmed.Alts = trimPatterns(op.Results, needed), nil
		for _, alt := range op.Alts {
			trimmed.Alts = append(trimmed.Alts, p.trimOps(alt, needed))
		}
		if op.Frame != nil {
			trimmed.Args, trimmed.Results = p.onlySaved(op.Frame, op.Args), p.onlySaved(op.Frame, op.Results)
		}
		kept = append(kept, &trimmed)
	}
	return kept
}

func (p *pruner) onlySaved(frame *model.Frame, exprs []*model.Expr) []*model.Expr {
	var kept []*model.Expr
	for i, e := range exprs {
		if p.saved[frame][frame.Saved[i]] {
			kept = append(kept, e)
		}
	}
	return kept
}

func trimPatterns(patterns []*model.Expr, needed varSet) []*model.Expr {
	var trimmed []*model.Expr
	for _, e := range patterns {
		trimmed = append(trimmed, trimPattern(e, needed))
	}
	return trimmed
}

// trimPattern keeps the type of a binding that it drops, since a term of another type must still not match.
func trimPattern(e *model.Expr, needed varSet) *model.Expr {
	if e == nil {
		return nil
	}
	trimmed := *e
	trimmed.Args, trimmed.Tail = trimPatterns(e.Args, needed), trimPattern(e.Tail, needed)
	if e.Kind == model.Bind && !needed[e.Var] {
		trimmed.Var = nil
	}
	return &trimmed
}

// listSlots lists the slots of m in the order of their first store.
func listSlots(m *model.Machine) {
	listed := varSet{}
	list := func(v *model.Var) {
		if v != nil && v.Slot && !listed[v] {
			listed[v] = true
			m.Slots = append(m.Slots, v)
		}
	}
	read := func(e *model.Expr) { list(e.Var) }
	for _, input := range m.Inputs {
		list(input)
	}
	for _, b := range m.Branches() {
		for _, store := range b.Exit.Stores {
			list(store.Slot)
		}
	}
	for s, b := range m.Branches() { // a slot may be read only for its zero value
		b.WalkExprs(read)
		for _, known := range s.Known {
			known.Value.Walk(read)
		}
	}
}
