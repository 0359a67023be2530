package takeover

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A future runs both machines side by side from some pair of states. It is a proof if they
// have the same branches everywhere, up to their ends or to states that are counterparts already.
type future struct {
	*matcher
	pairs map[*model.State]*model.State
	steps []step
	// needs says, for each old state, what the slots of its pair must hold.
	needs map[*model.State]map[*model.Var]*model.Expr
}

type step struct {
	from *model.State
	*comparison
}

// bestFuture returns the proof for s with the fewest other times, or nil. The states that have one behave alike.
func (m *matcher) bestFuture(s *model.State) (best *future) {
	rank := func(f *future) []int {
		t := f.pairs[s]
		return []int{unless(t == m.partners[s]), f.differences(), unless(t.Name == s.Name)}
	}
	for _, t := range m.New.States {
		if f := m.followFuture(s, t); f != nil && (best == nil || slices.Compare(rank(f), rank(best)) < 0) {
			best = f
		}
	}
	return best
}

// unless returns 0 if ok, and otherwise 1.
func unless(ok bool) int {
	if ok {
		return 0
	}
	return 1
}

// followFuture returns nil unless the new machine does from t what the old one does from s.
func (m *matcher) followFuture(s, t *model.State) *future {
	f := &future{matcher: m, pairs: map[*model.State]*model.State{}, needs: map[*model.State]map[*model.Var]*model.Expr{}}
	if !f.pair(s, t) || !f.settleNeeds() {
		return nil
	}
	for s := range f.pairs {
		if !f.isProved(s) && !f.showKnown(s) {
			return nil
		}
	}
	if !f.settleNeeds() {
		return nil
	}
	return f
}

// isProved reports whether the pair of s is its counterpart already.
func (f *future) isProved(s *model.State) bool {
	return f.Counterparts[s] != nil && f.Counterparts[s].State == f.pairs[s]
}

// pair pairs two states, and all that follow from them.
func (f *future) pair(s, t *model.State) bool {
	if f.pairs[s] != nil {
		return f.pairs[s] == t
	}
	f.pairs[s] = t
	f.needs[s] = map[*model.Var]*model.Expr{}
	if f.isProved(s) {
		return !slices.ContainsFunc(f.Counterparts[s].Values, func(v model.Store) bool { return !f.add(s, need{v.Slot, v.Value}) })
	}
	sameShape := s.Lane == t.Lane && s.Waits == t.Waits && len(s.Tries) == len(t.Tries) && len(s.Moves) == len(t.Moves)
	if !sameShape || !f.fitsPar(s, t) {
		return false
	}
	branches := inOrderOf(s, t)
	first := len(f.steps)
	for i, b := range s.Branches() {
		c := f.compareWhole(b, path{branches[i]})
		// A test with another bound may be of a value that now has another unit. Only the past can show that it has not.
		if c == nil || c.otherBounds > 0 || !c.sameExits() || !c.sameFinish() || !f.addAll(s, c.needs) {
			return false
		}
		f.steps = append(f.steps, step{s, c})
	}
	for i, b := range s.Branches() {
		if !slices.EqualFunc(b.Exit.Targets(), f.steps[first+i].next.last().Exit.Targets(), f.pair) {
			return false
		}
	}
	return slices.EqualFunc(f.oldPars.within[s], f.newPars.within[t], f.pair)
}

// fitsPar reports whether the sides of a par would all be in one par of the new machine, though each has a proof of its own.
func (f *future) fitsPar(s, t *model.State) bool {
	sides := len(f.oldPars.starts[s])
	if sides != len(f.newPars.starts[t]) {
		return false
	}
	return sides == 0 || f.Counterparts[s] == nil && (f.partners[s] == nil || f.partners[s] == t)
}

// inOrderOf returns the branches of t. The order of moves means nothing, so they are put in that of s if they have the same names.
func inOrderOf(s, t *model.State) []*model.Branch {
	branches := slices.Clone(t.Tries)
	for _, move := range s.Moves {
		i := slices.IndexFunc(t.Moves, func(b *model.Branch) bool { return b.Name == move.Name })
		if i < 0 {
			return t.Branches()
		}
		branches = append(branches, t.Moves[i])
	}
	return branches
}

