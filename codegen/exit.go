package codegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// declareExits writes the helpers with which branches end.
func (r *roleWriter) declareExits() {
	branch := jen.Id("branch").String()
	took := jen.Return(self("Took").Call(jen.Id("branch")))
	if r.usesGoTo {
		r.declare(prose("goTo ends a branch that leads to the state next.").above().
			Add(r.method("goTo", jen.Id("next").Id(r.state), branch)).Error().Block(
			self("state").Op("=").Id("next"),
			took,
		))
	}
	if r.usesFinish {
		r.declare(prose("finish ends a branch that ends the role.").above().
			Add(r.method("finish", jen.Id("outcome").Id(r.outcome), branch)).Error().Block(
			self("result").Dot("Outcome").Op("=").Id("outcome"),
			self("state").Op("=").Id(r.ended),
			self("Finish").Call(),
			took,
		))
	}
}

// exit writes the end of a branch.
func (w *stateWriter) exit(b *model.Branch) {
	exit, name := &b.Exit, jen.Lit(b.Name)
	w.store(exit)
	for _, target := range exit.Targets() {
		if w.timed[target] {
			w.add(self(w.entered[target.Lane]).Op("=").Add(self("Now")).Call())
		}
	}
	for i, fork := range exit.Forks {
		var lanes []jen.Code
		for _, start := range fork.Starts {
			w.add(self("lanes").Index(jen.Lit(start.Lane)).Op("=").Id(w.states[start]))
			lanes = append(lanes, jen.Lit(start.Lane))
		}
		if i == 0 {
			w.add(self("Fork").Call(lanes...))
		} else {
			w.add(self("ForkFrom").Call(append([]jen.Code{jen.Lit(fork.Parent)}, lanes...)...))
		}
	}
	switch {
	case exit.Finish != nil:
		w.storeOutputs(exit.Finish)
		w.usesFinish = true
		w.add(jen.Return(self("finish").Call(w.outcomeOf(exit.Finish.Outcome), name)))
	case exit.Joins != nil:
		w.add(self("Join").Call())
		w.add(jen.Return(self("Took").Call(name)))
	default:
		w.usesGoTo = true
		w.add(jen.Return(self("goTo").Call(jen.Id(w.states[exit.Next]), name)))
	}
}

// store writes the stores of an exit, after all the conversions that they need, since those may fail.
func (w *stateWriter) store(exit *model.Exit) {
	statements := mapSlice(exit.Stores[:exit.Ordered], w.change)
	if rest := exit.Stores[exit.Ordered:]; len(rest) > 0 {
		fields := mapSlice(rest, func(store model.Store) jen.Code { return w.field(store.Slot) })
		statements = append(statements, jen.List(fields...).Op("=").List(mapSlice(rest, w.stored)...))
	}
	for _, statement := range statements {
		w.add(statement)
	}
}

// change returns the statement that makes one store.
func (w *stateWriter) change(store model.Store) jen.Code {
	field, t := w.field(store.Slot), store.Slot.Type
	var value jen.Code
	switch store.Change {
	case model.Set:
		value = w.stored(store)
	case model.Replace:
		switch {
		case store.Value.Kind == model.Zero:
			value = w.stored(store)
		case store.Value.IsEmptyList():
			value = runtime("Emptied").Call(field)
		default:
			value = runtime("Replace").Call(field, w.stored(store))
		}
	case model.AddLast:
		value = jen.Append(append([]jen.Code{field}, w.items(store.Value, t)...)...)
	case model.AddFirst:
		return runtime("Prepend").Call(append([]jen.Code{self("Buffers").Call(), jen.Op("&").Add(field)}, w.items(store.Value, t)...)...)
	case model.RemoveFirst:
		value = runtime("RemoveFirst").Call(field, w.value(store.Value).code())
	case model.RemoveAt:
		value = runtime("RemoveAt").Call(field, w.value(store.Value).code())
	}
	return jen.Add(field).Op("=").Add(value)
}

// stored returns the value that a store gives its field.
func (w *stateWriter) stored(store model.Store) jen.Code {
	switch {
	case store.Slot == w.m.Outcome:
		return w.outcomeOf(store.Value)
	case w.m.Layout.Peers[store.Slot]:
		return w.value(store.Value).asPeer()
	case store.Value.Kind == model.Zero:
		return w.values.Zero(w.goType(store.Slot.Type))
	}
	return w.valueAs(store.Value, store.Slot.Type).code()
}

func (w *stateWriter) outcomeOf(e *model.Expr) jen.Code {
	if e.Kind == model.Use {
		return w.field(e.Var)
	}
	return jen.Id(w.outcomes[e.Text])
}

// storeOutputs puts the outputs that are not zero in the result, which stays empty if one cannot be converted.
func (w *stateWriter) storeOutputs(finish *model.Finish) {
	var statements []jen.Code
	set := func(name string, value jen.Code) {
		statements = append(statements, self("result").Dot(name).Op("=").Add(value))
	}
	for i, out := range w.m.Outputs {
		name, bound := w.optionalFields(i)
		if !out.Optional {
			name = w.outputs[i]
		}
		if finish.Values[i].Kind != model.Zero {
			set(name, w.lend(w.valueAs(finish.Values[i], out.Type)))
		}
		if out.Optional && finish.Bound[i].Kind != model.Zero {
			set(bound, w.value(finish.Bound[i]).code())
		}
	}
	for _, statement := range statements {
		w.add(statement)
	}
}
