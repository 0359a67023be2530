package codegen

import (
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

func (r *roleWriter) declareMachine() {
	m := r.m
	var frames []jen.Code
	for _, stack := range m.Stacks {
		frames = append(frames, r.frameType(stack))
	}
	states := mapSlice(m.States, r.stateMethod) // first, since they show which helpers are needed

	fields := []jen.Code{coreType()}
	if receives(m) {
		fields = append(fields, jen.Id("mail").Op("*").Add(runtime("Mailbox")).Types(jen.Id(r.mailOf[m.Role].name)))
	}
	fields = append(fields, jen.Id("h").Id(r.handler), jen.Id("state").Id(r.state))
	if m.Lanes > 1 {
		fields = append(fields, jen.Id("lanes").Index(jen.Lit(m.Lanes)).Id(r.state).Comment("the state of the role, then of each side of a par"))
	}
	fields = append(fields, jen.Id("result").Id(r.result))
	if len(r.variables) > 0 {
		fields = append(append(fields, jen.Line()), r.variables...)
	}
	r.declare(prose("%s is the state machine that every driver runs. Each call of the handler h stands between "+
		"BeginCall and EndCall, so that other machines can run meanwhile.", r.impl).above().Type().Id(r.impl).Struct(fields...))
	for _, frame := range frames {
		r.declare(frame)
	}
	r.declareBuilder()
	r.declareReset()
	r.declareAdvance()
	running := self("state")
	if m.Lanes > 1 {
		running = self("lanes").Index(self("Lane").Call())
	}
	r.declare(prose("StateName names the current state.").above().Add(r.method("StateName")).String().Values(jen.Return(running.Dot("String").Call())))
	r.declare(prose("Result returns the result of a machine that has ended.").above().Add(r.method("Result")).Id(r.result).Values(jen.Return(self("result"))))
	r.declareVisit()
	r.declare(prose("End tells the handler how the machine has ended.").above().Add(r.method("End", jen.Err().Error())).BlockFunc(func(g *jen.Group) {
		if slices.ContainsFunc(m.States, func(s *model.State) bool { return s.Idle != model.NeverIdle }) {
			g.If(jen.Err().Op("==").Nil().Op("&&").Add(self("state")).Op("!=").Id(r.ended)).Block(
				self("result").Dot("Outcome").Op("=").Id(r.outcomes[model.OutcomeIdle]),
			)
		}
		g.Add(self("h")).Dot(r.onEnd).Call(beginCall(), self("result"), jen.Err())
		g.Add(endCall(jen.Nil()))
	}))
	r.declareExits()
	for _, state := range states {
		r.declare(state)
	}
	for _, b := range m.Branches() {
		if b.Receive != nil && b.Receive.Message == nil {
			r.declareNotify()
			break
		}
	}
}

func (r *roleWriter) method(name string, params ...jen.Code) *jen.Statement {
	return jen.Func().Params(jen.Id("m").Op("*").Id(r.impl)).Id(name).Params(params...)
}

func (r *roleWriter) frameType(stack *model.Stack) jen.Code {
	ns, keys := newNamespace("Call"), frameKeys(stack)
	var fields []jen.Code
	if len(stack.Frames) > 1 {
		fields = append(fields, jen.Id("Call").String().Tag(stored("@call")))
	}
	for _, frame := range stack.Frames {
		for _, slot := range frame.Saved {
			if r.saved[slot] == "" {
				// Without the prefix a frame could have just the fields of a message, which linters would have converted.
				r.saved[slot] = ns.claim("Saved"+exported(slot.Name), "Value")
				fields = append(fields, jen.Id(r.saved[slot]).Add(r.typ(slot.Type)).Tag(stored(keys[slot])))
			}
		}
	}
	return prose("%s is what a recursive call of %s needs when it returns.", r.frames[stack], stack.Name).above().
		Type().Id(r.frames[stack]).Struct(fields...)
}

func (r *roleWriter) declareBuilder() {
	params, names := r.inputs()
	body := []jen.Code{
		jen.Id("m").Op(":=").Add(runtime("Reuse")).Types(jen.Id(r.impl)).Call(jen.Id("core")),
		self("Core").Op("=").Id("core"),
	}
	if receives(r.m) {
		body = append(body, self("mail").Op("=").Add(runtime("MailboxOf")).Types(jen.Id(r.mailOf[r.m.Role].name)).Call(jen.Id("core")))
	}
	body = append(body, self("h").Op("=").Id("h"), jen.If(jen.Id("core").Dot("Intercept").Call(jen.Id("h"))).Block(
		self("h").Op("=").Id(r.calls).Values(jen.Id("core"), jen.Id("h")),
	))
	for i, input := range r.m.Inputs {
		field, value := r.m.Layout.FieldOf[input], jen.Id(names[i])
		if r.m.Layout.Owned[field] {
			value = runtime("Replace").Call(r.field(field), value)
		}
		body = append(body, r.field(field).Op("=").Add(value))
	}
	if r.m.Outcome != nil && r.m.States[0].IsLive(r.m.Outcome) {
		body = append(body, r.field(r.m.Outcome).Op("=").Id(r.outcomes[model.OutcomeDone]))
	}
	params = append([]jen.Code{jen.Id("core").Add(coreType()), jen.Id("h").Id(r.handler)}, params...)
	r.declare(jen.Func().Id(r.build).Params(params...).Op("*").Id(r.impl).Block(append(body, jen.Return(jen.Id("m")))...))
}

func (r *roleWriter) declareReset() {
	var kept []jen.Code
	for _, field := range r.m.Layout.Fields {
		if r.m.Layout.Owned[field] {
			kept = append(kept, keyed(r.fields[field], runtime("Emptied").Call(r.field(field))))
		}
	}
	doc := prose("Reset makes the machine ready for another conversation.")
	if kept != nil {
		doc = prose("Reset makes the machine ready for another conversation. Its lists keep their memory.")
	}
	r.declare(doc.above().Add(r.method("Reset")).Block(jen.Op("*").Id("m").Op("=").Id(r.impl).Add(rows(kept))))
}

func (r *roleWriter) declareAdvance() {
	lane := self("lanes").Index(jen.Id("lane"))
	r.declare(prose("Advance runs states until the machine waits, yields or ends.").above().Add(r.method("Advance")).Error().Block(
		jen.For(self("Ready").Call()).BlockFunc(func(g *jen.Group) {
			if r.m.Lanes > 1 {
				g.Id("lane").Op(":=").Add(self("Lane")).Call()
				g.Add(self("state")).Op("=").Add(lane)
			}
			g.Var().Err().Error()
			g.Switch(self("state")).Block(mapSlice(r.m.States, func(s *model.State) jen.Code {
				return jen.Case(jen.Id(r.states[s])).Block(jen.Err().Op("=").Add(self(r.methods[s])).Call())
			})...)
			g.Add(returnOnError())
			if r.m.Lanes > 1 {
				g.Add(lane).Op("=").Add(self("state"))
			}
		}),
		jen.Return(jen.Nil()),
	))
}

func (r *roleWriter) declareNotify() {
	r.declare(prose("notify calls the hook of a message that was received as a variable.").above().
		Add(r.method("notify", jen.Id("from").Add(lcc("ID")), jen.Id("msg").Add(lcc("Message")))).Error().Block(
		r.messageSwitch(len(r.m.Receives) > 0, func(m *model.Message) jen.Code {
			return r.hookCall(m, jen.Id("from"), jen.Id("msg"))
		}),
		jen.Return(jen.Nil()),
	))
}

// Each call of a handler stands between these two, so that the driver can let other machines run meanwhile.
func beginCall() jen.Code           { return self("BeginCall").Call() }
func endCall(err jen.Code) jen.Code { return self("EndCall").Call(err) }

func (r *roleWriter) hookCall(m *model.Message, from, msg jen.Code) jen.Code {
	return endCall(self("h").Dot(r.hookMethods[m]).Call(beginCall(), from, msg))
}

func number(n int64) *jen.Statement { return jen.Op(strconv.FormatInt(n, 10)) }
