package analysis

import (
	"strings"
	"unicode"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

// warnOfTypos warns of each variable that stands once in its clause and is
// one slip of the finger away from another variable there.
func warnOfTypos(t *roleTable, faults *diag.List) {
	for _, r := range t.roles {
		for _, c := range r.clauses {
			count := map[string]int{}
			var firsts []*parser.Term
			c.walkVariables(func(v *parser.Term) {
				if count[v.Text]++; count[v.Text] == 1 {
					firsts = append(firsts, v)
				}
			})
			// Names that are one edit apart share a key, so no pair of names has to be compared.
			near := map[string][]string{}
			add := func(name string) {
				for _, key := range editKeys(name) {
					near[key] = append(near[key], name)
				}
			}
			for _, v := range firsts {
				if count[v.Text] > 1 {
					add(v.Text)
				}
			}
			for _, v := range firsts {
				if count[v.Text] > 1 {
					continue
				}
				if other := likelyMeant(v.Text, near); other != "" {
					faults.Warnf(v.Pos, "variable %s is used only once", v.Text).WithHint("did you mean %s?", other).WithReplacement(v.Text, other)
				}
				add(v.Text)
			}
		}
	}
}

// editKeys returns name, and name without each one of its letters. Very short names have only
// the first, since they all resemble each other, as have very long ones.
func editKeys(name string) []string {
	runes := []rune(strings.ToLower(name))
	keys := []string{string(runes)}
	if len(runes) < 3 || len(runes) > 64 {
		return keys
	}
	for i := range runes {
		keys = append(keys, string(runes[:i])+string(runes[i+1:]))
	}
	return keys
}

func likelyMeant(name string, near map[string][]string) string {
	for _, key := range editKeys(name) {
		for _, other := range near[key][:min(len(near[key]), 8)] {
			if _, close := diag.Nearest(name, []string{other}); close && stem(name) != stem(other) && !strings.HasPrefix(name, "_") {
				return other
			}
		}
	}
	return ""
}

// stem drops what authors vary on purpose, as in Bid, Bids and Bid2.
func stem(name string) string {
	return strings.TrimSuffix(strings.TrimRightFunc(name, unicode.IsDigit), "s")
}

func (c *clause) walkVariables(visit func(*parser.Term)) {
	agent := func(a *parser.Agent) {
		walkVariables(a.Role, visit)
		walkVariables(a.ID, visit)
	}
	agent(c.head)
	walkSteps(c.body, func(step parser.Def) {
		switch step := step.(type) {
		case *parser.Send:
			walkVariables(step.Message, visit)
			agent(step.To)
		case *parser.Receive:
			walkVariables(step.Message, visit)
			agent(step.From)
		case *parser.Call:
			agent(step.Role)
		}
		for _, cond := range conditionsOf(step) {
			walkGoals(cond, true, func(goal *parser.Term) { walkVariables(goal, visit) })
		}
	})
}

// conditionsOf returns the conditions of a send, a receive, a call or a null. Any of them may be nil.
func conditionsOf(step parser.Def) []parser.Cond {
	switch step := step.(type) {
	case *parser.Send:
		return []parser.Cond{step.Guard}
	case *parser.Receive:
		return []parser.Cond{step.Before, step.After}
	case *parser.Call:
		return []parser.Cond{step.Guard}
	case *parser.Null:
		return []parser.Cond{step.Goal, step.Guard}
	}
	return nil
}

func walkVariables(t *parser.Term, visit func(*parser.Term)) {
	if t == nil {
		return
	}
	if t.Kind == parser.Variable {
		visit(t)
	}
	for _, arg := range t.Args {
		walkVariables(arg, visit)
	}
	walkVariables(t.Tail, visit)
}

// walkGoals calls visit for each goal of cond; for those under a "not" only if negated is set.
func walkGoals(cond parser.Cond, negated bool, visit func(*parser.Term)) {
	var parts []parser.Cond
	switch cond := cond.(type) {
	case *parser.All:
		parts = cond.Parts
	case *parser.Any:
		parts = cond.Parts
	case *parser.Not:
		if negated {
			parts = []parser.Cond{cond.Cond}
		}
	case *parser.Goal:
		visit(cond.Term)
	}
	for _, part := range parts {
		walkGoals(part, negated, visit)
	}
}

// warnIfNearBuiltin warns of a goal for the handler that looks like a misspelt timer or question about the cast.
func (cb *clauseBinder) warnIfNearBuiltin(goal *parser.Term) {
	candidates := map[int][]string{1: {"timeout", "deadline"}, 2: {"getPeers", "getPeer", "_findPeers"}}[len(goal.Args)]
	if near, ok := diag.Nearest(goal.Text, candidates); ok {
		cb.faults.Warnf(goal.Pos, "%s is not built in, so it becomes a method of the handler", goal.Text).
			WithHint("did you mean %s? If not, declare it with //lcc:constraint", near).WithReplacement(goal.Text, near)
	}
}
