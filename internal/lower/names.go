package lower

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/model"
)

// uniqueNames gives each of n things the first of its candidate names that no other
// would have at that level of detail. What still clashes is numbered, the first of them without its number.
func uniqueNames(n int, candidates func(int) []string) (names []string, numbered []bool) {
	names, numbered = make([]string, n), make([]bool, n)
	taken := map[string]bool{}
	lists := make([][]string, n)
	levels := 0
	for i := range n {
		if lists[i] = candidates(i); len(lists[i]) == 0 {
			lists[i] = []string{"next"}
		}
		levels = max(levels, len(lists[i]))
	}
	for level := range levels {
		at := func(i int) string { return lists[i][min(level, len(lists[i])-1)] }
		count := map[string]int{}
		for i := range n {
			if names[i] == "" {
				count[fold(at(i))]++
			}
		}
		for i := range n {
			if key := fold(at(i)); names[i] == "" && count[key] == 1 && !taken[key] {
				names[i], taken[key] = at(i), true
			}
		}
	}
	next := map[string]int{}
	for i := range n {
		numbered[i] = names[i] == ""
		for base := lists[i][0]; names[i] == ""; {
			name := base
			if next[base]++; next[base] > 1 {
				name += "_" + strconv.Itoa(next[base])
			}
			if !taken[fold(name)] {
				names[i], taken[fold(name)] = name, true
			}
		}
	}
	return names, numbered
}

// fold keeps of a name what survives in a Go identifier.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// words joins the parts that are not empty.
func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "_")
}

// prefixed returns word and label, or nothing if there is no label.
func prefixed(word, label string) string {
	if label == "" {
		return ""
	}
	return word + "_" + label
}

// firstLabel returns the label of the first step in step that has one.
func firstLabel(step *analysis.Step) string {
	for _, part := range step.Parts {
		if label := firstLabel(part); label != "" {
			return label
		}
	}
	return stepLabel(step)
}

// stepLabel names a call of a supplied role by its message.
func stepLabel(step *analysis.Step) string {
	if step.Kind == analysis.Call && step.Callee.Supplied {
		return step.Callee.Body.Label
	}
	return step.Label
}

// neighbour returns the step before (-1) or after (+1) step in its sequence, or nil.
func neighbour(step *analysis.Step, direction int) *analysis.Step {
	for ; step.Parent != nil && step.Parent.Kind == analysis.Sequence; step = step.Parent {
		if i := step.Index + direction; i >= 0 && i < len(step.Parent.Parts) {
			return step.Parent.Parts[i]
		}
	}
	return nil
}

// branchNames returns the candidate names of a branch that step commits after the given goals.
func branchNames(step *analysis.Step, goals []*model.Op) []string {
	guard := analysis.GuardLabel(goals)
	name, peer, next := cmp.Or(guard, firstLabel(step)), "", ""
	switch step.Kind {
	case analysis.Send:
		name, peer = step.Label, "to_"+step.Action[len(step.Action)-1].Route.Peer.String()
	case analysis.Receive:
		name, peer = step.Label, "from_"+step.Receive.Peer.String()
		guard = cmp.Or(guard, analysis.GuardLabel(step.Receive.Constraint))
	default:
		guard = ""
	}
	if following := neighbour(step, +1); following != nil {
		next = firstLabel(following)
	}
	if name = cmp.Or(name, next); name == "" {
		return nil
	}
	return []string{name, words(name, peer), words(name, prefixed("if", guard)), words(name, prefixed("then", next))}
}

// pointNames returns the candidate names of a point.
func (l *lowerer) pointNames(at point) []string {
	if at.phase == returning {
		return []string{words(at.unit.owner(at.unit.procs[0]), "returning")}
	}
	step := at.step
	owner, here := at.unit.owner(step.Proc), prefixed("before", firstLabel(step))
	var name string
	switch previous := neighbour(step, -1); {
	case at.phase == pastStep && step.Kind != analysis.Parallel:
		name, here = cmp.Or(prefixed("after", stepLabel(step.Last())), "before_end"), ""
	case at.phase == pastStep:
		name, here = "in_par", prefixed("of", firstLabel(step))
	case at.phase == pastGuard:
		name = cmp.Or(prefixed("after", analysis.GuardLabel(step.Guard)), here)
	case step == step.Proc.Body.First():
		return []string{cmp.Or(owner, "start"), words(step.Proc.Name, strconv.Itoa(step.Proc.Arity))}
	case previous != nil && stepLabel(previous.Last()) != "":
		name = "after_" + stepLabel(previous.Last())
	default:
		name, here = cmp.Or(here, "before_end"), ""
	}
	within := ""
	for outer := step; outer.Parent != nil && within == ""; outer = outer.Parent {
		if outer.Parent.Kind != analysis.Sequence && outer.First() != step {
			within = prefixed("on", firstLabel(outer))
		}
	}
	return []string{words(owner, name), words(owner, name, here), words(owner, within, name)}
}

// nameStates names the states, and the calls to which a unit can return.
func (l *lowerer) nameStates() {
	// Numbers, the last resort, follow the order of the source.
	points := l.pointsInOrder()
	names, _ := uniqueNames(1+len(points), func(i int) []string {
		if i == 0 {
			return []string{model.StateEnded}
		}
		return l.pointNames(points[i-1])
	})
	for i, at := range points {
		l.states[at].Name = names[1+i]
	}
	for _, u := range l.unitList {
		sites := slices.Clone(u.targets)
		for _, call := range u.recursive {
			sites = append(sites, site{u, call})
		}
		names, _ := uniqueNames(len(sites), func(i int) []string {
			if sites[i].call == nil {
				return []string{"end"}
			}
			return l.pointNames(point{sites[i].unit, sites[i].call, before})
		})
		for i, s := range sites {
			if i < len(u.targets) {
				u.tags[s].Text = names[i]
			} else if frame := u.frames[s.call]; frame != nil {
				frame.Name = names[i]
			}
		}
	}
}
