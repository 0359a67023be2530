package analysis

import (
	"slices"
	"strconv"

	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/parser"
)

// written is a piece of the syntax tree.
type written interface {
	Extent() parser.Span
	String() string
}

func exprs(list ...*model.Expr) []*model.Expr { return list }

func (cb *clauseBinder) emit(op *model.Op, from written) {
	op.Pos, op.Text = from.Extent().Pos, from.String()
	cb.ops = append(cb.ops, op)
}

func (cb *clauseBinder) takeOps() []*model.Op {
	ops := cb.ops
	cb.ops = nil
	return ops
}

// variable returns the clause's variable of that name.
func (cb *clauseBinder) variable(t *parser.Term) *model.Var {
	if pos, ok := cb.addressOnly[t.Text]; ok {
		delete(cb.addressOnly, t.Text)
		cb.faults.Errorf(t.Pos, "%s is used here, but was first seen among the arguments of an address, which bind nothing", t.Text).
			WithNote(pos, "in this address only the role's name counts").
			WithHint("send %s in a message, or write _ in the address", t.Text)
		cb.bind(t)
	}
	v := cb.vars[t.Text]
	if v == nil {
		v = &model.Var{Name: t.Text, Pos: t.Pos}
		cb.vars[t.Text] = v
		cb.variables = append(cb.variables, namedVar{t.Text, t.Pos, v})
	}
	return v
}

// freshName returns an unused name for the variable behind a _ in a message.
func (cb *clauseBinder) freshName(message *model.Message, field int) string {
	base := "Value"
	if message != nil && message.Fields[field].Name != "" {
		base = message.Fields[field].Name
	}
	// No variable of the spec has # in its name.
	return base + "#" + strconv.Itoa(len(cb.vars))
}

func (cb *clauseBinder) bind(t *parser.Term) *model.Var {
	v := cb.variable(t)
	cb.set(Binding{Name: t.Text, Var: v, paths: someBind})
	return v
}

// isUnbound reports whether t is a variable that no path has bound.
func (cb *clauseBinder) isUnbound(t *parser.Term) bool {
	return t.Kind == parser.Variable && t.Text != cb.self && cb.pathsOf(cb.vars[t.Text]) == someSkip
}

// isGround reports whether t has no part for a match to bind.
func (cb *clauseBinder) isGround(t *parser.Term) bool {
	if t.Kind == parser.Wildcard || cb.isUnbound(t) {
		return false
	}
	return !slices.ContainsFunc(t.Args, func(arg *parser.Term) bool { return !cb.isGround(arg) }) &&
		(t.Tail == nil || cb.isGround(t.Tail))
}

// use returns the value of a variable, which must be bound.
func (cb *clauseBinder) use(t *parser.Term) *model.Expr {
	if t.Text == cb.self {
		return &model.Expr{Kind: model.Self, Pos: t.Pos}
	}
	v := cb.variable(t)
	switch paths := cb.pathsOf(v); {
	case paths&someSkip == 0:
	case paths == someSkip:
		fault := cb.faults.Errorf(t.Pos, "%s is not bound here", t.Text).
			WithHint("bind it first: in the clause's head, by a receive, or by a goal")
		fault.Suggest(t.Text, cb.names())
		cb.bind(t)
	case cb.castIDs[t.Text] != nil:
		cb.askCast(t, cb.castIDs[t.Text])
	default:
		fault := cb.faults.Errorf(t.Pos, "%s is bound on only some of the paths that lead here", t.Text).
			WithHint("bind %s on every path, or move its use into the branches that bind it", t.Text)
		if skipped := cb.byVar[v].skipped; skipped != nil {
			fault.WithNote(skipped.Pos, "the path through %s leaves %s unbound", skipped.summary(), t.Text)
		}
		cb.bind(t)
	}
	return &model.Expr{Kind: model.Use, Pos: t.Pos, Var: v}
}

func isNumber(t *parser.Term) bool { return t.Kind == parser.Int || t.Kind == parser.Float }

func isArithmetic(t *parser.Term) bool {
	return t.Kind == parser.Operator && slices.Contains([]string{"+", "-", "*", "/", "mod"}, t.Text)
}

// value returns the value of t. It emits the arithmetic that t holds.
func (cb *clauseBinder) value(t *parser.Term) *model.Expr {
	switch {
	case t.Kind == parser.Variable:
		return cb.use(t)
	case t.Kind == parser.Wildcard:
		cb.faults.Errorf(t.Pos, "_ has no value, and one is needed here")
		return &model.Expr{Kind: model.Ignore, Pos: t.Pos}
	case isArithmetic(t):
		result := &model.Var{Name: resultNames[t.Text], Pos: t.Pos}
		cb.compute(t, func() *model.Expr { return model.Binder(result) })
		return model.Read(result)
	}
	return cb.structure(t, cb.value)
}

var resultNames = map[string]string{"+": "Sum", "-": "Difference", "*": "Product", "/": "Quotient", "mod": "Remainder"}

// compute emits the arithmetic t, whose result goes to a pattern that is made after its operands.
func (cb *clauseBinder) compute(t *parser.Term, result func() *model.Expr) {
	op := &model.Op{Kind: model.Compute, Name: t.Text}
	if len(t.Args) == 1 {
		op.Args = exprs(&model.Expr{Kind: model.IntLit, Pos: t.Pos})
	}
	for _, arg := range t.Args {
		op.Args = append(op.Args, cb.value(arg))
	}
	op.Results = exprs(result())
	cb.emit(op, t)
}

// pattern returns t as a pattern, and binds its unbound variables.
func (cb *clauseBinder) pattern(t *parser.Term) *model.Expr {
	switch {
	case t.Kind == parser.Wildcard:
		return &model.Expr{Kind: model.Ignore, Pos: t.Pos}
	case cb.isUnbound(t):
		return &model.Expr{Kind: model.Bind, Pos: t.Pos, Var: cb.bind(t)}
	case t.Kind == parser.Variable:
		return cb.use(t)
	case isArithmetic(t):
		cb.faults.Errorf(t.Pos, "%s cannot be matched against a value", t).
			WithHint("bind a variable here, and compute with \"is\" in a goal")
	}
	return cb.structure(t, cb.pattern)
}

// structure converts a literal, a list or a compound, with part for what it holds.
func (cb *clauseBinder) structure(t *parser.Term, part func(*parser.Term) *model.Expr) *model.Expr {
	e := &model.Expr{Pos: t.Pos}
	switch t.Kind {
	case parser.Int:
		e.Kind, e.Int = model.IntLit, t.Int
	case parser.Float:
		e.Kind, e.Float = model.FloatLit, t.Float
	case parser.String:
		e.Kind, e.Text = model.TextLit, t.Text
	case parser.Atom:
		e.Kind, e.Text = model.AtomLit, t.Text
	case parser.List:
		e.Kind = model.List
	default:
		e.Kind, e.Text = model.Compound, t.Text
	}
	for _, arg := range t.Args {
		e.Args = append(e.Args, part(arg))
	}
	if t.Tail != nil {
		e.Tail = part(t.Tail)
	}
	return e
}
