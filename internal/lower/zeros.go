package lower

import (
	"math/big"
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// dropZeros keeps an ending from copying an output that is zero on every way to it.
// It also drops the stores to slots that are zero everywhere, and returns those slots.
func dropZeros(m *model.Machine) varSet {
	nonZero := nonZeroSlots(m)
	var anywhere big.Int
	for _, set := range nonZero {
		anywhere.Or(&anywhere, set)
	}
	alwaysZero := varSet{}
	for _, slot := range m.Slots {
		alwaysZero[slot] = slot != m.Outcome && !slices.Contains(m.Inputs, slot) && anywhere.Bit(slot.Number) == 0
	}
	for s, b := range codeOf(m) {
		b.Exit.Stores = slices.DeleteFunc(b.Exit.Stores, func(store model.Store) bool { return alwaysZero[store.Slot] })
		for i, store := range b.Exit.Stores {
			if alwaysZero[store.Value.Var] && store.Value.Type.Equal(store.Slot.Type) {
				b.Exit.Stores[i].Value = zero(store.Slot.Type)
			}
		}
		finish := b.Exit.Finish
		if finish == nil {
			continue
		}
		for i, out := range m.Outputs {
			if isZero(finish.Values[i], out.Type, nonZero[s]) {
				finish.Values[i] = zero(out.Type)
			}
			if out.Optional && isZero(finish.Bound[i], model.Bool, nonZero[s]) {
				finish.Bound[i] = zero(model.Bool)
			}
		}
	}
	return alwaysZero
}

func zero(t *model.Type) *model.Expr { return &model.Expr{Kind: model.Zero, Type: t} }

// isZero reports whether e is sure to be the zero value of t, given the slots that may not be zero.
func isZero(e *model.Expr, t *model.Type, nonZero *big.Int) bool {
	switch e.Kind {
	case model.Use:
		return e.Var.Slot && e.Type.Equal(t) && nonZero.Bit(e.Var.Number) == 0
	case model.AtomLit:
		return e.Text == "false" && e.Type.Kind == model.BoolType && e.Type.Equal(t)
	}
	return e.Kind == model.Zero
}

// nonZeroSlots returns, for each state, the numbers of the slots that may not be zero in it.
func nonZeroSlots(m *model.Machine) map[*model.State]*big.Int {
	sets := map[*model.State]*big.Int{}
	for _, s := range m.States {
		sets[s] = new(big.Int)
	}
	for _, input := range m.Inputs {
		start := sets[m.States[0]]
		start.SetBit(start, input.Number, 1)
	}
	var after, joined big.Int
	spread := func(s *model.State) (grew bool) {
		for _, b := range slices.Concat(s.Code.Tries, s.Code.Moves) {
			after.Set(sets[s])
			for _, store := range b.Exit.Stores {
				bit := uint(1)
				if isZero(store.Value, store.Slot.Type, sets[s]) {
					bit = 0
				}
				after.SetBit(&after, store.Slot.Number, bit)
			}
			for _, target := range b.Exit.Targets() {
				if joined.Or(sets[target], &after).Cmp(sets[target]) != 0 {
					sets[target].Set(&joined)
					grew = true
				}
			}
		}
		return grew
	}
	for _, component := range slices.Backward(graph.Components(m.States, (*model.State).Targets)) {
		for grew := true; grew; {
			grew = false
			for _, s := range component {
				grew = spread(s) || grew
			}
		}
	}
	return sets
}
