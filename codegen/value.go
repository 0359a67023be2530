package codegen

import (
	"fmt"
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// A value is a Go expression. Its code is made on demand, which is how a local is known to be used.
type value struct {
	code func() *jen.Statement
	typ  *model.Type
	// text identifies a value that is cheap to repeat. It is empty for one that has to be built.
	text    string
	untyped bool // a constant that takes its type from its place
	fresh   bool // a list that nothing else refers to
}

func built(code *jen.Statement, typ *model.Type) value {
	return value{code: func() *jen.Statement { return jen.Add(code) }, typ: typ}
}

func plain(code *jen.Statement, typ *model.Type, text string) value {
	v := built(code, typ)
	v.text = text
	return v
}

// part returns a field, item or other part of v, which must be cheap to repeat.
func (v value) part(suffix *jen.Statement, typ *model.Type, text string) value {
	return value{code: func() *jen.Statement { return v.code().Add(suffix) }, typ: typ, text: v.text + text}
}

// typed returns the code of v for a place that does not give it a type.
func (w *stateWriter) typed(v value) *jen.Statement {
	if v.untyped && !v.typ.Equal(model.String) && !v.typ.Equal(model.Bool) {
		return w.typ(v.typ).Call(v.code())
	}
	return v.code()
}

// keep returns v in a form that is cheap to repeat, by way of a local named after word if need be.
func (w *stateWriter) keep(v value, word string) value {
	if v.text != "" {
		return v
	}
	local := w.newLocal(word, v.typ)
	w.define(v.code(), local)
	return local.value()
}

// valueAs returns the value of e as a t.
func (w *stateWriter) valueAs(e *model.Expr, t *model.Type) value {
	return w.convert(w.value(e), t, "")
}

func (w *stateWriter) value(e *model.Expr) value {
	switch e.Kind {
	case model.Use:
		if e.Var.Slot {
			return plain(self(w.slots[e.Var]), e.Type, "m."+w.slots[e.Var])
		}
		return w.locals[e.Var]
	case model.Self:
		return plain(self("Self").Call(), model.ID, "m.Self()")
	case model.Zero:
		zero := w.newLocal("Zero", e.Type)
		w.declareVar(zero)
		return zero.value()
	case model.List:
		return w.list(e)
	case model.Compound:
		return w.compound(e)
	}
	return constant(e)
}

func constant(e *model.Expr) value {
	var code *jen.Statement
	constructor := ""
	switch {
	case e.Type.Kind == model.DurationType && e.Kind == model.TextLit:
		return plain(duration(time.Duration(e.Int)), e.Type, strconv.FormatInt(e.Int, 10))
	case e.Type.Kind == model.BoolType:
		code = jen.Id(e.Text)
	case e.Kind == model.IntLit:
		code, constructor = number(e.Int), "Int"
	case e.Kind == model.FloatLit:
		code, constructor = jen.Lit(e.Float), "Float"
	case e.Kind == model.TextLit:
		code, constructor = jen.Lit(e.Text), "String"
	default:
		code, constructor = jen.Lit(e.Text), "Atom"
	}
	v := plain(code, e.Type, fmt.Sprintf("%q %d %g", e.Text, e.Int, e.Float))
	if v.untyped = e.Type.Kind != model.TermType; !v.untyped {
		v = plain(lcc(constructor).Call(code), e.Type, v.text)
	}
	return v
}

func duration(d time.Duration) *jen.Statement {
	for _, unit := range []struct {
		time.Duration
		name string
	}{{time.Hour, "Hour"}, {time.Minute, "Minute"}, {time.Second, "Second"}, {time.Millisecond, "Millisecond"}, {time.Microsecond, "Microsecond"}} {
		switch {
		case d == unit.Duration:
			return jen.Qual("time", unit.name)
		case d != 0 && d%unit.Duration == 0:
			return number(int64(d/unit.Duration)).Op("*").Qual("time", unit.name)
		}
	}
	return jen.Qual("time", "Duration").Call(number(int64(d)))
}

// listType returns the type through which a value of type t is used as a list.
func listType(t *model.Type) *model.Type {
	if t.Kind == model.ListType {
		return t
	}
	return model.ListOf(model.Term)
}

// asList gives code, a plain slice, the list type t.
func (w *stateWriter) asList(code *jen.Statement, t *model.Type) value {
	if t.Go != nil {
		code = w.typ(t).Call(code)
	}
	return built(code, t)
}

func (w *stateWriter) codes(exprs []*model.Expr, t *model.Type) []jen.Code {
	return mapSlice(exprs, func(e *model.Expr) jen.Code { return w.valueAs(e, t).code() })
}

func (w *stateWriter) list(e *model.Expr) value {
	t := listType(e.Type)
	items := w.codes(e.Args, t.Elem)
	switch {
	case e.Tail != nil:
		tail := w.valueAs(e.Tail, t).code()
		prepend := w.buffer(e.Pos, e.Tail, t.Elem).Dot("Prepend").Call(append([]jen.Code{tail}, items...)...)
		return w.convert(w.asList(prepend, t), e.Type, "")
	case e.Type.Kind == model.TermType:
		return built(lcc("List").Call(items...), e.Type)
	}
	v := built(w.typ(t).Values(items...), t)
	v.fresh = true
	return v
}

func (w *stateWriter) compound(e *model.Expr) value {
	if record := e.Type.Record; record != nil {
		var args []jen.Code
		for i, arg := range e.Args {
			args = append(args, w.valueAs(arg, record.Fields[i].Type).code())
		}
		return built(jen.Id(w.names.messages[record].constructor).Call(args...), e.Type)
	}
	return built(lcc("Compound").Call(append([]jen.Code{jen.Lit(e.Text)}, w.codes(e.Args, model.Term)...)...), e.Type)
}

func isNumber(t *model.Type) bool {
	return t.Kind == model.IntType || t.Kind == model.FloatType || t.Kind == model.DurationType
}

// convert returns v as a t, and requires that it is one. A local that it needs is named after word.
func (w *stateWriter) convert(v value, t *model.Type, word string) value {
	switch {
	case v.typ.Equal(t):
		return v
	case t.Kind == model.TermType && termConstructor(v.typ) != "TermOf":
		return built(w.toTerm(v.code(), v.typ), t)
	case t.Kind == model.TermType:
		return built(w.toTerm(w.typed(v), v.typ), t)
	case isNumber(v.typ) && isNumber(t), v.typ.Kind == model.ListType && t.Kind == model.ListType && v.typ.Elem.Equal(t.Elem):
		return built(w.typ(t).Call(v.code()), t)
	}
	term := w.convert(v, model.Term, "").code()
	converted, ok := w.newLocal(word, t), w.fixed("ok")
	w.define(lcc("As").Types(w.typ(t)).Call(term), converted, ok)
	w.require(truth(ok.value().code(), "ok"))
	return converted.value()
}

// lend returns v for a handler, which gets its own copy of a list so that it cannot change the machine's.
func (w *stateWriter) lend(v value) *jen.Statement {
	if v.typ.Kind == model.ListType && !v.fresh {
		return jen.Qual("slices", "Clone").Call(v.code())
	}
	return v.code()
}
