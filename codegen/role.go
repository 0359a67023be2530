package codegen

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// A roleWriter writes the code of one entry role.
type roleWriter struct {
	*Package
	*roleNames
	m *model.Machine
	f *jen.File
	layout
}

func newRoleWriter(p *Package, m *model.Machine) *roleWriter {
	r := &roleWriter{Package: p, roleNames: p.names.roles[m.Role], m: m}
	r.planLayout()
	return r
}

// write adds to one file what a user of the role needs, and to the other its state machine.
func (r *roleWriter) write(api, machine *jen.File) {
	r.f = api
	r.declareHandler()
	r.declareHooks()
	for _, s := range r.m.States {
		if len(s.Moves) > 0 {
			r.declareDecision(s)
		}
	}
	r.declareResult()
	r.declareDrivers()
	r.declareManual()
	r.f = machine
	r.declareStates()
	r.declareMachine()
}

func (r *roleWriter) declare(code jen.Code) { declare(r.f, code) }

func (r *roleWriter) declareResult() {
	m := r.m
	fields := []jen.Code{jen.Id("Outcome").Id(r.outcome)}
	var accessors []jen.Code
	for i, out := range m.Outputs {
		name, typ := r.outputs[i], r.typ(out.Type)
		if !out.Optional {
			fields = append(fields, jen.Id(name).Add(typ))
			continue
		}
		value, bound := r.optionalFields(i)
		fields = append(fields, jen.Id(value).Add(typ), jen.Id(bound).Bool())
		accessors = append(accessors, prose("%s returns the output %s, and whether this ending bound it.", name, out.Name).above().
			Func().Params(jen.Id("r").Id(r.result)).Id(name).Params().Params(typ, jen.Bool()).
			Values(jen.Return(jen.Id("r").Dot(value), jen.Id("r").Dot(bound))))
	}
	r.declare(prose("%s says how an agent in the role %s ended.", r.result, m.Role.Name).above().Type().Id(r.result).Struct(fields...))
	for _, accessor := range accessors {
		r.declare(accessor)
	}
	r.declare(prose("%s is a way to end, named after the last choice that was made. It is empty if the agent failed.", r.outcome).above().
		Type().Id(r.outcome).String())
	if len(m.Outcomes) == 0 {
		return
	}
	r.declare(prose("The ways in which the role %s can end.", m.Role.Name).above().Const().DefsFunc(func(g *jen.Group) {
		for _, outcome := range m.Outcomes {
			constant := g.Id(r.outcomes[outcome]).Id(r.outcome).Op("=").Lit(outcome)
			if outcome == model.OutcomeIdle {
				constant.Comment("the conversation ended while it waited to be asked")
			}
		}
	}))
}

// optionalFields returns the unexported fields of the result that hold an optional output and whether it is bound.
func (r *roleWriter) optionalFields(i int) (value, bound string) {
	return "out" + r.outputs[i], "has" + r.outputs[i]
}

// inputs returns the role's inputs as parameters and as their names.
func (r *roleWriter) inputs() (params []jen.Code, names []string) {
	names = r.names.params(mapSlice(r.m.Inputs, func(v *model.Var) string { return r.names.word(v.Name) }), driverLocals...)
	for i, input := range r.m.Inputs {
		params = append(params, jen.Id(names[i]).Add(r.typ(input.Type)))
	}
	return params, names
}

func (r *roleWriter) coreType() *jen.Statement {
	return jen.Op("*").Add(lcc("Core")).Types(jen.Id(r.names.payload))
}

func (r *roleWriter) machineType() *jen.Statement { return lcc("Machine").Types(jen.Id(r.result)) }

// signature returns the parameters of a function that plays the role: first, the role's inputs, and the options.
func (r *roleWriter) signature(first ...jen.Code) []jen.Code {
	inputs, _ := r.inputs()
	return slices.Concat(first, inputs, []jen.Code{jen.Id("opts").Op("...").Add(lcc("Option"))})
}

