package codegen

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// A stateWriter writes the method of one state.
type stateWriter struct {
	*roleWriter
	state       *model.State
	branchNames []string

	block   *block
	locals  map[*model.Var]value
	pending map[string]bool // names that are chosen and about to be declared
	watched []watched
	known   map[claim]bool
	inPlace *model.Op // of the branch being written

	// otherwise is the statement by which to leave when a condition is false.
	// If it is nil, what follows is nested in the condition instead.
	otherwise jen.Code
	check     *check // the latest test that leaves by it
}

// A check is an if statement that leaves unless all its conditions hold.
type check struct {
	*item
	conds []cond
}

func (r *roleWriter) stateMethod(s *model.State) jen.Code {
	root := (*block)(nil).child()
	w := &stateWriter{roleWriter: r, state: s, branchNames: branchNames(s), block: root, locals: map[*model.Var]value{}, pending: map[string]bool{}, known: map[claim]bool{}}
	if entered := self(r.entered[s.Lane]); r.timed[s] && s == r.m.States[0] {
		w.add(jen.If(jen.Add(entered).Dot("IsZero").Call()).Block(jen.Add(entered).Op("=").Add(self("Now")).Call()))
	}
	if r.flushes[s] {
		w.add(jen.If(self("Flush").Call()).Block(jen.Return(jen.Nil())))
	}
	var receives []*receive
	for i, b := range s.Tries {
		switch {
		case root.returned:
		case b.Receive == nil:
			w.try(b, !s.GuardLeadsOn(i))
		case receives == nil:
			receives = w.receives()
		}
	}
	switch {
	case root.returned:
	case len(s.Moves) > 0:
		w.decide()
	case s.Waits:
		w.add(jen.Return(w.wait(receives)))
	default:
		w.add(jen.Return(unmet(w.noBranch())))
	}
	w.discardUnused()
	return describeState(r.methods[s], s).above().Add(r.method(r.methods[s])).Error().Block(root.render()...)
}

func describeState(name string, s *model.State) comment {
	branches := s.Branches()
	switch {
	case s.After:
		return prose("%s goes on once this has ended:", name).quote(s.Text)
	case len(branches) == 1:
		return prose("%s runs:", name).quote(s.Text)
	}
	return prose("%s takes one of these:", name).quote(mapSlice(branches, func(b *model.Branch) string { return b.Text })...)
}

// noBranch names each branch of a state in which none can be taken.
func (w *stateWriter) noBranch() string {
	return strings.Join(mapSlice(w.state.Tries[:min(len(w.state.Tries), 4)], func(b *model.Branch) string { return b.Text }), " or ")
}

func (w *stateWriter) add(code jen.Code) *item { return w.block.add(code) }

// enter makes b the current block, and returns the function that goes back.
func (w *stateWriter) enter(b *block) (leave func()) {
	outer := w.block
	w.block = b
	return func() { w.block = outer }
}

func unmet(text string) jen.Code { return self("Unmet").Call(jen.Lit(clip(text))) }

// require makes what follows depend on c.
func (w *stateWriter) require(c cond) {
	if w.known[c.claim] {
		return
	}
	if w.otherwise == nil {
		w.block = w.block.when(c)
		return
	}
	items := w.block.items
	if w.check == nil || len(items) == 0 || items[len(items)-1] != w.check.item || shareSubject(w.check.conds, c) {
		w.check = &check{item: w.add(nil)}
	}
	w.check.conds = append(w.check.conds, c)
	w.check.code = jen.If(allOf(w.check.conds).fails).Block(w.otherwise)
}

func (w *stateWriter) try(b *model.Branch, last bool) {
	leave := w.enter(w.block)
	if last && len(w.state.Tries) > 1 { // the fault may lie with any of the branches
		w.leaving(b.Guard, func(*model.Op) jen.Code { return jen.Return(unmet(w.noBranch())) })
	} else {
		w.ops(b.Guard, last)
	}
	w.finish(b)
	taken := w.block
	leave()
	w.learn(taken)
}

// finish writes the committed part of a branch.
func (w *stateWriter) finish(b *model.Branch) {
	w.block.opener, w.inPlace = nil, selectInPlace(b)
	w.ops(b.Body, true)
	w.otherwise, w.check = jen.Return(unmet(b.Text)), nil
	w.exit(b)
	w.otherwise = nil
	w.add(jen.Return(self("Took").Call(jen.Lit(w.state.Name), jen.Lit(w.branchNames[slices.Index(w.state.Branches(), b)]))))
	w.block.returned = true
}

// branchNames returns a name for each branch of a state. Repeats get a number.
func branchNames(s *model.State) []string {
	ns := newNamespace()
	return mapSlice(s.Branches(), func(b *model.Branch) string {
		if b.Name == "" && strings.HasPrefix(b.Text, "null") {
			return ns.number("null")
		}
		return ns.number(cmp.Or(b.Name, "next"))
	})
}

