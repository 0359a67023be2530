package takeover

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A helper with several callers keeps the name of the call to which it must return. That name comes from what stands
// around the call, so an edit nearby changes it. The pairing of names here is only a guess, which the proofs then rest on or refute.

// guessCalls renames the calls of the old machine. Those in seen have been found to be made at the same place as a new one.
// Each other keeps its name if it can, and those that are left are paired in order.
func (m *matcher) guessCalls(seen map[model.Call]string) {
	m.Calls = map[model.Call]string{}
	for slot, next := range m.callerSlots() {
		olds, free := m.Old.CallsOf(slot), m.New.CallsOf(next)
		give := func(choose func(old string) string) {
			olds = slices.DeleteFunc(olds, func(old string) bool {
				i := slices.Index(free, choose(old))
				if i >= 0 {
					m.Calls[model.Call{Slot: slot, Name: old}] = free[i]
					free = slices.Delete(free, i, i+1)
				}
				return i >= 0
			})
		}
		give(func(old string) string { return seen[model.Call{Slot: slot, Name: old}] })
		give(func(old string) string { return old })
		if len(olds) == len(free) {
			give(func(string) string { return free[0] })
		}
		for _, old := range olds {
			m.Calls[model.Call{Slot: slot, Name: old}] = "removed " + old // since another call may have been given its name
		}
	}
	m.callNames = map[*model.Expr]string{}
	for call, literal := range m.Old.Calls() {
		if name, renamed := m.Calls[call]; renamed {
			m.callNames[literal] = name
		}
	}
}

// callerSlots pairs the slots that hold the names of calls: by the name of the helper, and the rest in order.
func (m *matcher) callerSlots() map[*model.Var]*model.Var {
	callers := func(slots []*model.Var) []*model.Var {
		return slices.DeleteFunc(slices.Clone(slots), func(slot *model.Var) bool { return !slot.IsCaller })
	}
	pairs, free := map[*model.Var]*model.Var{}, callers(m.New.Slots)
	olds := slices.DeleteFunc(callers(m.Old.Slots), func(old *model.Var) bool {
		i := slices.IndexFunc(free, func(slot *model.Var) bool { return sameName(old, slot) })
		if i >= 0 {
			pairs[old] = free[i]
			free = slices.Delete(free, i, i+1)
		}
		return i >= 0
	})
	for i, old := range olds {
		if len(olds) == len(free) {
			pairs[old] = free[i]
		}
	}
	return pairs
}

// noteCalls adds the calls that branches which are alike make to seen, and reports whether that changes a guess.
func (p *past) noteCalls(seen map[model.Call]string) (changed bool) {
	slots := p.callerSlots()
	for _, b := range p.Old.Branches() {
		like := p.likes[b]
		for _, store := range b.Exit.Stores {
			call := model.Call{Slot: store.Slot, Name: store.Value.Text}
			if like == nil || slots[store.Slot] == nil || seen[call] != "" {
				continue
			}
			if name := like.resolve(value{model.Read(slots[store.Slot]), len(like)}); name.IsLiteral() {
				seen[call] = name.Text
				changed = changed || p.Calls[call] != name.Text
			}
		}
	}
	return changed
}
