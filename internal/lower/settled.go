package lower

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A test is a question about fields and constants. Fields change only as
// a state is left, so it has one answer in all the branches of a state.
type test struct {
	relation    relation
	left, right operand
}

type relation int

const (
	isEmpty relation = iota
	isTrue
	isEqual
	isLess
)

// An operand is a field, or else a constant.
type operand struct {
	field  *model.Var
	kind   model.ExprKind
	text   string
	number int64
}

// A condition is the answer that an op needs to a test.
type condition struct {
	test
	want bool
	only bool // the op needs nothing else to be true
}

// answers holds what the failure of earlier branches has shown.
type answers map[test]bool

// dropSettled drops from the code of s the tests that earlier branches
// have answered, and the branches after one that is always taken.
func dropSettled(s *model.State) {
	code, known := &s.Code, answers{}
	var tries []*model.Branch
	received, complete := false, false
	for _, b := range code.Tries {
		switch {
		case b.Receive != nil && received:
			tries = append(tries, b)
		case complete:
		case b.Receive != nil: // all receives are tried here
			for _, other := range code.Tries {
				if other.Receive != nil {
					known.apply(other)
				}
			}
			tries, received = append(tries, b), true
		default:
			known.apply(b)
			tries = append(tries, b)
			tests := slices.DeleteFunc(slices.Clone(b.Guard), cannotFail)
			complete = len(tests) == 0
			if len(tests) > 0 {
				known.learn(tests)
			}
		}
	}
	code.Tries = tries
	if complete {
		code.Moves = nil
	}
	for _, b := range code.Moves {
		known.apply(b)
	}
}

// learn notes what follows if one of tests is false.
func (known answers) learn(tests []*model.Op) {
	if c, ok := conditionOf(tests[0]); ok && c.only && len(tests) == 1 {
		known[c.test] = !c.want
	}
}

func (known answers) apply(b *model.Branch) {
	deleteOps(b, func(op *model.Op) bool {
		c, ok := conditionOf(op)
		if !ok {
			return false
		}
		answer, settled := known[c.test]
		if c.left == c.right { // which two slots that share a field can be
			answer, settled = c.relation == isEqual, true
			if answer != c.want {
				*op = model.Op{Kind: model.False, Pos: op.Pos, Text: op.Text}
			}
		}
		if !settled || answer != c.want {
			return false
		}
		op.NotEmpty = op.Kind == model.Match && c.relation == isEmpty && !c.want
		return !op.NotEmpty
	})
}

// conditionOf returns the first thing that op tests, if that is about fields and constants.
func conditionOf(op *model.Op) (c condition, ok bool) {
	switch {
	case op.Kind == model.Not && len(op.Alts[0]) == 1:
		c, ok = conditionOf(op.Alts[0][0])
		c.want = !c.want
		return c, ok && c.only
	case op.Kind == model.Match:
		return matchCondition(op.Args[0], op.Results[0])
	case op.Kind != model.Compare:
		return c, false
	case op.Name == "!=":
		c, ok = matchCondition(op.Args[0], op.Args[1])
		c.want = !c.want
		return c, ok && c.only && (c.relation != isEmpty || op.Args[1].IsEmptyList())
	}
	left, right := op.Args[0], op.Args[1]
	if op.Name == ">" || op.Name == "=<" {
		left, right = right, left
	}
	c, ok = comparison(isLess, left, right)
	c.want = op.Name == "<" || op.Name == ">"
	return c, ok
}

func matchCondition(value, pattern *model.Expr) (condition, bool) {
	field, ok := operandOf(value)
	t := value.Type
	switch {
	case !ok || pattern.Kind == model.Ignore || !t.Equal(pattern.Type):
		return condition{}, false
	case t.Kind == model.ListType && pattern.IsEmptyList():
		return condition{test{relation: isEmpty, left: field}, true, true}, true
	case t.Kind == model.ListType && pattern.Kind == model.List && len(pattern.Args) == 1 && pattern.Tail != nil:
		return condition{test{relation: isEmpty, left: field}, false, pattern.Args[0].Accepts(t.Elem) && pattern.Tail.Accepts(t)}, true
	case t.Kind == model.BoolType && pattern.Kind == model.AtomLit:
		return condition{test{relation: isTrue, left: field}, pattern.Text == "true", true}, true
	}
	return comparison(isEqual, value, pattern)
}

// comparison leaves out the types in which a value may be unequal to itself, or whose comparison is the user's.
func comparison(r relation, a, b *model.Expr) (condition, bool) {
	left, leftOK := operandOf(a)
	right, rightOK := operandOf(b)
	plain := []model.TypeKind{model.IntType, model.StringType, model.BoolType, model.IDType, model.DurationType}
	ok := leftOK && rightOK && a.Type.Equal(b.Type) && slices.Contains(plain, a.Type.Kind)
	return condition{test{r, left, right}, true, true}, ok
}

func operandOf(e *model.Expr) (operand, bool) {
	if e.Kind == model.Use {
		return operand{field: e.Var}, e.Var.Slot
	}
	return operand{kind: e.Kind, text: e.Text, number: e.Int}, e.IsLiteral() || e.Kind == model.Self
}
