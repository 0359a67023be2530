package lower

import (
	"go/types"
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// A list field is owned if some branch extends it or selects from it only to store the result in
// its place. That branch then changes the list in place, at its exit, when nothing can be false any
// more. This is safe as long as every other use either is over by then, or is marked as shared.

// An ownership gathers how the branches of a machine use its list fields.
type ownership struct {
	m           *model.Machine
	sharedTypes []*model.Type
	edits       []edit
	sharedUses  []*model.Expr
	swapped     varSet // stored at once with other fields, and so never owned
	// These are better shared, and are owned only to spare select a copy of the list each time.
	reluctant varSet
	sharedIn  map[fieldInLoop]bool
}

type fieldInLoop struct {
	field *model.Var
	loop  int // 0 for a branch that is taken at most once
}

// An edit is a store to a list field, and the form that it takes if the field is owned.
type edit struct {
	branch *model.Branch
	store  *model.Store
	change model.Change
	value  *model.Expr
	op     *model.Op   // the append or select that the change replaces
	list   *model.Expr // the use of the field that the change replaces
	loop   int
}

// A tail is a local that holds a list field without its first items.
type tail struct {
	list    *model.Expr // the use of the field that it was matched from
	dropped int
}

// ownLists finds the list fields that m owns, and makes its code change them in place.
// Values of the shared types are sent without being copied.
func ownLists(m *model.Machine, sharedTypes []*model.Type) {
	o := &ownership{m: m, sharedTypes: sharedTypes, swapped: varSet{}, reluctant: varSet{}, sharedIn: map[fieldInLoop]bool{}}
	loopOf := map[*model.State]int{}
	for i, component := range graph.Components(m.States, (*model.State).Targets) {
		for _, s := range component {
			loopOf[s] = i + 1
		}
	}
	for s, b := range codeOf(m) {
		loop := 0
		if slices.ContainsFunc(b.Exit.Targets(), func(target *model.State) bool { return loopOf[target] == loopOf[s] }) {
			loop = loopOf[s]
		}
		o.inspect(b, loop)
	}
	// A shared list is copied by its next change. So a loop that shares
	// a list does not extend it in place, or each pass would copy it.
	for i, e := range o.edits {
		field := e.store.Slot
		if extends := e.change == model.AddFirst || e.change == model.AddLast; extends && e.loop != 0 && o.sharedIn[fieldInLoop{field, e.loop}] {
			o.edits[i].change, o.edits[i].value = model.Replace, e.store.Value
			o.share(e.list, e.loop)
			o.reluctant[field] = true
		}
	}
	owned := varSet{}
	for _, e := range o.edits {
		field := e.store.Slot
		gains := e.change == model.RemoveAt || !o.reluctant[field] && (e.change == model.AddFirst || e.change == model.AddLast)
		if gains && !o.swapped[field] {
			owned[field] = true
		}
	}
	for _, use := range o.sharedUses {
		use.Shared = owned[use.Var]
	}
	for _, e := range o.edits {
		if owned[e.store.Slot] {
			e.apply()
		}
	}
	m.Layout.Owned = owned
}

func (e edit) apply() {
	e.store.Change, e.store.Value = e.change, e.value
	switch e.change {
	case model.AddLast:
		deleteOps(e.branch, func(op *model.Op) bool { return op == e.op })
	case model.RemoveAt:
		e.op.Kind, e.op.Results = model.Find, []*model.Expr{model.Binder(e.value.Var)}
	}
}

// isPlainList reports whether t is a slice that generated code copies item by item.
// A named type may have methods that keep it, and bytes become a term as they are.
func isPlainList(t *model.Type) bool {
	if t.Kind != model.ListType || t.Go == nil {
		return t.Kind == model.ListType
	}
	slice, ok := t.Go.(*types.Slice)
	return ok && !types.Identical(slice.Elem(), types.Typ[types.Byte])
}

func isListField(v *model.Var) bool { return v != nil && v.Slot && v.Type.Kind == model.ListType }

func (o *ownership) inspect(b *model.Branch, loop int) {
	brief := o.briefUses(b)
	tails := map[*model.Var]tail{}
	makers := map[*model.Var]*model.Op{}
	for _, op := range b.Ops() {
		switch op.Kind {
		case model.Append, model.Select:
			if op.Results[0].Kind == model.Bind {
				makers[op.Results[0].Var] = op
			}
		case model.Match:
			list, rest := op.Args[0], op.Results[0]
			t := tails[list.Var]
			if isListField(list.Var) {
				t.list = list
			}
			for ; t.list != nil && rest != nil && rest.Kind == model.List && rest.Type.Equal(list.Type); rest = rest.Tail {
				t.dropped += len(rest.Args)
				if end := rest.Tail; end != nil && end.Kind == model.Bind && end.Var != nil && end.Type.Equal(list.Type) {
					tails[end.Var], brief[list] = t, true
				}
			}
		}
	}
	reads := countReads(b)
	for i := range b.Exit.Stores {
		store := &b.Exit.Stores[i]
		field, value := store.Slot, store.Value
		if !isListField(field) {
			continue
		}
		e := edit{branch: b, store: store, change: model.Replace, value: value, loop: loop}
		if value.Kind == model.Use && reads[value.Var] == 1 {
			e.op = makers[value.Var]
		}
		switch {
		case i >= b.Exit.Ordered:
			o.swapped[field] = true
		case !value.Type.Equal(field.Type):
		case value.Kind == model.List && value.Tail != nil && value.Tail.Var == field:
			e.change, e.value = model.AddFirst, &model.Expr{Kind: model.List, Type: value.Type, Args: value.Args}
			e.list = value.Tail
		case tails[value.Var].list != nil && tails[value.Var].list.Var == field:
			e.change, e.value = model.RemoveFirst, &model.Expr{Kind: model.IntLit, Type: model.Int, Int: int64(tails[value.Var].dropped)}
			e.list = value
		case e.op == nil:
		case e.op.Kind == model.Append && e.op.Args[0].Var == field && cannotFail(e.op) && !e.op.Args[1].IsEmptyList():
			e.change, e.value = model.AddLast, e.op.Args[1]
			e.list = e.op.Args[0]
		case e.op.Kind == model.Select && e.op.Args[1].Var == field:
			e.change, e.value = model.RemoveAt, model.Read(&model.Var{Name: "Index", Type: model.Int})
			e.list = e.op.Args[1]
		}
		brief[e.list] = true
		o.edits = append(o.edits, e)
	}
	b.WalkExprs(func(e *model.Expr) {
		switch {
		case e.Kind != model.Use || brief[e]:
		case isListField(e.Var):
			o.share(e, loop)
		case tails[e.Var].list != nil:
			list := tails[e.Var].list
			o.share(list, loop)
			o.reluctant[list.Var] = true
		}
	})
}

func (o *ownership) share(use *model.Expr, loop int) {
	o.sharedUses = append(o.sharedUses, use)
	o.sharedIn[fieldInLoop{use.Var, loop}] = true
}

// briefUses returns the values in b that are only looked at or copied, so that nothing refers to them afterwards.
func (o *ownership) briefUses(b *model.Branch) map[*model.Expr]bool {
	brief := map[*model.Expr]bool{}
	looksAt := func(exprs ...*model.Expr) {
		for _, e := range exprs {
			e.Walk(func(e *model.Expr) { brief[e] = true })
		}
	}
	copiesTo := func(e *model.Expr, t *model.Type) {
		brief[e] = isPlainList(e.Type) && (t.Kind == model.TermType || isPlainList(t))
	}
	model.WalkOps(b.Ops(), func(op *model.Op) {
		looksAt(op.Results...)
		switch op.Kind {
		case model.Compare, model.Length, model.Member:
			looksAt(op.Args...)
		case model.Match:
			brief[op.Args[0]] = !bindsEnd(op.Results[0])
		case model.Select:
			brief[op.Args[1]] = !bindsEnd(op.Results[0])
		case model.Append:
			brief[op.Args[1]] = true
		case model.Ask:
			for i, arg := range op.Args {
				copiesTo(arg, op.Constraint.In[i].Type)
			}
		case model.Send:
			for i, arg := range op.Args {
				if message := op.Route.Message; message != nil && !slices.ContainsFunc(o.sharedTypes, message.Fields[i].Type.Equal) {
					copiesTo(arg, message.Fields[i].Type)
				}
			}
		}
	})
	if b.Receive != nil {
		looksAt(b.Receive.Args...)
	}
	if finish := b.Exit.Finish; finish != nil {
		for i, value := range finish.Values {
			copiesTo(value, o.m.Outputs[i].Type)
			// An output that is not bound is nil, which a list that has kept its memory is not.
			if bound := finish.Bound[i]; bound != nil && bound.Kind != model.AtomLit && isListField(value.Var) {
				o.reluctant[value.Var] = true
			}
		}
	}
	return brief
}

// bindsEnd reports whether a pattern binds a variable to the whole of a list, or to the part at its end.
func bindsEnd(pattern *model.Expr) bool {
	for pattern.Tail != nil {
		pattern = pattern.Tail
	}
	return pattern.Kind == model.Bind && pattern.Var != nil
}
