package takeover

import (
	"maps"
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// A past runs both machines side by side from their starts, along the branches that they have in common.
//
// A state is proved if every way to it is of such branches. A loop that has changed does not spoil the state at which it
// begins: the agent has been there before, and by coming back the old machine has said that the same is left to do.
type past struct {
	*matcher
	// changed holds the old branches for which the new machine has no like.
	changed map[*model.Branch]bool
	// loopStarts holds the states to which a changed branch can lead back.
	loopStarts map[*model.State]bool
	// spoilt holds the other states to which one can lead.
	spoilt map[*model.State]bool

	likes map[*model.Branch]path
	facts map[*model.State]facts
}

// facts gives, for slots of the new machine, all that they are sure to equal: slots of the old machine, and
// at most one constant. A slot that is left out is not needed on any way to the state, and so may hold anything.
type facts map[*model.Var][]*model.Expr

func (f facts) meet(needs []need) bool {
	return !slices.ContainsFunc(needs, func(n need) bool {
		sources, needed := f[n.slot]
		return needed && !slices.ContainsFunc(sources, func(e *model.Expr) bool { return sameSource(e, n.value) })
	})
}

// followPast gives a counterpart to each state whose past proves one.
func (m *matcher) followPast() {
	p, seen := m.newPast(), map[model.Call]string{}
	for p.noteCalls(seen) {
		m.guessCalls(seen)
		p = m.newPast()
	}
	for s, t := range m.partners {
		if !p.spoilt[s] {
			p.conclude(s, t)
		}
	}
}

func (m *matcher) newPast() *past {
	p := &past{matcher: m, changed: map[*model.Branch]bool{}, loopStarts: map[*model.State]bool{}}
	for before := -1; before != len(p.changed)+len(p.loopStarts); {
		before = len(p.changed) + len(p.loopStarts)
		p.spread()
		p.findSpoilt()
	}
	return p
}

// spread finds the partners and their facts. What it finds is void if it has found another branch to be changed.
func (p *past) spread() {
	start := p.Old.States[0]
	p.partners = map[*model.State]*model.State{}
	p.likes = map[*model.Branch]path{}
	p.facts = map[*model.State]facts{}
	p.arrive(start, p.New.States[0], p.factsAtStart())
	for work := []*model.State{start}; len(work) > 0; work = work[1:] {
		s := work[0]
		for _, b := range s.Branches() {
			if p.changed[b] || b.Exit.Finish != nil {
				continue
			}
			c := p.findLike(s, b)
			if c == nil || !p.agreesWithPartners(c) {
				p.changed[b] = true
				continue
			}
			exit := &c.next.last().Exit
			p.likes[b] = c.next
			for i, target := range b.Exit.Targets() {
				if partner := exit.Targets()[i]; p.arrive(target, partner, p.factsAfter(s, c, target, partner)) {
					work = append(work, target)
				}
			}
		}
	}
}

func (p *past) agreesWithPartners(c *comparison) bool {
	if like := p.likes[c.old[0]]; like != nil && !slices.Equal(like, c.next) {
		return false
	}
	return slices.EqualFunc(c.old[0].Exit.Targets(), c.next.last().Exit.Targets(), func(s, t *model.State) bool {
		return p.partners[s] == nil || p.partners[s] == t
	})
}

func (p *past) factsAtStart() facts {
	name := func(v *model.Var) string { return v.Name }
	inputs := pairsOf(p.Old.Inputs, p.New.Inputs, Places(namesOf(p.Old.Inputs, name), namesOf(p.New.Inputs, name)))
	f := facts{}
	for _, slot := range keptIn(p.New, p.New.States[0]) {
		f[slot] = nil
		isInput, isOutcome := slices.Contains(p.New.Inputs, slot), slot.IsOutcome
		for _, old := range keptIn(p.Old, p.Old.States[0]) {
			bothUnset := !isInput && !slices.Contains(p.Old.Inputs, old) && isOutcome == old.IsOutcome
			if (inputs[old] == slot || bothUnset) && old.Type.Equal(slot.Type) {
				f[slot] = append(f[slot], model.Read(old))
			}
		}
		if isOutcome {
			f[slot] = append(f[slot], done)
		} else if !isInput {
			f[slot] = append(f[slot], &model.Expr{Kind: model.Zero, Type: slot.Type})
		}
	}
	return f
}

func keptIn(m *model.Machine, s *model.State) []*model.Var {
	return slices.DeleteFunc(slices.Clone(m.Slots), func(slot *model.Var) bool { return !isKeptIn(s, slot) })
}

// factsAfter returns what holds at a target of two branches that are alike.
func (p *past) factsAfter(s *model.State, c *comparison, target, partner *model.State) facts {
	before, after, last := p.facts[s], facts{}, c.next.last()
	olds := keptIn(p.Old, target)
	for _, slot := range keptIn(p.New, partner) {
		stored := c.next.resolve(value{model.Read(slot), len(c.next)})
		sources, needed := before[stored.Var]
		if !isKept(last, slot) || isSlot(stored.Expr) && !needed || p.newPars.isLeftToOthers(slot, p.partners[s], &last.Exit, partner) {
			continue
		}
		after[slot] = nil
		for _, old := range olds {
			if !old.Type.Equal(slot.Type) || partner != last.Exit.Joins && p.oldPars.isLeftToOthers(old, s, &c.old[0].Exit, target) {
				continue
			}
			if needs, ok := c.needsBefore(need{slot, model.Read(old)}); ok && before.meet(needs) {
				after[slot] = append(after[slot], model.Read(old))
			}
		}
		if !isSlot(stored.Expr) {
			sources = []*model.Expr{stored.Expr}
		}
		if i := slices.IndexFunc(sources, isConstant); i >= 0 {
			after[slot] = append(after[slot], sources[i])
		}
	}
	return after
}

// arrive notes another way to a state, and reports whether less is now known there.
func (p *past) arrive(s, partner *model.State, arriving facts) bool {
	if p.loopStarts[s] {
		// Nothing is known of the rounds since. A slot has kept its meaning if it is still made in the same ways.
		for slot, sources := range arriving {
			arriving[slot] = slices.DeleteFunc(sources, func(e *model.Expr) bool { return e.Var == nil || !p.hasOriginsOf(slot, e.Var) })
		}
	}
	known := p.facts[s]
	if known == nil {
		p.partners[s] = partner
		p.facts[s] = arriving
		return true
	}
	before := maps.Clone(known)
	for slot, sources := range arriving {
		known[slot] = slices.DeleteFunc(sources, func(e *model.Expr) bool { return !before.meet([]need{{slot, e}}) })
	}
	return !maps.EqualFunc(before, known, func(a, b []*model.Expr) bool { return len(a) == len(b) })
}

// findSpoilt follows each changed branch as far as the starts of the loops that it is in.
func (p *past) findSpoilt() {
	p.spoilt = map[*model.State]bool{}
	for from, b := range p.Old.Branches() {
		if !p.changed[b] {
			continue
		}
		seen := map[*model.State]bool{}
		for work := b.Exit.Targets(); len(work) > 0; work = work[1:] {
			switch s := work[0]; {
			case seen[s]:
			case p.isOnEveryWayTo(s, from):
				p.loopStarts[s] = true
			default:
				p.spoilt[s] = true
				work = append(work, s.Targets()...)
			}
			seen[work[0]] = true
		}
	}
}

func (p *past) isOnEveryWayTo(s, goal *model.State) bool {
	avoiding := func(at *model.State) []*model.State {
		if at == s {
			return nil
		}
		return at.Targets()
	}
	return s == goal || !slices.Contains(slices.Concat(graph.Components(p.Old.States[:1], avoiding)...), goal)
}

// conclude makes partner the counterpart of s, if each slot that it needs can be filled.
func (p *past) conclude(s, partner *model.State) {
	counterpart := &model.Counterpart{State: partner}
	for _, slot := range p.New.Slots {
		sources, needed := p.facts[s][slot]
		if !needed {
			continue
		}
		source := p.choose(slot, sources)
		if source == nil && slot.IsOutcome {
			source = p.oldOutcome(s)
		}
		if source == nil {
			p.Lacking[s] = slot
			return
		}
		counterpart.Values = append(counterpart.Values, model.Store{Slot: slot, Value: source})
	}
	p.Counterparts[s] = counterpart
}

// oldOutcome returns the outcome that the old machine has come to in s, or nil if it does not keep that.
// An outcome only names the last choice that was made, and the old name is still true of it.
func (p *past) oldOutcome(s *model.State) *model.Expr {
	switch slot := p.Old.Outcome; {
	case slot == nil:
		return done
	case isKeptIn(s, slot):
		return model.Read(slot)
	}
	return nil
}

var done = &model.Expr{Kind: model.AtomLit, Text: model.OutcomeDone, Type: model.Term}

// choose returns one of the values that a slot equals, or nil. Slots that were equal when a changed loop began may differ by now.
func (p *past) choose(slot *model.Var, sources []*model.Expr) *model.Expr {
	if i := slices.IndexFunc(sources, func(e *model.Expr) bool { return e.Kind == model.Zero }); i >= 0 {
		return sources[i] // it is not bound yet
	}
	slots := slices.DeleteFunc(slices.Clone(sources), isConstant)
	if i := slices.IndexFunc(slots, func(e *model.Expr) bool { return sameName(e.Var, slot) }); i >= 0 {
		return slots[i]
	}
	if len(slots) == 1 || len(slots) > 1 && len(p.loopStarts) == 0 {
		return slots[0]
	}
	if i := slices.IndexFunc(sources, isConstant); i >= 0 && p.isStorable(sources[i], slot) {
		return sources[i]
	}
	return nil
}
