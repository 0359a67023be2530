package lower

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/model"
)

// Outcomes are stored, and so keep the numbered names that arrange gives to branches that
// are alike. The names of the branches themselves are not stored, and are improved here.

// A detail is what may tell a branch from others that have the same plain name.
type detail struct {
	base      string
	constants []string // those in its message
	returnsTo site     // in a state that returns
}

// nameBranches names each of a group of branches that are alike by what tells it apart.
func (l *lowerer) nameBranches() {
	for _, s := range l.machine.States {
		groups := map[string][]*model.Branch{}
		taken := map[string]bool{}
		var bases []string
		for _, b := range s.Branches() {
			if d := l.details[b]; d == nil {
				taken[fold(b.Name)] = true
			} else if groups[d.base] = append(groups[d.base], b); len(groups[d.base]) == 1 {
				bases = append(bases, d.base)
			}
		}
		for _, base := range bases {
			if s.Returning {
				l.nameReturns(groups[base])
			} else {
				l.nameGroup(s, groups[base], taken)
			}
		}
		if !s.Returning {
			numberRepeats(s)
		}
	}
}

// nameReturns names returns after the calls that they return to.
func (l *lowerer) nameReturns(returns []*model.Branch) {
	if len(returns) == 1 {
		return
	}
	names, _ := uniqueNames(len(returns), func(i int) []string {
		to := l.details[returns[i]].returnsTo
		if to.call == nil {
			return []string{"end"}
		}
		names := append([]string{to.call.Proc.Name}, l.pointNames(point{to.unit, to.call, before})...)
		if next := neighbour(to.call, +1); next != nil && firstLabel(next) != "" {
			names = slices.Insert(names, 1, words(to.call.Proc.Name, "before", firstLabel(next)))
		}
		return names
	})
	for i, b := range returns {
		b.Name = "return_to_" + names[i]
	}
}

// nameGroup tries each way to tell branches apart in turn. A move is a method that
// applications call, so its name depends only on its own step.
func (l *lowerer) nameGroup(s *model.State, group []*model.Branch, taken map[string]bool) {
	common := slices.Clone(l.details[group[0]].constants)
	for _, b := range group {
		for i := range common {
			if own := l.details[b].constants; i >= len(own) || own[i] != common[i] {
				common[i] = ""
			}
		}
	}
	constants := func(b *model.Branch, most int) string {
		var telling []string
		for i, constant := range l.details[b].constants {
			if len(telling) < most && (i >= len(common) || common[i] == "") {
				telling = append(telling, constant)
			}
		}
		return words(telling...)
	}
	moves := map[*model.Branch]bool{}
	for _, b := range s.Moves {
		moves[b] = true
	}
	unlessMove := func(suffix func(*model.Branch) string) func(*model.Branch) string {
		return func(b *model.Branch) string {
			if moves[b] {
				return ""
			}
			return suffix(b)
		}
	}
	for _, suffix := range []func(*model.Branch) string{
		func(b *model.Branch) string { return constants(b, 1) },
		func(b *model.Branch) string { return constants(b, len(l.details[b].constants)) },
		unlessMove(subjectWords), unlessMove(targetWords), unlessMove(sendWords), unlessMove(testWords),
	} {
		count := map[string]int{}
		for _, b := range group {
			count[fold(suffix(b))]++
		}
		group = slices.DeleteFunc(group, func(b *model.Branch) bool {
			name := words(l.details[b].base, suffix(b))
			if key := fold(suffix(b)); key == "" || count[key] > 1 || taken[fold(name)] {
				return false
			}
			b.Name, taken[fold(name)] = name, true
			return true
		})
	}
}

// numberRepeats numbers a branch whose number is also the constant of another, as in reply_2.
func numberRepeats(s *model.State) {
	branches := slices.Concat(s.Moves, s.Tries)
	names, _ := uniqueNames(len(branches), func(i int) []string { return []string{branches[i].Name} })
	for i, b := range branches {
		b.Name = names[i]
	}
}

// subjectWords names the sender that a branch waits for, or what its timer is about.
func subjectWords(b *model.Branch) string {
	if b.Receive != nil && b.Receive.From.Kind != model.Bind {
		return prefixed("from", exprWords(b.Receive.From))
	}
	if i := slices.IndexFunc(b.Guard, (*model.Op).IsTimer); i >= 0 {
		return exprWords(b.Guard[i].Args[0])
	}
	return ""
}

// targetWords names the state or the ending to which a branch leads.
func targetWords(b *model.Branch) string {
	switch exit := b.Exit; {
	case exit.Next != nil:
		return "to_" + exit.Next.Name
	case exit.Finish != nil && exit.Finish.Outcome.Kind == model.AtomLit && exit.Finish.Outcome.Text != b.Name:
		return prefixed("then", textWords(exit.Finish.Outcome.Text))
	case exit.Finish != nil:
		return "to_end"
	}
	return ""
}

// sendWords names the last message that a branch sends.
func sendWords(b *model.Branch) string {
	for _, op := range slices.Backward(b.Body) {
		if op.Kind == model.Send && op.Route.Message != nil {
			return "then_" + textWords(op.Route.Message.Name)
		}
	}
	return ""
}

var operatorWords = strings.NewReplacer("!=", " is not ", "=<", " at most ", ">=", " at least ", "==", " is ",
	"=", " is ", "<", " below ", ">", " above ", "[]", " empty ")

// testWords spells out the last test of a branch.
func testWords(b *model.Branch) string {
	tests := b.Guard
	if b.Receive != nil {
		tests = slices.Concat(tests, b.Receive.Constraint)
	}
	for _, op := range slices.Backward(tests) {
		if op.Text != "" && !cannotFail(op) {
			return prefixed("if", textWords(operatorWords.Replace(op.Text)))
		}
	}
	return "otherwise"
}

// constantsOf returns the constants in the message of step, other than the atoms that are in its label.
func constantsOf(step *analysis.Step) []string {
	var args []*model.Expr
	switch step.Kind {
	case analysis.Send:
		args = step.Action[len(step.Action)-1].Args
	case analysis.Receive:
		args = step.Receive.Args
	}
	var constants []string
	for _, arg := range args {
		arg.Walk(func(e *model.Expr) {
			if e.IsLiteral() && (e != arg || !strings.Contains(step.Label+"_", "_"+e.Text+"_")) {
				constants = append(constants, exprWords(e))
			}
		})
	}
	return constants
}

var numberWords = strings.NewReplacer("-", "minus_", ".", "_point_", "+", "")

// exprWords returns a variable or a constant as words joined by _.
func exprWords(e *model.Expr) string {
	switch {
	case e.Kind == model.Use:
		name, _, _ := strings.Cut(e.Var.Name, "#")
		return textWords(name)
	case e.Kind == model.IntLit:
		return numberWords.Replace(strconv.FormatInt(e.Int, 10))
	case e.Kind == model.FloatLit:
		return numberWords.Replace(strconv.FormatFloat(e.Float, 'g', -1, 64))
	case e.Kind == model.TextLit && e.Text == "":
		return "empty"
	}
	return textWords(e.Text)
}

func textWords(text string) string {
	return words(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return fold(string(r)) == "" })...)
}