// builder returns the call that makes the machine.
func (r *roleWriter) builder() *jen.Statement {
	_, names := r.inputs()
	return jen.Id(r.build).Call(ids(append([]string{"core", "h"}, names...))...)
}

// buildFunc returns the function by which the runtime gets a machine.
func (r *roleWriter) buildFunc(body ...jen.Code) jen.Code {
	return jen.Func().Params(jen.Id("core").Add(r.coreType())).Add(r.machineType()).Block(body...)
}

func (r *roleWriter) declareDrivers() {
	role, protocol := r.m.Role, jen.Id(r.names.protocol)
	ctx, node, id := ctxParam(), jen.Id("node").Op("*").Add(lcc("Node")), jen.Id("id").Add(lcc("ID"))
	handler, cast := jen.Id("h").Id(r.handler), jen.Id("cast").Id(r.names.cast)
	call := func(driver string, args ...jen.Code) *jen.Statement {
		return jen.Return(lcc(driver).Call(slices.Concat(ids([]string{"ctx", "node"}), []jen.Code{protocol, r.role(role), jen.Id("id")}, args, ids([]string{"opts"}))...))
	}
	begin := func(doc comment, name, driver string, result jen.Code) {
		r.declare(doc.above().Func().Id(name).Params(r.signature(ctx, node, id, handler, cast)...).Params(result, jen.Error()).Block(
			call(driver, jen.Id("cast").Dot("parts").Call(), r.buildFunc(jen.Return(r.builder()))),
		))
	}
	begin(prose("%s begins a conversation with id in the role %s, and waits until that agent has ended. The rest of the cast must be served.", r.run, role.Name),
		r.run, "Run", jen.Id(r.result))
	begin(prose("%s is like [%s], but does not wait.", r.start, r.run),
		r.start, "Start", jen.Op("*").Add(lcc("Handle")).Types(jen.Id(r.result)))

	serve := func(doc comment, name string, handler jen.Code, before ...jen.Code) {
		build := jen.Func().Params(ctxParam(), jen.Id("core").Add(r.coreType())).Params(r.machineType(), jen.Error()).
			Block(append(before, jen.Return(r.builder(), jen.Nil()))...)
		r.declare(doc.above().Func().Id(name).Params(r.signature(ctx, node, id, handler)...).Params(jen.Op("*").Add(lcc("Service")), jen.Error()).Block(
			call("Serve", build),
		))
	}
	serve(prose("%s makes id play the role %s in every conversation that casts it so, until ctx ends or the service is stopped. "+
		"All those conversations share h, and may call it at the same time.", r.serve, role.Name), r.serve, handler)
	serve(prose("%s is like [%s], but makes a handler for each conversation.", r.serveFunc, r.serve), r.serveFunc,
		jen.Id("newHandler").Func().Params(jen.Qual("context", "Context")).Params(jen.Id(r.handler), jen.Error()),
		jen.List(jen.Id("h"), jen.Err()).Op(":=").Id("newHandler").Call(jen.Id("ctx")),
		jen.If(jen.Err().Op("!=").Nil()).Block(jen.Return(jen.Nil(), jen.Err())))
}

