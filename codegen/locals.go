package codegen

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// A local is a variable of a generated function.
type local struct {
	name string
	typ  *model.Type
	used bool
}

func (l *local) value() value {
	return value{typ: l.typ, cheap: true, place: place{local: l}, code: func() *jen.Statement {
		l.used = true
		return jen.Id(l.name)
	}}
}

// newLocal returns a local, not yet declared, whose name hides nothing here or in the given blocks.
func (w *stateWriter) newLocal(word string, typ *model.Type, blocks ...*block) *local {
	if word == "_" {
		return &local{name: word, typ: typ, used: true}
	}
	kind := "Var"
	if typ != nil {
		kind = kindWords[typ.Kind]
	}
	word = cmp.Or(word, kind)
	base := variableName(word)
	if !w.names.isFree(base, stateLocals) {
		base += kind
	}
	taken := func(name string) bool {
		return w.block.has(name) || w.pending[name] || !w.names.isFree(name, stateLocals) ||
			slices.ContainsFunc(blocks, func(b *block) bool { return b.has(name) })
	}
	others := []string{"next" + word, "other" + word}
	if word == "I" {
		others = []string{"j", "k"}
	}
	name := base
	for n := 0; taken(name); n++ {
		if n < len(others) {
			name = others[n]
		} else {
			name = base + strconv.Itoa(n+2)
		}
	}
	if len(blocks) == 0 {
		w.pending[name] = true
	}
	return &local{name: name, typ: typ}
}

// fixed returns one of the locals that every function may declare again and again.
func (w *stateWriter) fixed(name string) *local { return &local{name: name} }

// define gives locals the values of an expression, and declares those that are new.
func (w *stateWriter) define(values jen.Code, locals ...*local) {
	op := "="
	var names []string
	for _, l := range locals {
		if l.name != "_" && !w.block.names[l.name] {
			op = ":="
		}
		names = append(names, l.name)
	}
	w.add(jen.List(ids(names)...).Op(op).Add(values))
	for _, l := range locals {
		w.declared(l)
	}
}

func (w *stateWriter) declareVar(l *local) {
	w.add(jen.Var().Id(l.name).Add(w.typ(l.typ)))
	w.declared(l)
}

func (w *stateWriter) declared(l *local) {
	w.block.names[l.name] = true
	delete(w.pending, l.name)
	w.watch(l, w.add(nil))
}

// watch keeps a place after the declaration of l. The model binds nothing that it does not
// read, but the reader may be in a branch that is left out because an earlier one always wins.
func (w *stateWriter) watch(l *local, place *item) *local {
	w.watched = append(w.watched, watched{l, place})
	return l
}

type watched struct {
	*local
	place *item
}

func (w *stateWriter) discardUnused() {
	for _, l := range w.watched {
		if !l.used {
			l.place.code = jen.Id("_").Op("=").Id(l.name)
		}
	}
}