func (w *stateWriter) decide() {
	s, d := w.state, w.decisions[w.state]
	var known []jen.Code
	for i, k := range s.Known {
		known = append(known, keyed(d.fields[i], w.lend(w.value(k.Value))))
	}
	move, err := w.fixed("move"), w.fixed("err")
	w.define(self("h").Dot(d.method).Call(handlerContext(), jen.Id(d.typ).Add(literal(known))), move, err)
	err.used = true
	w.add(returnOnError())
	fields, _ := w.moveFields(s)
	cases := w.block.nest(func(cases []jen.Code) jen.Code { return jen.Switch(jen.Id("move").Dot("name")).Block(cases...) })
	move.used = true
	option := func(name string) *block {
		return cases.nest(func(body []jen.Code) jen.Code { return jen.Case(jen.Lit(name)).Block(body...) })
	}
	for _, b := range s.Moves {
		leave := w.enter(option(b.Name))
		for _, param := range b.Params {
			w.locals[param] = move.value().part(jen.Dot(fields[param]), param.Type, "."+fields[param])
		}
		w.finish(b)
		leave()
	}
	if s.Waits {
		leave := w.enter(option(waitMove))
		w.add(jen.Return(w.wait(nil)))
		leave()
	}
	w.add(jen.Return(lcc("ErrNoMove")))
}

// wait returns the call by which the state waits, naming those whose end would make that hopeless.
func (w *stateWriter) wait(receives []*receive) jen.Code {
	s := w.state
	if s.Idle && s.Lane == 0 {
		return self("AwaitIdle").Call()
	}
	if s.Idle {
		w.add(jen.If(jen.Op("!").Add(self("Joining")).Call()).Block(jen.Return(self("AwaitIdle").Call())))
	}
	if s.Retries() {
		return self("AwaitRetry").Call()
	}
	var sources []jen.Code
	seen := map[string]bool{}
	for _, r := range receives {
		if source, key := w.source(r); key == "" || !seen[key] {
			sources, seen[key] = append(sources, source), true
		}
	}
	return self("Await").Call(sources...)
}

// isSettledID reports whether e is an id that is known before any branch is tried.
func isSettledID(e *model.Expr) bool {
	return e.Type.Kind == model.IDType && (e.Kind == model.Use && e.Var.Slot || e.Kind == model.TextLit || e.Kind == model.Self)
}

func (w *stateWriter) exit(b *model.Branch) {
	exit := &b.Exit
	w.releaseLists(b)
	w.store(b)
	for _, target := range exit.Targets() {
		if w.timed[target] {
			w.add(self(w.entered[target.Lane]).Op("=").Add(self("Now")).Call())
		}
	}
	if exit.Next != nil && exit.Next != w.state {
		w.add(self("state").Op("=").Id(w.states[exit.Next]))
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
	if w.m.Lanes == 1 && expectsAnswer(b) {
		w.add(self("ExpectAnswer").Call())
	}
	if exit.Joins != nil {
		w.add(self("Join").Call())
	}
	if exit.Finish != nil {
		w.add(self("result").Op("=").Id(w.result).Add(literal(w.resultFields(exit.Finish))))
		w.add(self("state").Op("=").Id(w.ended))
		w.add(self("Finish").Call())
	}
}

func (w *stateWriter) store(b *model.Branch) {
	var slots, values []jen.Code
	for _, store := range b.Exit.Stores {
		slots = append(slots, self(w.slots[store.Slot]))
		switch {
		case store.Slot == w.m.Outcome:
			values = append(values, w.outcomeOf(store.Value))
		case store.Value.Kind == model.Zero:
			values = append(values, w.values.Zero(w.goType(store.Slot.Type)))
		default:
			v := w.valueAs(store.Value, store.Slot.Type)
			if v.text == "m."+w.slots[store.Slot] { // bound by = to the value that it has
				slots = slots[:len(slots)-1]
				continue
			}
			values = append(values, v.code())
		}
	}
	if len(slots) > 1 && readsWhatItStores(b) {
		w.add(jen.List(slots...).Op("=").List(values...))
		return
	}
	for i, slot := range slots {
		w.add(jen.Add(slot).Op("=").Add(values[i]))
	}
}

// readsWhatItStores reports whether a value that b stores may be a part of a slot that it stores.
func readsWhatItStores(b *model.Branch) bool {
	reads := false
	visit := func(e *model.Expr) {
		reads = reads || e.Kind == model.Use && slices.ContainsFunc(b.Exit.Stores, func(s model.Store) bool { return s.Slot == e.Var })
	}
	for _, store := range b.Exit.Stores {
		store.Value.Walk(visit)
	}
	model.WalkOps(b.Ops(), func(op *model.Op) {
		if op.Kind == model.Match {
			op.Args[0].Walk(visit)
		}
	})
	return reads
}

func (w *stateWriter) outcomeOf(e *model.Expr) jen.Code {
	if e.Kind == model.Use {
		return self(w.slots[e.Var])
	}
	return jen.Id(w.outcomes[e.Text])
}

func (w *stateWriter) resultFields(finish *model.Finish) []jen.Code {
	fields := []jen.Code{keyed("Outcome", w.outcomeOf(finish.Outcome))}
	for i, out := range w.m.Outputs {
		if finish.Values[i].Kind == model.Zero {
			continue
		}
		code := w.lend(w.valueAs(finish.Values[i], out.Type))
		if !out.Optional {
			fields = append(fields, keyed(w.outputs[i], code))
			continue
		}
		value, bound := w.optionalFields(i)
		fields = append(fields, keyed(value, code), keyed(bound, w.value(finish.Bound[i]).code()))
	}
	return fields
}
