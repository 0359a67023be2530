package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// relevance says which values can reach a test or an address. Forgetting the others merges states that behave alike.
type relevance struct {
	all bool // the others are kept too
	// direct leaves out what reaches a test only by way of arithmetic.
	direct bool
	vars   map[*model.Var]bool
	fields map[*model.Field]bool
}

func findRelevant(p *model.Protocol, all, direct bool) relevance {
	r := relevance{all, direct, map[*model.Var]bool{}, map[*model.Field]bool{}}
	for _, m := range p.Machines {
		for _, slot := range m.Slots {
			if slot.IsOutcome && promisedOutcomes(p, m.Role) != nil {
				r.vars[slot] = true
			}
		}
	}
	for before := -1; before != len(r.vars)+len(r.fields); {
		before = len(r.vars) + len(r.fields)
		for _, m := range p.Machines {
			for _, state := range slices.Backward(m.States) {
				for _, b := range state.Branches() {
					r.branch(m, b)
				}
				if state.Upgrade != nil {
					r.stores(state.Upgrade.Values)
				}
			}
		}
	}
	return r
}

// promisedOutcomes returns the outcomes of a role that never directives name.
func promisedOutcomes(p *model.Protocol, role *model.Role) (outcomes []string) {
	for _, n := range p.Nevers {
		for _, term := range n.Formula.Terms() {
			if term.Role == role.Name {
				outcomes = append(outcomes, term.Outcome)
			}
		}
	}
	return outcomes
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

func (r relevance) stores(stores []model.Store) {
	for _, store := range stores {
		if r.vars[store.Slot] {
			r.need(store.Value)
		}
	}
}

func (r relevance) branch(m *model.Machine, b *model.Branch) {
	r.stores(b.Exit.Stores)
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
		if r.matters(op.Results...) && !r.direct {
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
