package analysis

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/parser"
)

// A clauseBinder turns one clause into steps, settling at each use of a variable whether it is bound.
type clauseBinder struct {
	*binder
	scope
	role   *role
	clause *clause
	proc   *Proc
	self   string // the variable that holds the agent's own id
	vars   map[string]*model.Var
	// castIDs holds the variables that are the id in addresses of one role only.
	castIDs map[string]*model.Role
	// addressOnly holds where a variable was first seen, if that was among the arguments of an address.
	addressOnly map[string]diag.Pos
	ops         []*model.Op // of the guard or action that is being built
}

// bindClause returns the steps of c and how they bind each output of proc.
func bindClause(b *binder, r *role, proc *Proc, c *clause) (*Step, []paths) {
	cb := &clauseBinder{
		binder: b, scope: newScope(), role: r, clause: c, proc: proc,
		vars: map[string]*model.Var{}, castIDs: map[string]*model.Role{}, addressOnly: map[string]diag.Pos{},
	}
	cb.findCastIDs(c)
	body := &Step{Kind: Sequence, Pos: c.head.Pos, Proc: proc}
	head, pending := cb.head(c.head)
	if len(head.Guard) > 0 {
		body.add(head)
	}
	main := cb.def(c.body)
	body.add(main)
	if r.kind() == "cyclic" {
		body.add(cb.repeat(c.head))
	} else if last := cb.buildOutputs(c.head, pending); len(last.Guard) > 0 {
		body.add(last)
	}
	body.Text = main.Text
	if len(body.Parts) == 1 {
		body = main
	}
	body.Doc = c.doc

	bound := make([]paths, len(proc.Out))
	for i, out := range proc.Out {
		if b.roles.returning[c.body] && r.returns {
			bound[i] = cb.pathsOf(out)
		}
	}
	return body, bound
}

func (cb *clauseBinder) findCastIDs(c *clause) {
	ambiguous := map[string]bool{}
	walkSteps(c.body, func(step parser.Def) {
		address := addressOf(step)
		if address == nil || address.ID.Kind != parser.Variable || !isName(address.Role) {
			return
		}
		name, role := address.ID.Text, cb.roles.cast.role(address.Role.Text, address.Role.Pos)
		if known := cb.castIDs[name]; known != nil && known != role || ambiguous[name] {
			ambiguous[name] = true
			delete(cb.castIDs, name)
		} else {
			cb.castIDs[name] = role
		}
	})
}

// A pendingOutput is an output that the head gives as a pattern, whose variables the body binds.
type pendingOutput struct {
	out  *model.Var
	term *parser.Term
}

// head binds the variables of a clause's head. Its patterns become the guard of the step.
func (cb *clauseBinder) head(head *parser.Agent) (*Step, []pendingOutput) {
	args, params := head.Role.Args, cb.proc.params()
	if head.ID.Kind == parser.Variable {
		cb.self = head.ID.Text
	}
	named := make([]bool, len(args))
	name := func(direction byte) {
		for i, arg := range args {
			if cb.proc.Mode[i] == direction && arg.Kind == parser.Variable && cb.vars[arg.Text] == nil && arg.Text != cb.self {
				cb.vars[arg.Text], named[i] = params[i], true
				cb.variables = append(cb.variables, namedVar{arg.Text, arg.Pos, params[i]})
				if direction == 'i' {
					cb.bind(arg)
				}
			}
		}
	}
	name('i')
	step := cb.newStep(Null, head.Pos, head.String())
	match := func(value *model.Expr, pattern *parser.Term) {
		if pattern.Kind != parser.Wildcard {
			cb.emit(&model.Op{Kind: model.Match, Head: true, Args: exprs(value), Results: exprs(cb.pattern(pattern))}, head)
			step.Guarded = true
		}
	}
	if isNumber(head.ID) {
		refuseNumber(cb.faults, &origin{expr: cb.value(head.ID)})
	} else if cb.self == "" {
		match(&model.Expr{Kind: model.Self, Pos: head.ID.Pos}, head.ID)
	}
	for i, arg := range args {
		if cb.proc.Mode[i] == 'i' && !named[i] {
			match(model.Read(params[i]), arg)
		}
	}
	name('o')
	var pending []pendingOutput
	for i, arg := range args {
		if cb.proc.Mode[i] == 'o' && !named[i] {
			pending = append(pending, pendingOutput{params[i], arg})
		}
	}
	step.Guard = cb.takeOps()
	return step, pending
}

