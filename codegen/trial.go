package codegen

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// A trial is a list of ops that has been written as conditions, and not yet been given a body.
type trial struct {
	start, inner *block
}

func (w *stateWriter) attempt(ops []*model.Op) trial {
	t := trial{start: w.block}
	opener := t.start.opener
	t.start.opener = nil
	w.ops(ops, false)
	t.inner, w.block, t.start.opener = w.block, t.start, opener
	return t
}

// isFlat reports whether the trial ends in one if statement with nothing in it.
func (t trial) isFlat() bool { return t.inner.parent == t.start && t.inner.isEmpty() }

// condition takes the if statement of a flat trial away, and returns its condition.
func (t trial) condition() cond {
	t.start.items = t.start.items[:len(t.start.items)-1]
	return allOf(t.inner.opener.conds)
}

// flag declares, in the place that was kept for it, a bool that the trial sets if it is true.
func (w *stateWriter) flag(word string, place *item, trials ...trial) *local {
	flag := w.localFor(word, model.Bool, trials)
	place.code = jen.Id(flag.name).Op(":=").False()
	for _, t := range trials {
		t.inner.add(jen.Id(flag.name).Op("=").True())
	}
	return w.watch(flag, w.add(nil))
}

// localFor makes a local of the current block whose name no local of the trials has.
func (w *stateWriter) localFor(word string, typ *model.Type, trials []trial) *local {
	l := w.newLocal(word, typ, mapSlice(trials, func(t trial) *block { return t.inner })...)
	w.block.names[l.name] = true
	return l
}

// carry declares variables in the place that was kept for them, and has each trial set them to what it bound.
func (w *stateWriter) carry(vars []*model.Var, place *item, trials []trial, bound []map[*model.Var]value) {
	declarations := jen.Null()
	for _, v := range vars {
		outer := w.localFor(w.names.word(v.Name), v.Type, trials)
		declarations.Var().Id(outer.name).Add(w.typ(v.Type)).Line()
		for i, t := range trials {
			t.inner.add(jen.Id(outer.name).Op("=").Add(bound[i][v].code()))
		}
		w.locals[v] = w.watch(outer, w.add(nil)).value()
	}
	place.code = declarations.Add(place.code)
}

func (w *stateWriter) not(op *model.Op) {
	place := w.add(nil)
	switch t := w.attempt(op.Alts[0]); {
	case t.inner == t.start:
		w.require(never)
	case t.isFlat():
		w.require(t.condition().negated())
	default:
		w.require(truth(w.flag("Found", place, t).value().code()).negated())
	}
}

func (w *stateWriter) any(op *model.Op) {
	var vars []*model.Var
	for _, result := range op.Results {
		if result.Var != nil {
			vars = append(vars, result.Var)
		}
	}
	outer, place := w.block, w.add(nil)
	var (
		flag   *local
		trials []trial
		bound  []map[*model.Var]value
		conds  []cond
	)
	for i, alt := range op.Alts {
		if i > 0 {
			w.block = outer.nest(func(body []jen.Code) jen.Code { return jen.If(jen.Op("!").Id(flag.name)).Block(body...) })
		}
		t := w.attempt(alt)
		values := map[*model.Var]value{}
		for _, v := range vars {
			values[v] = w.locals[v]
		}
		trials, bound = append(trials, t), append(bound, values)
		if t.isFlat() && (i == 0 || !slices.ContainsFunc(t.start.items, func(it *item) bool { return it.code != nil })) {
			if c := allOf(t.inner.opener.conds); !c.or && !c.and || !shareSubject(conds, c) {
				conds = append(conds, c)
			}
		}
	}
	w.block = outer
	if len(vars) == 0 && len(conds) == len(trials) && mayJoin(op) {
		outer.items = outer.items[:len(outer.items)-len(trials)]
		w.require(anyOf(conds))
		return
	}
	flag = w.flag("Found", place, trials...)
	w.carry(vars, place, trials, bound)
	w.require(truth(flag.value().code()))
}

// mayJoin reports whether go vet would accept the alternatives of op as one condition.
// It objects to a test that is repeated, and to x != 1 || x != 2.
func mayJoin(op *model.Op) bool {
	seen := map[string]bool{}
	unequal, joinable := 0, true
	for _, alt := range op.Alts {
		model.WalkOps(alt, func(op *model.Op) {
			if op.Kind == model.Not || op.Name == "!=" {
				unequal++
			}
			joinable = joinable && !seen[op.Text]
			seen[op.Text] = true
		})
	}
	return joinable && unequal < 2
}
