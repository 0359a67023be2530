package lower

import (
	"cmp"
	"iter"
	"math/big"
	"math/bits"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// maxRanges bounds the test by which a snapshot finds out whether a slot that
// shares its field is live. That keeps generated code linear in the spec.
const maxRanges = 8

// A group is slots that can share a field: wherever two of them are live, they are equal.
type group struct {
	slots []*model.Var
	// leaving holds, for each branch after which one of the slots is live, the value that it has then.
	// The nil branch stands for the start of the machine.
	leaving map[*model.Branch]*model.Expr
}

// A grouper puts slots that are copies of one another into groups.
type grouper struct {
	m       *model.Machine
	copies  []model.Store // the stores that give one slot the value of another
	sources map[*model.Var][]*model.Var
	groups  map[*model.Var]*group // of the slots that may share a field
	liveIn  map[*model.Var][]model.Range
}

// shareFields lays out the fields of m, and makes its code use them in place of slots.
func shareFields(m *model.Machine, live *liveness, alwaysZero varSet) {
	g := &grouper{m: m, sources: map[*model.Var][]*model.Var{}, groups: map[*model.Var]*group{}, liveIn: map[*model.Var][]model.Range{}}
	g.findCopies()
	g.findValues(live)
	// One merge can allow another, by showing that two values are the same.
	for merged := true; merged; {
		merged = false
		for _, store := range g.copies {
			merged = g.merge(store.Slot, store.Value.Var) || merged
		}
	}
	g.layOut(alwaysZero)
	fieldOf := renaming(m.Layout.FieldOf)
	for _, b := range codeOf(m) {
		*b = *fieldOf.branch(b)
		stored := varSet{}
		var stores []model.Store
		for _, store := range b.Exit.Stores {
			if field := fieldOf[store.Slot]; store.Value.Var != field && !stored[field] {
				stored[field] = true
				stores = append(stores, model.Store{Slot: field, Value: store.Value})
			}
		}
		b.Exit.Stores = stores
	}
	for _, s := range m.States {
		for _, known := range s.Known {
			s.Code.Known = append(s.Code.Known, model.Known{Name: known.Name, Value: fieldOf.expr(known.Value)})
		}
	}
}

func (g *grouper) findCopies() {
	for _, b := range codeOf(g.m) {
		for _, store := range b.Exit.Stores {
			if source := store.Value.Var; source != nil && source.Slot && source.Type.Equal(store.Slot.Type) {
				g.copies = append(g.copies, store)
				g.sources[store.Slot] = append(g.sources[store.Slot], source)
				for _, slot := range []*model.Var{store.Slot, source} {
					g.groups[slot] = &group{[]*model.Var{slot}, map[*model.Branch]*model.Expr{}}
				}
			}
		}
	}
}

// findValues finds where each slot is live and what it holds. The sides of a par take
// turns, so that no one state says what is live. A slot that is live in one keeps its own field.
func (g *grouper) findValues(live *liveness) {
	numbered, reads := map[int]*model.Var{}, map[*model.Var]*model.Expr{}
	var candidates big.Int
	for slot := range g.groups {
		numbered[slot.Number], reads[slot] = slot, model.Read(slot)
		candidates.SetBit(&candidates, slot.Number, 1)
	}
	liveAt := func(s *model.State) iter.Seq[int] { return ones(new(big.Int).And(live.inState[s], &candidates)) }
	for i, s := range g.m.States {
		for number := range liveAt(s) {
			slot := numbered[number]
			ranges := g.liveIn[slot]
			if last := len(ranges) - 1; last >= 0 && ranges[last].Last == i-1 {
				ranges[last].Last = i
			} else {
				g.liveIn[slot] = append(ranges, model.Range{First: i, Last: i})
			}
			if s.Lane > 0 || s.After || len(g.liveIn[slot]) > maxRanges {
				candidates.SetBit(&candidates, number, 0)
				delete(g.groups, slot)
			}
		}
	}
	for number := range liveAt(g.m.States[0]) {
		slot := numbered[number]
		g.groups[slot].leaving[nil] = zero(slot.Type)
	}
	for _, input := range g.m.Inputs {
		if group := g.groups[input]; group != nil {
			group.leaving[nil] = model.Read(&model.Var{Type: input.Type})
		}
	}
	// In a helper, a slot that only its other callers need holds a value that equals no other.
	unknown := model.Read(&model.Var{Type: model.Term})
	for _, b := range codeOf(g.m) {
		after := live.after(b)
		for _, target := range b.Exit.Targets() {
			for number := range liveAt(target) {
				slot := numbered[number]
				value := reads[slot]
				if after.Bit(number) == 0 {
					value = unknown
				}
				g.groups[slot].leaving[b] = value
			}
		}
		for _, store := range b.Exit.Stores {
			if group := g.groups[store.Slot]; group != nil {
				group.leaving[b] = store.Value
			}
		}
	}
}

// ones yields the places of the bits that are set.
func ones(set *big.Int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range set.Bits() {
			for ; word != 0; word &= word - 1 {
				if !yield(i*bits.UintSize + bits.TrailingZeros(uint(word))) {
					return
				}
			}
		}
	}
}