func (c *comparison) sameFinish() bool {
	a, b := c.old[0].Exit.Finish, c.next.last().Exit.Finish
	if a == nil || b == nil {
		return a == b
	}
	return c.same(a.Outcome, b.Outcome, 0) && c.sameAll(a.Values, b.Values, 0) && c.sameAll(a.Bound, b.Bound, 0)
}

// add reports whether n agrees with what is needed in s already, and can be met.
func (f *future) add(s *model.State, n need) bool {
	if !isKeptIn(f.pairs[s], n.slot) {
		return true
	}
	if known := f.needs[s][n.slot]; known != nil {
		return sameSource(known, n.value)
	}
	f.needs[s][n.slot] = n.value
	if n.value.Var == nil {
		return f.isStorable(n.value, n.slot)
	}
	return isKeptIn(s, n.value.Var)
}

func (f *future) addAll(s *model.State, needs []need) bool {
	return !slices.ContainsFunc(needs, func(n need) bool { return !f.add(s, n) })
}

// settleNeeds passes needs back along the branches, until there are no more.
func (f *future) settleNeeds() bool {
	for grew := true; grew; {
		grew = false
		for _, step := range slices.Backward(f.steps) {
			before := len(f.needs[step.from])
			for _, target := range step.old[0].Exit.Targets() {
				if !f.passBack(step, target) {
					return false
				}
			}
			grew = grew || len(f.needs[step.from]) > before
		}
	}
	return true
}

func (f *future) passBack(step step, target *model.State) bool {
	last := step.next.last()
	for slot, source := range f.needs[target] {
		if !isKept(last, slot) || f.newPars.isLeftToOthers(slot, f.pairs[step.from], &last.Exit, f.pairs[target]) {
			continue
		}
		if needs, ok := step.needsBefore(need{slot, source}); !ok || !f.addAll(step.from, needs) {
			return false
		}
	}
	return true
}

// showKnown finds a source for each variable that a decision only shows to the handler. No use says which it
// is, so it must be bound in the same place and way as an old one, or else have the name by which the handler knows that.
func (f *future) showKnown(s *model.State) bool {
	t := f.pairs[s]
	for i, known := range t.Known {
		slot := known.Value.Var
		if f.needs[s][slot] != nil {
			continue
		}
		at := slices.IndexFunc(s.Known, func(old model.Known) bool { return old.Name == known.Name })
		if len(s.Known) == len(t.Known) && f.hasOriginsOf(slot, s.Known[i].Value.Var) {
			at = i
		}
		if at < 0 || !s.Known[at].Value.Type.Equal(slot.Type) || !f.add(s, need{slot, s.Known[at].Value}) {
			f.noteLack(s, slot)
			return false
		}
	}
	return true
}

func (f *future) noteLack(s *model.State, slot *model.Var) {
	if f.Lacking[s] == nil {
		f.Lacking[s] = slot
	}
}

func (f *future) differences() (n int) {
	for _, step := range f.steps {
		n += step.differences()
	}
	return n
}

// isAlike reports whether a future from the start shows that no agent could tell the two machines apart, but by the clock.
func (f *future) isAlike() bool {
	for slot, source := range f.needs[f.Old.States[0]] {
		if source.Var != nil && slices.Index(f.New.Inputs, slot) != slices.Index(f.Old.Inputs, source.Var) {
			return false // its caller now gives that value in another place
		}
	}
	return !slices.ContainsFunc(f.steps, func(step step) bool {
		old, next := step.old[0].Receive, step.next.last().Receive
		otherStale := old != nil && old.Discards() != next.Discards()
		return otherStale || step.from.Idle != f.pairs[step.from].Idle || !sameConstants(step.comparison)
	})
}

// sameConstants reports whether no constant of the old branch has become a variable.
func sameConstants(c *comparison) bool {
	return !slices.ContainsFunc(c.needs, func(n need) bool { return n.value.Var == nil })
}

// adopt gives a counterpart to each state of a proof that has none. The proof may be nil.
func (m *matcher) adopt(f *future) {
	if f == nil {
		return
	}
	for s, t := range f.pairs {
		if m.Counterparts[s] != nil {
			continue
		}
		counterpart := &model.Counterpart{State: t}
		for _, slot := range m.New.Slots {
			if source := f.needs[s][slot]; source != nil {
				counterpart.Values = append(counterpart.Values, model.Store{Slot: slot, Value: source})
			}
		}
		m.Counterparts[s] = counterpart
		delete(m.Lacking, s)
	}
}
