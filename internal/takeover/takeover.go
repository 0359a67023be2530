// Package takeover finds the state of a new machine in which each state of an old one can go on.
//
// Names prove nothing, since an edit can move a name to another place. A state has a counterpart only by one of two proofs:
//
//   - by its past (past.go): the new machine, given the same messages and answers, would have come to that state with those values;
//   - by its future (future.go): from that state the new machine does just what the old one would have done,
//     until it ends or comes to a state that has a counterpart.
//
// Neither says that the agent still fits its peers. That is for the checker.
package takeover

import (
	"cmp"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A matcher holds what is known of two versions of one machine.
type matcher struct {
	*model.Takeover
	oldPars, newPars       pars
	oldOrigins, newOrigins origins
	// partners holds the state to which the same past leads, even where that is no proof by itself.
	partners map[*model.State]*model.State
	// callNames holds Calls by the literals of the old machine.
	callNames map[*model.Expr]string
}

// Find returns the way in which the machine next takes over from old.
func Find(old, next *model.Machine) *model.Takeover {
	m := &matcher{
		Takeover: &model.Takeover{
			Old: old, New: next,
			Counterparts: map[*model.State]*model.Counterpart{}, Lacking: map[*model.State]*model.Var{},
			Stacks: pairStacks(old, next),
		},
		oldPars: findPars(old), newPars: findPars(next), oldOrigins: findOrigins(old), newOrigins: findOrigins(next),
	}
	m.guessCalls(nil)
	if whole := m.followFuture(old.States[0], next.States[0]); whole != nil {
		m.adopt(whole)
		m.Alike = whole.isAlike()
		m.Outputs = pairsOf(old.Outputs, next.Outputs, samePlaces(len(old.Outputs)))
		return m.Takeover
	}
	m.followPast()
	for _, s := range old.States {
		if m.Counterparts[s] == nil {
			m.adopt(m.bestFuture(s))
		}
	}
	name := func(out *model.Output) string { return out.Name }
	m.Outputs = pairsOf(old.Outputs, next.Outputs, Places(namesOf(old.Outputs, name), namesOf(next.Outputs, name)))
	return m.Takeover
}

// Places gives, for each of the old names in a list of arguments, its place in the new list, or -1.
// A name that has gone is taken to be renamed if a new one stands in its place. One that has changed places with another has no place,
// since the two may as well have been renamed.
func Places(old, next []string) []int {
	places := make([]int, len(old))
	for i, name := range old {
		at := slices.Index(next, name)
		sameLength := len(old) == len(next)
		switch {
		case sameLength && (next[i] == name || at < 0 && !slices.Contains(old, next[i])):
			places[i] = i
		case sameLength:
			places[i] = -1
		default:
			places[i] = at
		}
	}
	return places
}

func samePlaces(n int) []int {
	places := make([]int, n)
	for i := range places {
		places[i] = i
	}
	return places
}

func pairsOf[T comparable](old, next []T, places []int) map[T]T {
	pairs := map[T]T{}
	for i, at := range places {
		if 0 <= at && at < len(next) {
			pairs[old[i]] = next[at]
		}
	}
	return pairs
}

func namesOf[T any](list []T, name func(T) string) []string {
	names := make([]string, len(list))
	for i, item := range list {
		names[i] = name(item)
	}
	return names
}

// pairStacks pairs the stacks whose frames are alike. No push or pop on any other matches.
func pairStacks(old, next *model.Machine) map[*model.Stack]*model.Stack {
	pairs := map[*model.Stack]*model.Stack{}
	unpaired := slices.Clone(next.Stacks)
	for _, stack := range old.Stacks {
		i := slices.IndexFunc(unpaired, func(other *model.Stack) bool { return sameStack(stack, other) })
		if i >= 0 {
			pairs[stack] = unpaired[i]
			unpaired = slices.Delete(unpaired, i, i+1)
		}
	}
	return pairs
}

// sameStack also requires each slot to have one source in all frames, since it is stored under one key.
func sameStack(old, next *model.Stack) bool {
	sources := map[*model.Var]*model.Var{}
	sameSlot := func(a, b *model.Var) bool {
		sources[b] = cmp.Or(sources[b], a)
		return sources[b] == a && a.Type.Equal(b.Type)
	}
	sameFrame := func(a, b *model.Frame) bool { return a.Name == b.Name && slices.EqualFunc(a.Saved, b.Saved, sameSlot) }
	return old.Name == next.Name && slices.EqualFunc(old.Frames, next.Frames, sameFrame)
}

// isStorable reports whether a slot can be given a constant without running the code of its Go type.
func (m *matcher) isStorable(constant *model.Expr, slot *model.Var) bool {
	switch kind := slot.Type.Kind; {
	case constant.Kind == model.Zero:
		return true
	case slot.Type.Go != nil:
		return false
	case constant.Kind == model.IntLit:
		return kind == model.IntType || kind == model.TermType
	case constant.Kind == model.AtomLit || constant.Kind == model.TextLit:
		return kind == model.StringType || kind == model.BoolType || kind == model.TermType
	}
	return constant.IsEmptyList()
}

func isConstant(e *model.Expr) bool { return e.Kind == model.Zero || e.IsLiteral() || e.IsEmptyList() }

func sameName(a, b *model.Var) bool { return a.Name == b.Name && a.Owner == b.Owner }
