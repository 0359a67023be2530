package codegen

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// A handlerMethod is one method of a role's handler.
type handlerMethod struct {
	doc             comment
	name            string
	params, results []jen.Code

	// These are for the method that passes a call on.
	args    []string   // the names of the parameters after ctx
	outputs []string   // the names of the results before the error
	named   []jen.Code // all results, with those names
	parts   []jen.Code // the values in the outputs
}

func (h handlerMethod) signature() *jen.Statement {
	s := jen.Id(h.name).Params(h.params...)
	if len(h.results) == 0 {
		return s
	}
	return s.Params(h.results...)
}

func (r *roleWriter) declareHandler() {
	doc := prose("%s does what the role %s leaves to the application. A method may block. "+
		"If it returns an error or panics, this agent fails and its peers are told that it has, unless the call is repeated: see [lcc.Retry].", r.handler, r.m.Role.Name).author(r.m.Role.Doc).
		prose("The role is:").quote(r.m.Role.Source...)
	r.declare(doc.above().Type().Id(r.handler).InterfaceFunc(func(g *jen.Group) {
		for i, method := range slices.Concat(r.requiredMethods(), r.hookList()) {
			if i > 0 {
				g.Line()
			}
			g.Add(method.doc.above()).Add(method.signature())
		}
	}))
}

// requiredMethods returns the constraints and decisions.
func (r *roleWriter) requiredMethods() []handlerMethod {
	methods := mapSlice(r.m.Methods, r.constraintMethod)
	for _, s := range r.m.States {
		if d := r.decisions[s]; d != nil {
			moves := mapSlice(d.moves, func(move string) string { return "s." + move })
			if s.Waits {
				moves = append(moves, "s."+d.wait, "s."+d.background)
			}
			job := "decides what to do next"
			if len(moves) == 1 {
				job = "supplies what a message needs"
			}
			methods = append(methods, handlerMethod{
				doc:     prose("%s %s. It returns the result of %s.", d.method, job, list(moves, "or")).author(s.Doc),
				name:    d.method,
				params:  []jen.Code{ctxParam(), jen.Id("s").Id(d.typ)},
				results: []jen.Code{jen.Id(d.move), jen.Error()},
				args:    []string{"s"},
				outputs: []string{"move"},
				named:   []jen.Code{jen.Id("move").Id(d.move), jen.Err().Error()},
				parts:   mapSlice(r.moveLayout(s).names, func(field string) jen.Code { return jen.Id("move").Dot(field) }),
			})
		}
	}
	return methods
}

func (r *roleWriter) constraintMethod(method *model.Method) handlerMethod {
	c := method.Constraint
	fields := slices.Concat(c.In, c.Out)
	var words []string
	for i, field := range fields {
		name := field.Name
		for _, use := range method.Uses {
			name = cmp.Or(name, use.ArgNames[i])
		}
		words = append(words, r.names.word(cmp.Or(name, "Arg"+strconv.Itoa(i+1))))
	}
	var declared []jen.Code
	names := r.names.params(words, "ctx", "ok", "err", callsReceiver)
	for i, name := range names {
		declared = append(declared, jen.Id(name).Add(r.typ(fields[i].Type)))
	}
	h := handlerMethod{
		name:    r.constraints[c],
		params:  append([]jen.Code{ctxParam()}, declared[:len(c.In)]...),
		results: declared[len(c.In):],
		args:    names[:len(c.In)],
		outputs: names[len(c.In):],
	}
	h.doc = prose("%s carries out this goal:", h.name)
	if method.MayRefuse {
		h.doc = prose("%s answers this goal. If ok is false, the role tries its other branches, if need be after a wait:", h.name)
		h.results = append(h.results, jen.Id("ok").Bool())
		h.outputs = append(h.outputs, "ok")
	}
	h.doc = h.doc.quote(mapSlice(method.Uses, func(use *model.Op) string { return use.Text })...)
	if len(h.results) == 0 {
		h.results = []jen.Code{jen.Error()}
	} else {
		h.results = append(h.results, jen.Err().Error())
	}
	h.named = h.results
	h.parts = ids(h.outputs)
	return h
}

// hookList returns the methods that the role's hooks type supplies.
func (r *roleWriter) hookList() []handlerMethod {
	hooks := mapSlice(r.m.Receives, func(m *model.Message) handlerMethod {
		name, typ := r.hookMethods[m], r.names.messages[m].typ
		return handlerMethod{
			doc:     prose("%s is called with each [%s] that is received, before any goal sees it.", name, typ),
			name:    name,
			params:  []jen.Code{ctxParam(), jen.Id("from").Add(lcc("ID")), jen.Id("msg").Id(typ)},
			results: []jen.Code{jen.Error()},
			args:    []string{"from", "msg"},
			named:   []jen.Code{jen.Error()},
		}
	})
	return append(hooks, handlerMethod{
		doc:    prose("%s is called once, however the agent ends, with a context that is still live.", r.onEnd),
		name:   r.onEnd,
		params: []jen.Code{ctxParam(), jen.Id("result").Id(r.result), jen.Err().Error()},
		args:   []string{"result", "err"},
	})
}

