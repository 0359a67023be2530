package codegen

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// A loop that crosses off answers with select would copy its list for each one. Where the
// shorter list only replaces the longer, it is made in place instead. Every other branch
// that might keep a part of the list says so, and the next select then copies again.

// selectInPlace returns the select of b whose list nothing else in b reads,
// and whose result only takes that list's place, or nil.
func selectInPlace(b *model.Branch) *model.Op {
	committed := b.Body
	if b.Receive != nil && !b.Receive.Filters {
		committed = slices.Concat(b.Receive.Constraint, b.Body)
	}
	for _, op := range committed {
		if op.Kind != model.Select {
			continue
		}
		list, rest := op.Args[1], op.Results[0]
		replaces := func(s model.Store) bool { return s.Slot == list.Var && s.Value.Var == rest.Var }
		if list.Kind == model.Use && list.Type.Kind == model.ListType && rest.Kind == model.Bind && rest.Var != nil &&
			slices.ContainsFunc(b.Exit.Stores, replaces) && reads(b, list.Var) == 1 && reads(b, rest.Var) == 1 {
			return op
		}
	}
	return nil
}

func reads(b *model.Branch, v *model.Var) (n int) {
	b.WalkExprs(func(e *model.Expr) {
		if e.Kind == model.Use && e.Var == v {
			n++
		}
	})
	return n
}

func (r *roleWriter) planShrinking() {
	r.shrinking = map[*model.Var]string{}
	for _, b := range r.m.Branches() {
		if op := selectInPlace(b); op != nil && r.shrinking[op.Args[1].Var] == "" {
			slot := op.Args[1].Var
			r.shrinking[slot] = r.addField(r.slots[slot]+"Own", lcc("Shrinking").Types(r.typ(slot.Type.Elem)))
		}
	}
}

// releaseLists ends the right to change in place each list that b reads in any other way.
func (w *stateWriter) releaseLists(b *model.Branch) {
	if b.Exit.Finish != nil || len(w.shrinking) == 0 {
		return
	}
	var released []*model.Var
	b.WalkExprs(func(e *model.Expr) {
		own := w.inPlace != nil && w.inPlace.Args[1] == e
		if e.Kind == model.Use && w.shrinking[e.Var] != "" && !own && !slices.Contains(released, e.Var) {
			released = append(released, e.Var)
			w.add(jen.Add(self(w.shrinking[e.Var])).Dot("Release").Call())
		}
	})
}
