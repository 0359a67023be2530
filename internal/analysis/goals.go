package analysis

import (
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// cond emits the ops of a condition.
func (cb *clauseBinder) cond(cond parser.Cond) {
	switch cond := cond.(type) {
	case *parser.All:
		for _, part := range cond.Parts {
			cb.cond(part)
		}
	case *parser.Not:
		ops, _ := cb.aside(cond.Cond)
		cb.emit(&model.Op{Kind: model.Not, Alts: [][]*model.Op{ops}}, cond)
	case *parser.Any:
		cb.anyOf(cond)
	case *parser.Goal:
		cb.goal(cond.Term)
	}
}

// aside returns the ops of cond and what they bind, leaving the scope as it was.
func (cb *clauseBinder) aside(cond parser.Cond) ([]*model.Op, []*Binding) {
	outer, mark := cb.takeOps(), cb.newest
	cb.cond(cond)
	ops := cb.ops
	cb.ops = outer
	return ops, cb.rewind(mark)
}

func (cb *clauseBinder) anyOf(cond *parser.Any) {
	op := &model.Op{Kind: model.Any}
	var alternatives []alternative
	for _, part := range cond.Parts {
		ops, bound := cb.aside(part)
		op.Alts = append(op.Alts, ops)
		alternatives = append(alternatives, alternative{cb.newStep(Null, part.Extent().Pos, part.String()), bound})
	}
	for _, b := range cb.merge(alternatives) {
		if b.Certain() {
			op.Results = append(op.Results, model.Binder(b.Var))
		} else if slices.Contains(cb.proc.Out, b.Var) {
			cb.faults.Errorf(cond.Pos, "the output %s is bound by only some of these goals", b.Name).
				WithHint("make each goal a branch of its own: null <- ... or null <- ...")
		}
	}
	cb.emit(op, cond)
}

// unwrap returns G for LSC's e(G), e(G, _) and i(G), and otherwise nil.
func (cb *clauseBinder) unwrap(goal *parser.Term) parser.Cond {
	key := functorOf(goal)
	wraps := key.arity > 0 && parser.WrapsGoal(key.name, key.arity, goal.Args[key.arity-1].Kind == parser.Wildcard)
	if !wraps || cb.declared[key] != nil || !isName(goal.Args[0]) && goal.Args[0].Kind != parser.Operator {
		return nil
	}
	return parser.CondOf(goal.Args[0])
}

// walkMentions calls visit for each variable of goal; for those under a "not" only if negated is set.
func (cb *clauseBinder) walkMentions(goal *parser.Term, negated bool, visit func(*parser.Term)) {
	if inner := cb.unwrap(goal); inner != nil {
		walkGoals(inner, negated, func(goal *parser.Term) { cb.walkMentions(goal, negated, visit) })
		return
	}
	walkVariables(goal, visit)
}

func (cb *clauseBinder) goal(goal *parser.Term) {
	switch inner := cb.unwrap(goal); {
	case inner != nil:
		cb.cond(inner)
	case goal.Kind == parser.Operator:
		cb.relation(goal)
	case !isName(goal):
		cb.faults.Errorf(goal.Pos, "%s is not a goal", goal)
	case cb.declared[functorOf(goal)] != nil || !cb.builtin(goal):
		cb.ask(goal)
	}
}

func (cb *clauseBinder) relation(goal *parser.Term) {
	switch goal.Text {
	case "=", "==", "is":
		cb.equate(goal)
	case "!=", "<", ">", "=<", ">=":
		left, right := goal.Args[0], goal.Args[1]
		if goal.Text == "!=" && cb.isGround(left) && !cb.isGround(right) && right.Kind != parser.Variable {
			// As in Prolog, L \= [_|_] holds when the match fails.
			equal := *goal
			equal.Text = "="
			cb.cond(&parser.Not{Span: goal.Span, Cond: &parser.Goal{Span: goal.Span, Term: &equal}})
			return
		}
		cb.emit(&model.Op{Kind: model.Compare, Name: goal.Text, Args: exprs(cb.value(left), cb.value(right))}, goal)
	default:
		cb.faults.Errorf(goal.Pos, "%s is a value, not a goal", goal).WithHint("compare it with something, or bind it: X is %s", goal)
	}
}

// equate emits = (which may bind either side), is (the left side) and == (neither).
func (cb *clauseBinder) equate(goal *parser.Term) {
	value, target := goal.Args[0], goal.Args[1]
	switch {
	case goal.Text == "is", goal.Text == "=" && !cb.isGround(value):
		value, target = target, value
	case cb.isGround(target) && value.Kind != parser.Variable && !isArithmetic(value):
		value, target = target, value // a test reads best, and is cheapest, with the constant as the pattern
	}
	if goal.Text == "=" && !cb.isGround(value) {
		cb.faults.Errorf(goal.Pos, "neither side of %s is fully bound", goal).
			WithHint("one side of = must have a value; the other may be a pattern")
		cb.pattern(value)
	}
	result := func() *model.Expr {
		if goal.Text == "==" || cb.isGround(target) {
			return cb.value(target)
		}
		return cb.pattern(target)
	}
	if isArithmetic(value) {
		cb.compute(value, result)
		cb.ops[len(cb.ops)-1].Text = goal.String()
		return
	}
	op := &model.Op{Kind: model.Match, Name: goal.Text, Args: exprs(cb.value(value))}
	op.Results = exprs(result())
	cb.emit(op, goal)
}

// result returns the pattern for what a goal yields.
func (cb *clauseBinder) result(t *parser.Term) *model.Expr {
	if cb.isGround(t) {
		return cb.value(t)
	}
	return cb.pattern(t)
}

// builtin emits goal and reports true if it is built in.
func (cb *clauseBinder) builtin(goal *parser.Term) bool {
	key := functorOf(goal)
	builtin, ok := builtins[key]
	switch {
	case !ok:
		return false
	case goal.Text == "true":
		return true
	case builtin.ReadsCast():
		cb.checkOutsideGoal(goal, "remove the goal; to know who called, make that an argument of the message")
		cb.peers(goal, builtin.kind)
		return true
	case builtin.kind == model.Gone:
		cb.checkOutsideGoal(goal, outsideNeverEnds)
	}
	op := &model.Op{Kind: builtin.kind, Name: goal.Text}
	for _, arg := range goal.Args[:builtin.inputs] {
		if !cb.isGround(arg) {
			cb.faults.Errorf(arg.Pos, "the built-in %s needs %s to be bound", key, arg).
				WithHint("bind it first or, to make %s a method of the handler, declare it with //lcc:constraint", goal.Text)
			op.Args = append(op.Args, cb.pattern(arg))
			continue
		}
		op.Args = append(op.Args, cb.value(arg))
	}
	for _, arg := range goal.Args[builtin.inputs:] {
		op.Results = append(op.Results, cb.result(arg))
	}
	cb.emit(op, goal)
	return true
}

// peers emits the goals that read the cast.
func (cb *clauseBinder) peers(goal *parser.Term, kind model.OpKind) {
	name, result := goal.Args[0], goal.Args[1]
	op := &model.Op{Kind: kind, Name: goal.Text}
	if isName(name) || name.Kind == parser.String {
		known := cb.roles.firstNamed(name.Text) != nil || cb.roles.cast.addressed[name.Text] != nil || cb.roles.broken[name.Text] ||
			cb.roles.outside.named(name.Text) != nil
		if !known {
			cb.faults.Errorf(name.Pos, "the spec has no role %s", name.Text).Suggest(name.Text, cb.roles.names())
		}
		op.Role = cb.roles.cast.role(name.Text, name.Pos)
		if goal.Text != "getPeer" {
			makeFamily(op.Role)
		}
	} else {
		cb.faults.Errorf(name.Pos, "%s needs a role's name, written out", goal.Text)
	}
	switch {
	case goal.Text != "getPeer":
		op.Results = exprs(cb.result(result))
	case cb.isGround(result):
		all := &model.Var{Name: "Peers", Pos: goal.Pos}
		op.Results = exprs(model.Binder(all))
		cb.emit(op, goal)
		op = &model.Op{Kind: model.Member, Name: goal.Text, Args: exprs(cb.value(result), model.Read(all))}
	default:
		rest := &model.Expr{Kind: model.Ignore, Pos: goal.Pos}
		op.Results = exprs(&model.Expr{Kind: model.List, Pos: goal.Pos, Args: exprs(cb.pattern(result)), Tail: rest})
	}
	cb.emit(op, goal)
}

type constraintKey struct{ name, mode string }

// ask emits a goal that the handler answers.
func (cb *clauseBinder) ask(goal *parser.Term) {
	cb.goals[functorOf(goal)] = true
	signature := cb.declared[functorOf(goal)]
	if signature == nil {
		cb.warnIfNearBuiltin(goal)
	}
	var mode strings.Builder
	var inputs, outputs []*parser.Term
	if signature != nil {
		args := inDeclaredOrder(goal.Args, signature)
		inputs, outputs = args[:len(signature.In)], args[len(signature.In):]
		mode.WriteString(strings.Repeat("i", len(inputs)) + strings.Repeat("o", len(outputs)))
	} else {
		for _, arg := range goal.Args {
			if cb.isGround(arg) || isArithmetic(arg) {
				mode.WriteByte('i')
				inputs = append(inputs, arg)
			} else {
				mode.WriteByte('o')
				outputs = append(outputs, arg)
			}
		}
	}
	op := &model.Op{Kind: model.Ask, Constraint: cb.constraint(goal, mode.String(), signature)}
	for _, arg := range inputs {
		op.Args = append(op.Args, cb.value(arg))
	}
	for _, arg := range outputs {
		op.Results = append(op.Results, cb.pattern(arg))
	}
	for _, arg := range slices.Concat(inputs, outputs) {
		op.ArgNames = append(op.ArgNames, fieldName(arg))
	}
	cb.emit(op, goal)
}

// inDeclaredOrder returns the arguments of a goal as its directive lists them: by name if
// each argument is a variable that the directive names, and otherwise by position.
func inDeclaredOrder(args []*parser.Term, signature *source.Signature) []*parser.Term {
	var ordered []*parser.Term
	for _, param := range slices.Concat(signature.In, signature.Out) {
		at := slices.IndexFunc(args, func(arg *parser.Term) bool {
			return arg.Kind == parser.Variable && SameName(arg.Text, param.Name.Text) && !slices.Contains(ordered, arg)
		})
		if at < 0 {
			return args
		}
		ordered = append(ordered, args[at])
	}
	return ordered
}

func (cb *clauseBinder) constraint(goal *parser.Term, mode string, signature *source.Signature) *model.Constraint {
	key := constraintKey{goal.Text, mode}
	if c := cb.constraints[key]; c != nil {
		return c
	}
	c := &model.Constraint{Name: goal.Text, Pos: goal.Pos, Mode: mode}
	if signature != nil {
		cb.askParams[c] = slices.Concat(signature.In, signature.Out)
	}
	for i, direction := range mode {
		field := &model.Field{}
		if signature != nil {
			field.Name = cb.askParams[c][i].Name.Text
		}
		if direction == 'i' {
			c.In = append(c.In, field)
		} else {
			c.Out = append(c.Out, field)
		}
	}
	cb.constraints[key] = c
	return c
}
