package lower

import (
	"iter"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// optimize gives each state its code, and the machine its layout. The passes change only those.
func (l *lowerer) optimize() {
	m := l.machine
	for _, s := range m.States {
		for _, b := range s.Tries {
			s.Code.Tries = append(s.Code.Tries, inlineLocals(b))
		}
		for _, b := range s.Moves {
			s.Code.Moves = append(s.Code.Moves, inlineLocals(b))
		}
	}
	alwaysZero := dropZeros(m)
	live := findLiveness(m, l.listCalls())
	live.record(m)
	shareFields(m, live, alwaysZero)
	for _, s := range m.States {
		dropSettled(s)
	}
	for _, b := range codeOf(m) {
		orderStores(b)
	}
	ownLists(m, l.protocol.Shared)
	numberPeers(m)
	placeFlushes(m)
}

// codeOf yields every branch in the code of m with its state.
func codeOf(m *model.Machine) iter.Seq2[*model.State, *model.Branch] {
	return func(yield func(*model.State, *model.Branch) bool) {
		for _, s := range m.States {
			for _, b := range slices.Concat(s.Code.Tries, s.Code.Moves) {
				if !yield(s, b) {
					return
				}
			}
		}
	}
}

// A renaming gives the variable to read in place of another.
type renaming map[*model.Var]*model.Var

// branch returns a copy of b that shares no op or expression with anything, so that a pass may change it.
func (r renaming) branch(b *model.Branch) *model.Branch {
	c := *b
	c.Guard, c.Body = r.ops(b.Guard), r.ops(b.Body)
	if b.Receive != nil {
		receive := *b.Receive
		receive.From, receive.Args = r.expr(receive.From), r.exprs(receive.Args)
		receive.Constraint = r.ops(receive.Constraint)
		c.Receive = &receive
	}
	c.Exit.Stores = slices.Clone(b.Exit.Stores)
	for i, store := range c.Exit.Stores {
		c.Exit.Stores[i].Value = r.expr(store.Value)
	}
	if f := b.Exit.Finish; f != nil {
		c.Exit.Finish = &model.Finish{Outcome: f.Outcome, Values: r.exprs(f.Values), Bound: r.exprs(f.Bound)}
	}
	return &c
}

func (r renaming) ops(ops []*model.Op) []*model.Op {
	var copied []*model.Op
	for _, op := range ops {
		c := *op
		c.To, c.Args, c.Results = r.expr(op.To), r.exprs(op.Args), r.exprs(op.Results)
		c.Alts = nil
		for _, alt := range op.Alts {
			c.Alts = append(c.Alts, r.ops(alt))
		}
		copied = append(copied, &c)
	}
	return copied
}

func (r renaming) exprs(exprs []*model.Expr) []*model.Expr {
	copied := slices.Clone(exprs)
	for i, e := range exprs {
		copied[i] = r.expr(e)
	}
	return copied
}

func (r renaming) expr(e *model.Expr) *model.Expr {
	if e == nil {
		return nil
	}
	c := *e
	c.Args, c.Tail = r.exprs(e.Args), r.expr(e.Tail)
	if v := r[e.Var]; v != nil && e.Kind == model.Use {
		c.Var = v
	}
	return &c
}

// deleteOps removes the ops of b that pass test, other than those nested in an op.
func deleteOps(b *model.Branch, test func(*model.Op) bool) {
	b.Guard = slices.DeleteFunc(b.Guard, test)
	if b.Receive != nil {
		b.Receive.Constraint = slices.DeleteFunc(b.Receive.Constraint, test)
	}
	b.Body = slices.DeleteFunc(b.Body, test)
}

// countReads returns how often b reads each variable.
func countReads(b *model.Branch) map[*model.Var]int {
	reads := map[*model.Var]int{}
	b.WalkExprs(func(e *model.Expr) {
		if e.Kind == model.Use {
			reads[e.Var]++
		}
	})
	return reads
}
