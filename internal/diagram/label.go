package diagram

import (
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/model"
)

// longestTest is how many characters of one test a label shows.
const longestTest = 32

// label says in a few words what a branch does: its condition in brackets, then
// ?name for the message that it receives and !name for each that it sends.
func label(s *model.State, b *model.Branch) string {
	var words []string
	if b.Receive != nil {
		words = append(words, "?"+messageName(b.Receive.Message))
	}
	model.WalkOps(b.Ops(), func(op *model.Op) {
		if op.Kind == model.Send {
			words = append(words, "!"+messageName(op.Route.Message))
		}
	})
	tests := conditions(b.Guard, callsOut)
	if b.Receive != nil && b.Receive.Filters {
		tests = append(tests, conditions(b.Receive.Constraint, isTest)...)
	}
	if len(words)+len(tests) > 0 {
		return withTests(tests, words)
	}
	// With no message, goal or timer to show, what tells the branch apart is the data.
	if len(s.Branches()) == 1 {
		return strings.Join(conditions(b.Ops(), callsOut), ", ")
	}
	if tests = conditions(b.Guard, isTest); len(tests) > 0 {
		return withTests(tests, nil)
	}
	isLast := !s.Waits && len(s.Moves) == 0 && b == s.Tries[len(s.Tries)-1]
	if tests = conditions(b.Guard, isWritten); len(tests) > 0 && !isLast {
		return withTests(tests[:1], nil)
	}
	if s.Returning {
		return "return"
	}
	if slices.Contains(s.Moves, b) {
		return b.Name
	}
	return "[else]"
}

func withTests(tests, words []string) string {
	if len(tests) > 0 {
		words = slices.Insert(words, 0, "["+strings.Join(tests, ", ")+"]")
	}
	return strings.Join(words, " ")
}

func messageName(m *model.Message) string {
	if m == nil || m.IsUnlisted() {
		return "any message"
	}
	return m.Name
}

func isWritten(op *model.Op) bool { return op.Text != "" }

// isTest reports whether op is there for its answer, and not just for what it binds.
func isTest(op *model.Op) bool {
	binds := false
	op.WalkExprs(func(e *model.Expr) { binds = binds || e.Kind == model.Bind })
	return callsOut(op) || isWritten(op) && !binds
}

// callsOut reports whether op depends on the handler, the time or a peer's end.
func callsOut(op *model.Op) bool {
	return model.HasOp([]*model.Op{op}, func(op *model.Op) bool { return op.Kind == model.Ask || op.IsTimer() })
}

// conditions returns a short text for each of the ops that are wanted.
func conditions(ops []*model.Op, wanted func(*model.Op) bool) []string {
	var texts []string
	for _, op := range ops {
		switch {
		case !wanted(op):
		case op.Kind == model.Ask:
			texts = append(texts, op.Constraint.Name)
		case op.Kind == model.Not && len(op.Alts[0]) == 1 && op.Alts[0][0].Kind == model.Ask:
			texts = append(texts, "not "+op.Alts[0][0].Constraint.Name)
		default:
			texts = append(texts, shorten(op.Text))
		}
	}
	return slices.Compact(texts)
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > longestTest {
		return string(runes[:longestTest-1]) + "…"
	}
	return text
}
