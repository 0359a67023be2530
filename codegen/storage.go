package codegen

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// The names in this file are part of the stored format. They come from the
// spec, never from Go names, so that a rename or a later lccgen changes none.

func stored(key string) map[string]string { return map[string]string{"json": key + ",omitzero"} }

// specName returns a variable's name with only what a JSON key in a Go tag can hold.
func specName(name string) string {
	name, _, _ = strings.Cut(name, "#")
	return strings.Join(identifiers(name), "_")
}

func fieldKeys(m *model.Message) []string {
	ns := newNamespace()
	keys := make([]string, len(m.Fields))
	for i, field := range m.Fields {
		keys[i] = ns.number(cmp.Or(specName(field.Name), "Arg"+strconv.Itoa(i+1)))
	}
	return keys
}

func enteredKey(lane int) string         { return "@entered." + strconv.Itoa(lane) }
func resultKey(out *model.Output) string { return "@result." + out.Name }
func boundKey(out *model.Output) string  { return "@bound." + out.Name }

func stackKeys(m *model.Machine) map[*model.Stack]string {
	keys, ns := map[*model.Stack]string{}, newNamespace()
	for _, stack := range m.Stacks {
		keys[stack] = ns.number("@stack." + stack.Name)
	}
	return keys
}

// frameKeys gives a key to each slot that some frame of a stack keeps.
func frameKeys(stack *model.Stack) map[*model.Var]string {
	keys, ns := map[*model.Var]string{}, newNamespace()
	for _, frame := range stack.Frames {
		for _, slot := range frame.Saved {
			if _, has := keys[slot]; !has {
				keys[slot] = ns.number(specName(slot.Name))
			}
		}
	}
	return keys
}

func visitCall(key string, field jen.Code) jen.Code {
	return jen.Id("visit").Call(jen.Lit(key), jen.Op("&").Add(field))
}

// declareVisit writes the method through which a durable node stores and restores a machine.
// A key of the machine's own starts with @, which no variable does.
func (r *roleWriter) declareVisit() {
	m, stacks := r.m, stackKeys(r.m)
	doc := prose("Visit shows visit all that the machine keeps between steps.")
	if len(m.Layout.LiveIn) > 0 {
		doc = prose("Visit shows visit all that the machine keeps between steps. " +
			"A field that holds several variables of the spec goes by the names of those that the state needs.")
	}
	r.declare(doc.above().Add(r.method("Visit", jen.Id("visit").Add(runtime("Visitor")))).BlockFunc(func(g *jen.Group) {
		if len(m.Layout.Peers) > 0 {
			g.Id("visit").Op("=").Add(self("ByID")).Call(jen.Id("visit"))
		}
		g.Add(visitCall("@state", self("state")))
		if m.Lanes > 1 {
			g.Add(visitCall("@lanes", self("lanes")))
		}
		own, shared := r.visitSlots()
		for _, code := range own {
			g.Add(code)
		}
		for _, stack := range m.Stacks {
			g.Add(visitCall(stacks[stack], self(r.stacks[stack])))
		}
		for lane := range m.Lanes {
			if field := r.entered[lane]; field != "" {
				g.Add(visitCall(enteredKey(lane), self(field)))
			}
		}
		g.Add(visitCall("@result", self("result").Dot("Outcome")))
		for i, out := range m.Outputs {
			value, bound := r.optionalFields(i)
			if out.Optional {
				g.Add(visitCall(boundKey(out), self("result").Dot(bound)))
			} else {
				value = r.outputs[i]
			}
			g.Add(visitCall(resultKey(out), self("result").Dot(value)))
		}
		for _, code := range shared {
			g.Add(code)
		}
	}))
}

// slotKeys gives each slot its own key, so that what is stored does not depend on the layout.
func slotKeys(m *model.Machine) map[*model.Var]string {
	keys, ns := map[*model.Var]string{m.Outcome: "@outcome"}, newNamespace()
	for _, slot := range m.Slots {
		if slot != m.Outcome {
			keys[slot] = ns.number(strings.TrimPrefix(slot.Owner+"."+specName(slot.Name), "."))
		}
	}
	return keys
}

// visitSlots returns the statements for the slots with a field of their own, and for those that share one.
func (r *roleWriter) visitSlots() (own, shared []jen.Code) {
	type sharer struct {
		key   string
		field *model.Var
		live  []model.Range
	}
	var sharers []sharer
	keys := slotKeys(r.m)
	for _, slot := range r.m.Slots {
		key, field := keys[slot], r.m.Layout.FieldOf[slot]
		if live, shares := r.m.Layout.LiveIn[slot]; shares {
			sharers = append(sharers, sharer{key, field, live})
		} else if field != nil {
			own = append(own, visitCall(key, r.field(field)))
		}
	}
	slices.SortStableFunc(sharers, func(a, b sharer) int {
		return slices.CompareFunc(a.live, b.live, func(x, y model.Range) int { return cmp.Or(x.First-y.First, x.Last-y.Last) })
	})
	for i, slot := range sharers {
		if i == 0 {
			shared = append(shared, jen.Line().Id("live").Op(":=").Add(r.isIn(slot.live)))
		} else if !slices.Equal(slot.live, sharers[i-1].live) {
			shared = append(shared, jen.Line().Id("live").Op("=").Add(r.isIn(slot.live)))
		}
		shared = append(shared, jen.Id("visit").Dot("When").Call(jen.Id("live"), jen.Lit(slot.key), jen.Op("&").Add(r.field(slot.field))))
	}
	return own, shared
}

// isIn returns the condition that the machine is in one of the given states.
func (r *roleWriter) isIn(ranges []model.Range) jen.Code {
	state := func(i int) jen.Code { return jen.Id(r.states[r.m.States[i]]) }
	var tests []jen.Code
	for _, in := range ranges {
		if in.Last-in.First > 1 && in.First == 0 {
			tests = append(tests, self("state").Op("<=").Add(state(in.Last)))
		} else if in.Last-in.First > 1 {
			between := self("state").Op(">=").Add(state(in.First)).Op("&&").Add(self("state")).Op("<=").Add(state(in.Last))
			if len(ranges) > 1 {
				between = jen.Parens(between)
			}
			tests = append(tests, between)
		} else {
			for i := in.First; i <= in.Last; i++ {
				tests = append(tests, self("state").Op("==").Add(state(i)))
			}
		}
	}
	if len(tests) == 0 {
		return jen.False()
	}
	if len(tests) > 2 || len(ranges) > 1 && slices.ContainsFunc(ranges, func(in model.Range) bool { return in.Last-in.First > 1 }) {
		for i := 1; i < len(tests); i++ {
			tests[i] = jen.Line().Add(tests[i])
		}
	}
	return joined("||", tests)
}

func (r *roleWriter) declareStateText() {
	r.declare(prose("MarshalText returns the name of the state.").above().
		Func().Params(jen.Id("s").Id(r.state)).Id("MarshalText").Params().Params(jen.Index().Byte(), jen.Error()).
		Values(jen.Return(jen.Index().Byte().Call(jen.Id("s").Dot("String").Call()), jen.Nil())))
	r.declare(prose("UnmarshalText sets s to the state of the given name.").above().
		Func().Params(jen.Id("s").Op("*").Id(r.state)).Id("UnmarshalText").Params(jen.Id("name").Index().Byte()).Error().Block(
		jen.Return(runtime("SetState").Call(jen.Id("s"), jen.Id(r.stateNames).Index(jen.Empty(), jen.Empty()), jen.Id("name"))),
	))
}