// merge joins the groups of a slot and of one that is copied to it, if it can.
func (g *grouper) merge(slot, source *model.Var) bool {
	a, b := g.groups[slot], g.groups[source]
	if a == nil || b == nil || a == b {
		return false
	}
	isOutside := func(v *model.Var) bool { return g.groups[v] != a && g.groups[v] != b }
	// A helper that callers give several values would be misread if its field had the name of one of them.
	isAnother := func(v *model.Var) bool { return isOutside(v) && v.Owner != slot.Owner }
	if slot.Name != source.Name && slices.ContainsFunc(g.sources[slot], isAnother) {
		return false
	}
	same := func(x, y *model.Expr) bool {
		first, second := g.groups[x.Var], g.groups[y.Var]
		return x.Same(y) || first != nil && first == second || !isOutside(x.Var) && !isOutside(y.Var)
	}
	if len(a.leaving) < len(b.leaving) {
		a, b = b, a
	}
	for branch, value := range b.leaving {
		if other := a.leaving[branch]; other != nil && !same(value, other) {
			return false
		}
	}
	for branch, value := range b.leaving {
		a.leaving[branch] = value
	}
	for _, member := range b.slots {
		g.groups[member] = a
	}
	a.slots = append(a.slots, b.slots...)
	return true
}

func (g *grouper) layOut(alwaysZero varSet) {
	read := varSet{}
	for s, b := range codeOf(g.m) {
		b.WalkExprs(func(e *model.Expr) { read[e.Var] = true })
		for _, known := range s.Known {
			read[known.Value.Var] = true
		}
	}
	members := map[*group][]*model.Var{}
	for _, slot := range g.m.Slots {
		if group := g.groups[slot]; group != nil {
			members[group] = append(members[group], slot)
		}
	}
	layout := model.Layout{FieldOf: map[*model.Var]*model.Var{}, LiveIn: map[*model.Var][]model.Range{}}
	for _, slot := range g.m.Slots {
		if layout.FieldOf[slot] != nil || alwaysZero[slot] && !read[slot] {
			continue
		}
		field := slot
		if slots := members[g.groups[slot]]; len(slots) > 1 {
			field = bestNamed(slots)
			for _, member := range slots {
				layout.FieldOf[member], layout.LiveIn[member] = field, g.liveIn[member]
			}
		}
		layout.FieldOf[slot] = field
		layout.Fields = append(layout.Fields, field)
	}
	g.m.Layout = layout
}

// bestNamed returns the first slot with the name that the author has used most.
func bestNamed(slots []*model.Var) *model.Var {
	count := map[string]int{}
	for _, slot := range slots {
		if !slot.Unnamed {
			count[slot.Name]++
		}
	}
	return slices.MaxFunc(slots, func(a, b *model.Var) int { return cmp.Compare(count[a.Name], count[b.Name]) })
}
