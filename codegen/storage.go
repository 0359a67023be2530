package codegen

import (
	"cmp"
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

func visitCall(key string, field jen.Code) jen.Code {
	return jen.Id("visit").Call(jen.Lit(key), jen.Op("&").Add(field))
}

func (p *Package) visitFunc() jen.Code {
	var cases []jen.Code
	for _, m := range p.Messages {
		var visits []jen.Code
		for i, key := range fieldKeys(m) {
			visits = append(visits, visitCall(key, p.body(m, jen.Id("body")).Dot(p.names.messages[m].fields[i])))
		}
		if visits != nil {
			cases = append(cases, jen.Case(p.kind(m)).Block(visits...))
		}
	}
	var body []jen.Code
	if cases != nil {
		body = append(body, jen.Switch(jen.Id("kind")).Block(cases...))
	}
	return jen.Func().Id(p.names.visit).
		Params(jen.Id("kind").Add(lcc("Kind")), jen.Id("body").Op("*").Id(p.names.payload), jen.Id("visit").Add(lcc("Visitor"))).Block(body...)
}

// declareVisit writes the method through which a durable node stores and restores a machine.
// A key of the machine's own starts with @, which no variable does.
func (r *roleWriter) declareVisit() {
	m, ns := r.m, newNamespace()
	r.declare(r.method("Visit", jen.Id("visit").Add(lcc("Visitor"))).BlockFunc(func(g *jen.Group) {
		g.Add(visitCall("@state", self("state")))
		if m.Lanes > 1 {
			g.Add(visitCall("@lanes", self("lanes")))
		}
		for _, slot := range m.Slots {
			key := "@outcome"
			if slot != m.Outcome {
				key = ns.number(strings.TrimPrefix(slot.Owner+"."+specName(slot.Name), "."))
			}
			g.Add(visitCall(key, self(r.slots[slot])))
		}
		for _, stack := range m.Stacks {
			g.Add(visitCall(ns.number("@stack."+stack.Name), self(r.stacks[stack])))
		}
		for lane := range m.Lanes {
			if field := r.entered[lane]; field != "" {
				g.Add(visitCall("@entered."+strconv.Itoa(lane), self(field)))
			}
		}
		g.Add(visitCall("@result", self("result").Dot("Outcome")))
		for i, out := range m.Outputs {
			value, bound := r.optionalFields(i)
			if out.Optional {
				g.Add(visitCall("@bound."+out.Name, self("result").Dot(bound)))
			} else {
				value = r.outputs[i]
			}
			g.Add(visitCall("@result."+out.Name, self("result").Dot(value)))
		}
	}))
}

func (r *roleWriter) declareStateText() {
	r.declare(prose("MarshalText returns the name of the state.").above().
		Func().Params(jen.Id("s").Id(r.state)).Id("MarshalText").Params().Params(jen.Index().Byte(), jen.Error()).
		Values(jen.Return(jen.Index().Byte().Call(jen.Id("s").Dot("String").Call()), jen.Nil())))
	r.declare(prose("UnmarshalText sets s to the state of the given name.").above().
		Func().Params(jen.Id("s").Op("*").Id(r.state)).Id("UnmarshalText").Params(jen.Id("name").Index().Byte()).Error().Block(
		jen.Return(lcc("SetState").Call(jen.Id("s"), jen.Id(r.stateNames).Index(jen.Empty(), jen.Empty()), jen.Id("name"))),
	))
}
