package codegen

import (
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// layout names the fields and methods of a machine's struct.
type layout struct {
	members *namespace
	fields  []jen.Code
	methods map[*model.State]string
	slots   map[*model.Var]string
	stacks  map[*model.Stack]string
	saved   map[*model.Var]string // the field of a frame that keeps a slot
	entered map[int]string        // by lane, the field that holds when a state with a timeout was entered
	buffers map[bufferKey]string
	// shrinking holds, for each slot that select shortens in place, the field that knows whether it may.
	shrinking map[*model.Var]string
	flushes   map[*model.State]bool
	timed     map[*model.State]bool
	refusable map[*model.Constraint]bool
}

type bufferKey struct {
	pos      diag.Pos
	typeName string
}

func (r *roleWriter) planLayout() {
	r.layout = layout{
		members: newNamespace("h", "state", "lanes", "result", "notify"),
		methods: map[*model.State]string{}, slots: map[*model.Var]string{}, stacks: map[*model.Stack]string{},
		saved: map[*model.Var]string{}, entered: map[int]string{}, buffers: map[bufferKey]string{},
		flushes: statesThatFlush(r.m), timed: map[*model.State]bool{}, refusable: map[*model.Constraint]bool{},
	}
	for _, method := range r.m.Methods {
		r.refusable[method.Constraint] = method.MayRefuse
	}
	for _, s := range r.m.States {
		r.methods[s] = r.members.claim(unexported(exported(s.Name)), "State")
	}
	for _, slot := range r.m.Slots {
		if slot == r.m.Outcome {
			r.slots[slot] = r.addField("outcome", jen.Id(r.outcome))
		} else {
			r.slots[slot] = r.addField(unexported(exported(slot.Owner+"_"+slot.Name)), r.typ(slot.Type))
		}
	}
	r.planShrinking()
	for _, stack := range r.m.Stacks {
		r.stacks[stack] = r.addField(unexported(exported(stack.Name))+"Stack", jen.Index().Id(r.frames[stack]))
	}
	for s, b := range r.m.Branches() {
		if model.HasOp(b.Ops(), model.OfKind(model.Timeout)) {
			r.timed[s] = true
			if r.entered[s.Lane] == "" {
				r.entered[s.Lane] = r.addField("entered", jen.Qual("time", "Time").Comment("when the current choice was entered"))
			}
		}
	}
}

func (r *roleWriter) addField(name string, typ jen.Code) string {
	name = r.members.claim(name, "")
	r.fields = append(r.fields, jen.Id(name).Add(typ))
	return name
}

// buffer returns the scratch space of the place in the spec that extends a list.
func (r *roleWriter) buffer(pos diag.Pos, list *model.Expr, elem *model.Type) *jen.Statement {
	key := bufferKey{pos, elem.String()}
	if r.buffers[key] == "" {
		name := "list"
		if list.Var != nil {
			name = unexported(exported(list.Var.Name))
		}
		r.buffers[key] = r.addField(name+"Room", lcc("Lists").Types(r.typ(elem)))
	}
	return self(r.buffers[key])
}

// statesThatFlush finds the states that ask the handler and that a send can lead to with no
// yield in between. They yield first, so that a handler that blocks never holds a message back.
func statesThatFlush(m *model.Machine) map[*model.State]bool {
	flushes, reached := map[*model.State]bool{}, map[*model.State]bool{}
	var reach func(*model.State)
	reach = func(s *model.State) {
		if reached[s] {
			return
		}
		reached[s] = true
		flushes[s] = len(s.Moves) > 0 || slices.ContainsFunc(s.Tries, func(b *model.Branch) bool {
			// The runtime shows no mail while a message is unsent, so a receive needs no care.
			return model.HasOp(b.Guard, model.OfKind(model.Ask)) || b.Receive == nil && model.HasOp(b.Body, model.OfKind(model.Ask))
		})
		for _, b := range s.Tries {
			if !flushes[s] && b.Receive == nil {
				for _, target := range b.Exit.Targets() {
					reach(target)
				}
			}
		}
	}
	for s, b := range m.Branches() {
		if s.Lane > 0 { // any other lane may just have sent
			reach(s)
		}
		if s.Lane > 0 || model.HasOp(b.Body, model.OfKind(model.Send)) {
			for _, target := range b.Exit.Targets() {
				reach(target)
			}
		}
	}
	return flushes
}

func (r *roleWriter) declareMachine() {
	m := r.m
	var frames []jen.Code
	for _, stack := range m.Stacks {
		frames = append(frames, r.frameType(stack))
	}
	states := mapSlice(m.States, r.stateMethod) // first, since they add the fields that they need

	fields := []jen.Code{r.coreType(), jen.Id("h").Id(r.handler), jen.Id("state").Id(r.state)}
	if m.Lanes > 1 {
		fields = append(fields, jen.Id("lanes").Index(jen.Lit(m.Lanes)).Id(r.state).Comment("the state of the role, then of each side of a par"))
	}
	fields = append(fields, jen.Id("result").Id(r.result))
	if len(r.fields) > 0 {
		fields = append(append(fields, jen.Line()), r.fields...)
	}
	r.declare(prose("%s is the state machine that every driver runs.", r.impl).above().Type().Id(r.impl).Struct(fields...))
	for _, frame := range frames {
		r.declare(frame)
	}
	r.declareBuilder()
	r.declareAdvance()
	r.declare(r.method("StateName").String().Values(jen.Return(self("state").Dot("String").Call())))
	r.declare(r.method("Result").Id(r.result).Values(jen.Return(self("result"))))
	r.declareVisit()
	r.declare(r.method("End", ctxParam(), jen.Err().Error()).BlockFunc(func(g *jen.Group) {
		if slices.ContainsFunc(m.States, func(s *model.State) bool { return s.Idle }) {
			g.If(jen.Err().Op("==").Nil().Op("&&").Add(self("state")).Op("!=").Id(r.ended)).Block(
				self("result").Dot("Outcome").Op("=").Id(r.outcomes[model.OutcomeIdle]),
			)
		}
		g.Add(self("h")).Dot(r.onEnd).Call(jen.Id("ctx"), self("result"), jen.Err())
	}))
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
	ns, keys := newNamespace("Call"), newNamespace()
	var fields []jen.Code
	if len(stack.Frames) > 1 {
		fields = append(fields, jen.Id("Call").String().Tag(stored("@call")))
	}
	for _, frame := range stack.Frames {
		for _, slot := range frame.Saved {
			if r.saved[slot] == "" {
				// Without the prefix a frame could have just the fields of a message, which linters would have converted.
				r.saved[slot] = ns.claim("Saved"+exported(slot.Name), "Value")
				fields = append(fields, jen.Id(r.saved[slot]).Add(r.typ(slot.Type)).Tag(stored(keys.number(specName(slot.Name)))))
			}
		}
	}
	return prose("%s is what a recursive call of %s needs when it returns.", r.frames[stack], stack.Name).above().
		Type().Id(r.frames[stack]).Struct(fields...)
}

func (r *roleWriter) declareBuilder() {
	params, names := r.inputs()
	body := []jen.Code{
		jen.Id("m").Op(":=").Add(lcc("Blank")).Types(jen.Id(r.impl)).Call(jen.Id("core")),
		jen.List(self("Core"), self("h")).Op("=").List(jen.Id("core"), jen.Id("h")),
	}
	for i, input := range r.m.Inputs {
		body = append(body, self(r.slots[input]).Op("=").Id(names[i]))
	}
	if r.m.Outcome != nil && r.m.States[0].IsLive(r.m.Outcome) {
		body = append(body, self(r.slots[r.m.Outcome]).Op("=").Id(r.outcomes[model.OutcomeDone]))
	}
	params = append([]jen.Code{jen.Id("core").Add(r.coreType()), jen.Id("h").Id(r.handler)}, params...)
	r.declare(jen.Func().Id(r.build).Params(params...).Op("*").Id(r.impl).Block(append(body, jen.Return(jen.Id("m")))...))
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
			return self("h").Dot(r.hookMethods[m]).Call(handlerContext(), jen.Id("from"), jen.Id("msg"))
		}),
		jen.Return(jen.Nil()),
	))
}

func handlerContext() jen.Code { return self("Ctx").Call() }

func number(n int64) *jen.Statement { return jen.Op(strconv.FormatInt(n, 10)) }
