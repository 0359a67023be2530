package analysis

import (
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/parser"
)

// guard makes conds, of which any may be nil, the guard of step.
func (cb *clauseBinder) guard(step *Step, conds ...parser.Cond) {
	for _, cond := range conds {
		if cond != nil {
			cb.cond(cond)
			step.Guarded = true
		}
	}
	step.Guard, step.GuardedScope = cb.takeOps(), cb.newest
}

func (cb *clauseBinder) send(send *parser.Send) *Step {
	step := cb.newStep(Send, send.Pos, send.String())
	step.Label = termLabel(send.Message)
	route := cb.route(send.Message, send.To, true)
	id := send.To.ID
	mentions := func(negated bool) bool {
		found := false
		walkGoals(send.Guard, negated, func(goal *parser.Term) {
			cb.walkMentions(goal, negated, func(v *parser.Term) { found = found || v.Text == id.Text })
		})
		return found
	}
	// The cast is asked as late as it can be, so that a false guard needs no such agent.
	if cb.isUnbound(id) && mentions(true) && !mentions(false) {
		cb.askCast(id, route.Peer)
	}
	cb.guard(step, send.Guard)
	if cb.isUnbound(id) {
		cb.askCast(id, route.Peer)
	}
	op := &model.Op{Kind: model.Send, Route: route}
	if id.Kind != parser.Wildcard {
		op.To = cb.id(id)
	}
	for i, arg := range messageArgs(send.Message) {
		op.Args = append(op.Args, cb.value(cb.supply(step, arg, route.Message, i)))
	}
	cb.emit(op, send)
	step.Action = cb.takeOps()
	cb.noteAddress(send.To)
	return step
}

// supply makes the unbound variables of a message's argument parameters of step.
// It returns the argument with a variable in place of each _.
func (cb *clauseBinder) supply(step *Step, arg *parser.Term, message *model.Message, field int) *parser.Term {
	if arg == nil || arg.Kind == parser.Operator && isArithmetic(arg) {
		return arg
	}
	filled := *arg
	if arg.Kind == parser.Wildcard {
		filled.Kind, filled.Text = parser.Variable, cb.freshName(message, field)
	}
	if cb.isUnbound(&filled) {
		step.Params = append(step.Params, cb.bind(&filled))
	}
	filled.Args = slices.Clone(arg.Args)
	for i, part := range arg.Args {
		filled.Args[i] = cb.supply(step, part, message, field)
	}
	filled.Tail = cb.supply(step, arg.Tail, message, field)
	return &filled
}

func (cb *clauseBinder) receive(receive *parser.Receive) *Step {
	step := cb.newStep(Receive, receive.Pos, receive.String())
	step.Label = termLabel(receive.Message)
	r := &model.Receive{Route: *cb.route(receive.Message, receive.From, false)}
	switch id := receive.From.ID; {
	case r.FromOutside():
		r.From = cb.outsideSender(id, r.Peer)
	case id.Kind == parser.Wildcard || cb.isUnbound(id):
		r.From = cb.pattern(id)
	default:
		r.From = cb.id(id)
	}
	for _, arg := range messageArgs(receive.Message) {
		r.Args = append(r.Args, cb.pattern(arg))
	}
	step.Guard = cb.takeOps()
	for _, cond := range []parser.Cond{receive.After, receive.Before} {
		if cond != nil {
			cb.cond(cond)
		}
	}
	r.Constraint = cb.takeOps()
	step.Receive = r
	cb.noteAddress(receive.From)
	return step
}

// messageArgs returns the arguments of a message, or the variable that stands for all of it.
func messageArgs(message *parser.Term) []*parser.Term {
	if isName(message) {
		return message.Args
	}
	return []*parser.Term{message}
}

func (cb *clauseBinder) route(message *parser.Term, address *parser.Agent, sent bool) *model.Route {
	route := &model.Route{Clause: cb.roles.cast.clauseAlias(cb.role.name)}
	if isName(message) {
		route.Message = cb.message(message)
	} else if sent {
		cb.unlistedMessage(message.Pos)
	}
	switch role := address.Role; {
	case isName(role):
		route.Peer = cb.roles.cast.role(role.Text, role.Pos)
	case role.Kind != parser.Wildcard && !cb.isUnbound(role):
		cb.faults.Errorf(role.Pos, "an address must name its role, but has %s", role).
			WithHint("write the role's name, or _ for any role")
	}
	cb.checkOutsideRoute(route, message, sent)
	return route
}

// noteAddress remembers the variables that an address is the first to mention, since it binds none of them.
func (cb *clauseBinder) noteAddress(address *parser.Agent) {
	walkVariables(address.Role, func(v *parser.Term) {
		if _, known := cb.addressOnly[v.Text]; !known && cb.vars[v.Text] == nil && v.Text != cb.self {
			cb.addressOnly[v.Text] = v.Pos
		}
	})
}

