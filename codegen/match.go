package codegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// wordOf returns what to name a local that is matched against pattern.
func (w *stateWriter) wordOf(pattern *model.Expr) string {
	switch {
	case pattern.Kind == model.Ignore, pattern.Kind == model.Bind && pattern.Var == nil:
		return "_"
	case pattern.Kind == model.Bind:
		return w.names.word(pattern.Var.Name)
	}
	return "Got"
}

// match requires that v matches pattern, and binds the pattern's variables.
func (w *stateWriter) match(v value, pattern *model.Expr) {
	word := w.wordOf(pattern)
	switch pattern.Kind {
	case model.Ignore, model.Bind:
		switch {
		case pattern.Var != nil:
			w.locals[pattern.Var] = w.keep(w.convert(v, pattern.Type, word), word)
		case v.typ.Kind == model.TermType && !pattern.Accepts(v.typ):
			w.convert(v, pattern.Type, word)
		case !v.cheap: // it may be all that uses a local
			w.add(jen.Id("_").Op("=").Add(v.code()))
		}
	case model.List:
		list := w.keep(w.convert(v, pattern.Type.AsList(), "Items"), "Items")
		w.requireLength(list, pattern)
		w.matchItems(list, pattern)
	case model.Compound:
		w.matchCompound(w.keep(w.convert(v, pattern.Type, word), word), pattern)
	default:
		want := w.value(pattern)
		v = w.convert(v, pattern.Type, word)
		switch {
		case pattern.Kind == model.AtomLit && v.typ.Kind == model.TermType:
			w.require(truth(v.code().Dot("Is").Call(jen.Lit(pattern.Text), jen.Lit(0))))
		case pattern.Kind == model.AtomLit:
			w.require(w.isBool(v, pattern.Text == "true"))
		default:
			w.require(w.equal(v, w.convert(want, pattern.Type, "")))
		}
	}
}

func (w *stateWriter) isBool(v value, want bool) cond {
	c := truth(v.code(), v.place)
	if v.typ.Go != nil {
		c = truth(jen.Bool().Call(v.code()), v.place)
	}
	if !want {
		return c.negated()
	}
	return c
}

func (w *stateWriter) requireLength(list value, pattern *model.Expr) {
	n := len(pattern.Args)
	length := plain(jen.Len(list.code()), model.Int, list.place.part(lengthStep))
	switch {
	case n == 0 && pattern.Tail == nil:
		w.require(isEmpty(list))
	case pattern.Tail == nil:
		w.require(compare(length, "==", plain(jen.Lit(n), model.Int, place{})))
	case n == 1:
		w.require(isEmpty(list).negated())
	default:
		w.require(compare(length, ">=", plain(jen.Lit(n), model.Int, place{})))
	}
}

// matchItems matches a list that is known to be long enough.
func (w *stateWriter) matchItems(list value, pattern *model.Expr) {
	n := len(pattern.Args)
	for i, item := range pattern.Args {
		w.match(list.part(jen.Index(jen.Lit(i)), list.typ.Elem, i), item)
	}
	if pattern.Tail != nil {
		w.match(list.part(jen.Index(jen.Lit(n), jen.Empty()), list.typ, tailStep, n), pattern.Tail)
	}
}

func isEmpty(list value) cond {
	return cond{
		holds: jen.Len(list.code()).Op("==").Lit(0), fails: jen.Len(list.code()).Op(">").Lit(0),
		subjects: []place{list.place.part(lengthStep)},
	}
}

func (w *stateWriter) matchCompound(v value, pattern *model.Expr) {
	if record := v.typ.Record; record != nil {
		w.matchFields(v, record, pattern.Args)
		return
	}
	w.require(truth(v.code().Dot("Is").Call(jen.Lit(pattern.Text), jen.Lit(len(pattern.Args)))))
	for i, arg := range pattern.Args {
		w.match(v.part(jen.Dot("Arg").Call(jen.Lit(i)), model.Term, i), arg)
	}
}

func (w *stateWriter) matchFields(v value, m *model.Message, patterns []*model.Expr) {
	for i, name := range w.names.messages[m].fields {
		w.match(v.part(jen.Dot(name), m.Fields[i].Type, i), patterns[i])
	}
}

// equal is the condition that two values of one type are the same.
func (w *stateWriter) equal(a, b value) cond {
	c := cond{subjects: subjectsOf(a, b)}
	if t := w.goType(a.typ); a.peer != nil && b.peer != nil {
		c.holds, c.fails = a.peer().Op("==").Add(b.peer()), a.peer().Op("!=").Add(b.peer())
	} else if w.values.Comparable(t) {
		c.holds, c.fails = w.values.Equal(a.code(), b.code(), t)
	} else {
		c.holds, c.fails = w.values.Equal(w.typed(a), w.typed(b), t)
	}
	return c
}

var opposites = map[string]string{"==": "!=", "<": ">=", ">": "<=", "<=": ">", ">=": "<"}

func compare(a value, op string, b value) cond {
	c := cond{holds: a.code().Op(op).Add(b.code()), fails: a.code().Op(opposites[op]).Add(b.code())}
	if a.typ.Kind == model.FloatType { // a NaN is neither less, nor greater or equal
		c.fails = jen.Op("!").Parens(c.holds)
	}
	c.subjects = subjectsOf(a, b)
	return c
}

// order is the condition that a op b, for an op as LCC spells it.
func (w *stateWriter) order(a value, op string, b value) cond {
	if op == "=<" {
		op = "<="
	}
	if a.typ.Kind == model.TermType || a.typ.Kind == model.TimeType {
		a, b = built(a.code().Dot("Compare").Call(b.code()), model.Int), built(jen.Lit(0), model.Int)
	}
	return compare(a, op, b)
}