func (r *roleWriter) declareHooks() {
	hooks := r.hookList()
	r.declare(prose("%s has the hooks of [%s], all doing nothing. Embed it, and write only those that you need.", r.hooks, r.handler).above().
		Type().Id(r.hooks).Struct())
	for _, hook := range hooks {
		var body []jen.Code
		if len(hook.results) > 0 {
			body = append(body, jen.Return(jen.Nil()))
		}
		r.declare(prose("%s does nothing.", hook.name).above().Func().Params(jen.Id(r.hooks)).Add(hook.signature()).Values(body...))
	}
}

// A moveLayout is the fields of a decision's move type.
type moveLayout struct {
	names        []string
	declarations []jen.Code
	fieldOf      map[*model.Var]string // for each parameter of a move
	work         string                // holds a function for the background, if the state can wait
}

func (r *roleWriter) moveLayout(s *model.State) moveLayout {
	l, ns := moveLayout{fieldOf: map[*model.Var]string{}}, newNamespace()
	add := func(name string, typ jen.Code) string {
		name = ns.claim(name, "Value")
		l.names = append(l.names, name)
		l.declarations = append(l.declarations, jen.Id(name).Add(typ))
		return name
	}
	add("name", jen.String())
	shared := map[[2]string]string{} // moves exclude each other, so they can share a field
	for _, move := range s.Moves {
		for i, name := range r.moveParams(move) {
			key := [2]string{name, move.Params[i].Type.String()}
			if shared[key] == "" {
				shared[key] = add(unexported(r.names.word(move.Params[i].Name)), r.typ(move.Params[i].Type))
			}
			l.fieldOf[move.Params[i]] = shared[key]
		}
	}
	if s.Waits {
		l.work = add("work", jen.Op("*").Add(runtime("Work")).Types(jen.Id(r.decisions[s].move)))
	}
	return l
}

func (r *roleWriter) moveParams(move *model.Branch) []string {
	return r.names.params(mapSlice(move.Params, func(v *model.Var) string { return r.names.word(v.Name) }))
}

func (r *roleWriter) typedMoveParams(move *model.Branch) (params []jen.Code) {
	for i, name := range r.moveParams(move) {
		params = append(params, jen.Id(name).Add(r.typ(move.Params[i].Type)))
	}
	return params
}

// These are the names of the moves that take no branch. No branch has brackets in its name.
const (
	waitMove       = "(wait)"
	backgroundMove = "(background)"
)

func (r *roleWriter) declareDecision(s *model.State) {
	d := r.decisions[s]
	var known []jen.Code
	for i, k := range s.Known {
		known = append(known, jen.Id(d.fields[i]).Add(r.typ(k.Value.Type)))
	}
	r.declare(prose("%s is the state in which [%s.%s] is asked. Its fields are what is bound, and its methods are the legal moves.", d.typ, r.handler, d.method).
		above().Type().Id(d.typ).Struct(known...))
	layout := r.moveLayout(s)
	method := func(doc comment, name string, params, values []jen.Code) {
		r.declare(doc.above().Func().Params(jen.Id(d.typ)).Id(name).Params(params...).Id(d.move).Block(
			jen.Return(jen.Id(d.move).Add(literal(values))),
		))
	}
	for i, move := range s.Moves {
		values := []jen.Code{keyed("name", jen.Lit(move.Name))}
		for j, name := range r.moveParams(move) {
			values = append(values, keyed(layout.fieldOf[move.Params[j]], jen.Id(name)))
		}
		method(prose("%s takes this step:", d.moves[i]).quote(move.Quote), d.moves[i], r.typedMoveParams(move), values)
	}
	if s.Waits {
		method(prose("%s makes no move yet. The handler is asked again after a message, a timer, a peer's end or [lcc.Node.Wake].", d.wait),
			d.wait, nil, []jen.Code{keyed("name", jen.Lit(waitMove))})
		method(prose("%s leaves the move to work, which runs while the agent takes messages and timers. Its context ends if the agent takes "+
			"another branch meanwhile. After a restart the handler is asked again.", d.background), d.background,
			[]jen.Code{jen.Id("work").Func().Params(jen.Qual("context", "Context")).Params(jen.Id(d.move), jen.Error())},
			[]jen.Code{keyed("name", jen.Lit(backgroundMove)), keyed(layout.work, jen.Op("&").Id("work"))})
	}
	r.declare(prose("%s is made by a method of [%s]. The zero value is no move, and fails the agent.", d.move, d.typ).above().
		Type().Id(d.move).Struct(layout.declarations...))
}