// id returns the value of the id in an address.
func (cb *clauseBinder) id(id *parser.Term) *model.Expr {
	switch {
	case isNumber(id):
		refuseNumber(cb.faults, &origin{expr: cb.value(id)})
	case id.Kind != parser.Variable && id.Kind != parser.Atom && id.Kind != parser.String || id.Text == "":
		cb.faults.Errorf(id.Pos, "an agent's id must be a variable, a name or a string, but is %s", id)
	default:
		return cb.value(id)
	}
	return &model.Expr{Kind: model.Self, Pos: id.Pos}
}

// askCast binds id to the one other agent who plays role.
func (cb *clauseBinder) askCast(id *parser.Term, role *model.Role) {
	cb.emit(&model.Op{Kind: model.Other, Role: role, Results: exprs(model.Binder(cb.bind(id)))}, id)
}

func (cb *clauseBinder) call(call *parser.Call) *Step {
	step := cb.newStep(Call, call.Pos, call.String())
	name := call.Role.Role
	step.Label = name.Text
	cb.guard(step, call.Guard)
	cb.keepID(call.Role.ID)
	var mode strings.Builder
	var outputs []*parser.Term
	for _, arg := range name.Args {
		if cb.isGround(arg) {
			mode.WriteByte('i')
			step.Args = append(step.Args, cb.value(arg))
		} else {
			mode.WriteByte('o')
			outputs = append(outputs, arg)
		}
	}
	step.Action = cb.takeOps()

	callee := cb.roles.byName[functorOf(name)]
	if callee != nil && isName(name) {
		step.Callee = cb.binder.proc(callee, mode.String(), call.Pos)
	}
	if step.Callee == nil { // reported; go on as if the call bound everything
		for _, arg := range outputs {
			cb.pattern(arg)
		}
		step.Kind, step.Args, cb.ops = Null, nil, nil
		return step
	}
	for i, arg := range outputs {
		step.Results = append(step.Results, cb.output(step, arg, cb.outputs[procKey{callee, mode.String()}][i]))
	}
	step.Action = append(step.Action, cb.takeOps()...)
	cb.proc.Calls = append(cb.proc.Calls, step)
	return step
}

// keepID checks the id in a role call, which is always the agent's own.
func (cb *clauseBinder) keepID(id *parser.Term) {
	self := exprs(&model.Expr{Kind: model.Self, Pos: id.Pos})
	switch {
	case id.Kind == parser.Wildcard || id.Kind == parser.Variable && id.Text == cb.self:
	case cb.isUnbound(id) && cb.castIDs[id.Text] == nil:
		cb.emit(&model.Op{Kind: model.Match, Args: self, Results: exprs(cb.pattern(id))}, id)
	case id.Kind == parser.Variable && cb.self != "":
		cb.faults.Errorf(id.Pos, "an agent keeps its id in a role call, but %s is not this agent's", id.Text).
			WithHint("write %s here; to make another agent act, send it a message", cb.self).WithReplacement(id.Text, cb.self)
	default:
		cb.emit(&model.Op{Kind: model.Match, Args: self, Results: exprs(cb.id(id))}, id)
	}
}

// output returns the pattern for an argument that a call may bind.
func (cb *clauseBinder) output(call *Step, arg *parser.Term, bound paths) *model.Expr {
	switch {
	case bound&someSkip == 0 && bound != 0, arg.Kind == parser.Wildcard:
		return cb.pattern(arg)
	case cb.isUnbound(arg) && bound == someSkip:
		return &model.Expr{Kind: model.Ignore, Pos: arg.Pos}
	case cb.isUnbound(arg):
		v := cb.variable(arg)
		cb.set(Binding{Name: arg.Text, Var: v, paths: bound, skipped: call})
		return model.Binder(v)
	case bound != 0:
		cb.faults.Errorf(arg.Pos, "%s is matched against an argument that role %s does not always bind", arg, call.Callee.Name)
	}
	return cb.pattern(arg)
}

// termLabel returns the name of a message and the constants in it, as words joined by _.
func termLabel(t *parser.Term) string {
	if !isName(t) {
		return "message"
	}
	label := t.Text
	for _, arg := range t.Args {
		if isName(arg) {
			label += "_" + arg.Text
		}
	}
	return label
}

// GuardLabel names a guard by its timer or else by its first question to the handler.
// It is empty if the guard only computes.
func GuardLabel(guard []*model.Op) string {
	timer, question := "", ""
	model.WalkOps(guard, func(op *model.Op) {
		if op.IsTimer() && timer == "" {
			timer = op.Name
		}
	})
	for _, op := range guard {
		model.WalkOps([]*model.Op{op}, func(inner *model.Op) {
			if inner.Kind == model.Ask && question == "" {
				if question = inner.Constraint.Name; op.Kind == model.Not {
					question = "not_" + question
				}
			}
		})
	}
	if timer != "" {
		return timer
	}
	return question
}