// declareManual writes the type through which a machine is driven by hand.
func (r *roleWriter) declareManual() {
	role := r.m.Role
	r.declare(prose("%s is one agent in the role %s, driven by hand: give it messages and the time, "+
		"and collect what it sends. It has no goroutine, lock, clock or I/O of its own.", r.machine, role.Name).above().
		Type().Id(r.machine).Struct(
		jen.Op("*").Add(lcc("Manual")).Types(jen.Id(r.result)),
		jen.Id("machine").Op("*").Id(r.impl),
	))
	r.declare(prose("%s returns a machine that has not yet taken a step.", r.newMachine).above().
		Func().Id(r.newMachine).Params(r.signature(jen.Id("id").Add(lcc("ID")), jen.Id("h").Id(r.handler), jen.Id("cast").Id(r.names.cast))...).
		Op("*").Id(r.machine).Block(
		jen.Id("m").Op(":=").New(jen.Id(r.machine)),
		self("Manual").Op("=").Add(lcc("NewManual")).Call(jen.Id(r.names.protocol), r.role(role), jen.Id("id"), jen.Id("cast").Dot("parts").Call(),
			r.buildFunc(self("machine").Op("=").Add(r.builder()), jen.Return(self("machine"))), jen.Id("opts")),
		jen.Return(jen.Id("m")),
	))
	receiver := jen.Id("m").Op("*").Id(r.machine)
	r.declare(prose("State returns the state that the machine is in.").above().
		Func().Params(receiver).Id("State").Params().Id(r.state).Values(jen.Return(self("machine").Dot("state"))))
	if len(r.m.Receives) == 0 {
		return
	}
	r.declare(prose("%s is a message that the role %s receives: %s.", r.inbound, role.Name,
		list(mapSlice(r.m.Receives, func(m *model.Message) string { return "[" + r.names.messages[m].typ + "]" }), "or")).above().
		Type().Id(r.inbound).Interface(lcc("Message"), jen.Id(r.marker).Params()))
	r.declare(prose("Receive puts a message in the mailbox, for the next step to read.").above().
		Func().Params(receiver).Id("Receive").Params(jen.Id("from").Add(lcc("ID")), jen.Id("msg").Id(r.inbound)).Error().Block(
		r.messageSwitch(slices.ContainsFunc(r.m.Receives, func(m *model.Message) bool { return len(m.Fields) > 0 }), func(m *model.Message) jen.Code {
			return self("machine").Dot("Deliver").Call(jen.Id("from"), r.kind(m), r.payloadOf(m, jen.Id("msg")))
		}),
		jen.Return(lcc("ErrMessage")),
	))
}

// messageSwitch returns, for each type that msg may have, what result gives.
func (r *roleWriter) messageSwitch(usesMessage bool, result func(*model.Message) jen.Code) jen.Code {
	subject := jen.Id("msg").Assert(jen.Type())
	if usesMessage {
		subject = jen.Id("msg").Op(":=").Add(subject)
	}
	return jen.Switch(subject).Block(mapSlice(r.m.Receives, func(m *model.Message) jen.Code {
		return jen.Case(jen.Id(r.names.messages[m].typ)).Block(jen.Return(result(m)))
	})...)
}

func (r *roleWriter) declareStates() {
	var constants []*jen.Statement
	var texts []jen.Code
	for _, s := range r.m.States {
		constants = append(constants, jen.Id(r.states[s]))
		texts = append(texts, keyed(r.states[s], jen.Lit(s.Name)))
	}
	r.declare(prose("%s is a place in the role %s at which a machine can rest.", r.state, r.m.Role.Name).above().Type().Id(r.state).Int())
	r.declare(prose("The states of the role %s.", r.m.Role.Name).above().Add(enumeration(jen.Id(r.state), append(constants, jen.Id(r.ended)))))
	r.declare(jen.Var().Id(r.stateNames).Op("=").Index(jen.Op("...")).String().Add(rows(append(texts, keyed(r.ended, jen.Lit(model.StateEnded))))))
	r.declare(prose("String returns the name of the state.").above().Func().Params(jen.Id("s").Id(r.state)).Id("String").Params().String().Block(
		jen.If(jen.Id("s").Op("<").Lit(0).Op("||").Id("s").Op(">").Id(r.ended)).Block(
			jen.Return(jen.Lit(r.state+"(").Op("+").Qual("strconv", "Itoa").Call(jen.Int().Call(jen.Id("s"))).Op("+").Lit(")")),
		),
		jen.Return(jen.Id(r.stateNames).Index(jen.Id("s"))),
	))
	r.declareStateText()
}