// buildOutputs returns the step that builds, as the clause ends, the outputs that its head spells out.
func (cb *clauseBinder) buildOutputs(head *parser.Agent, pending []pendingOutput) *Step {
	step := cb.newStep(Null, head.Pos, head.String())
	for _, p := range pending {
		if cb.isGround(p.term) {
			cb.emit(&model.Op{Kind: model.Match, Args: exprs(cb.value(p.term)), Results: exprs(model.Binder(p.out))}, head)
			cb.set(Binding{Name: p.out.Name, Var: p.out, paths: someBind})
		}
	}
	step.Guard = cb.takeOps()
	return step
}

// repeat returns the call with which a cyclic role starts again.
func (cb *clauseBinder) repeat(head *parser.Agent) *Step {
	step := cb.newStep(Call, head.Pos, head.String())
	step.Label, step.Callee, step.GuardedScope = cb.role.name, cb.proc, step.Scope
	for _, in := range cb.proc.In {
		step.Args = append(step.Args, model.Read(in))
	}
	for range cb.proc.Out {
		step.Results = append(step.Results, &model.Expr{Kind: model.Ignore, Pos: head.Pos})
	}
	cb.proc.Calls = append(cb.proc.Calls, step)
	return step
}

func (cb *clauseBinder) newStep(kind StepKind, pos diag.Pos, text string) *Step {
	return &Step{Kind: kind, Pos: pos, Text: text, Proc: cb.proc, Scope: cb.newest}
}

func (cb *clauseBinder) def(def parser.Def) *Step {
	switch def := def.(type) {
	case *parser.Chain:
		return cb.chain(def)
	case *parser.Send:
		return cb.send(def)
	case *parser.Receive:
		return cb.receive(def)
	case *parser.Call:
		return cb.call(def)
	}
	null := def.(*parser.Null)
	step := cb.newStep(Null, null.Pos, null.String())
	cb.guard(step, null.Guard, null.Goal)
	step.Label = GuardLabel(step.Guard)
	return step
}

func (cb *clauseBinder) chain(chain *parser.Chain) *Step {
	op := chain.Joints[0].Op
	step := cb.newStep(map[parser.Connective]StepKind{parser.Then: Sequence, parser.Or: Choice, parser.Par: Parallel}[op], chain.Pos, "")
	var alternatives []alternative
	var texts []string
	for _, part := range chain.Parts {
		partStep := cb.def(part)
		step.add(partStep)
		texts = append(texts, partStep.summary())
		if op == parser.Then {
			continue
		}
		bound := cb.rewind(step.Scope)
		// What follows a choice is not reached from a branch that never ends.
		if op == parser.Par || cb.roles.returning[part] || !cb.roles.returning[chain] {
			alternatives = append(alternatives, alternative{partStep.First(), bound})
		}
	}
	step.Text = abridge(texts, " "+op.String()+" ")
	switch op {
	case parser.Then:
		step.Text = texts[0] + " then ..."
	case parser.Or:
		cb.merge(alternatives)
	case parser.Par:
		cb.joinSides(alternatives)
	}
	return step
}

// summary returns the start of s, short enough to stand in the text of the step around it.
func (s *Step) summary() string {
	if len(s.Parts) == 0 {
		return s.Text
	}
	first := s
	for len(first.Parts) > 0 {
		first = first.Parts[0]
	}
	return "(" + first.Text + " " + map[StepKind]string{Sequence: "then", Choice: "or", Parallel: "par"}[s.Kind] + " ...)"
}

// joinSides binds what the sides of a par bound.
func (cb *clauseBinder) joinSides(sides []alternative) {
	first := map[*model.Var]*Step{}
	for _, side := range sides {
		for _, b := range side.bound {
			// Both sides learn the same id when one agent plays the role.
			role := cb.castIDs[b.Name]
			if other := first[b.Var]; other != nil && (role == nil || slices.ContainsFunc(players(role), isFamily) || len(players(role)) > 1) {
				cb.faults.Errorf(side.start.Pos, "both sides of this par bind %s", b.Name).
					WithNote(other.Pos, "the other side starts here").
					WithHint("bind %s before the par, or give each side a variable of its own", b.Name)
			}
			first[b.Var] = side.start
			if cb.pathsOf(b.Var)&someSkip != 0 {
				cb.set(*b)
			}
		}
	}
}

func isFamily(r *model.Role) bool { return r.Family }
