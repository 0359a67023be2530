package lower

import (
	"math/big"
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// For prune, a helper may return to any of its callers, so that what one of them needs after
// the call seems to be needed before every other call too. That would keep many slots from sharing
// a field. The liveness here follows a call only to its own return. Within the helper, what any
// caller needs is still live, since a state does not say who has called.

// A liveness holds the slots whose values the code of a machine may still read, as sets of numbers.
type liveness struct {
	inState map[*model.State]*big.Int
	before  map[*model.Branch]*big.Int
	calls   map[callTag]call
}

// A callTag is what a branch stores as it calls a helper that has several callers.
type callTag struct {
	caller *model.Var
	text   string
}

type call struct {
	returnsBy *model.Branch
	outer     *big.Int // the slots that the helper cannot reach
}

// listCalls returns the calls of each helper that has several callers.
func (l *lowerer) listCalls() map[callTag]call {
	calls := map[callTag]call{}
	if l.machine.Lanes > 1 { // another lane may run during the call
		return calls
	}
	units := slices.Clone(l.unitList)
	slices.SortStableFunc(units, func(a, b *unit) int { return b.rank - a.rank })
	var seen, outer big.Int
	for i, u := range units {
		if i > 0 && u.rank < units[i-1].rank {
			outer.Set(&seen)
		}
		for _, slot := range u.slots {
			seen.SetBit(&seen, slot.Number, 1)
		}
		if s := l.states[point{unit: u, phase: returning}]; s != nil {
			unreached := new(big.Int).Set(&outer)
			for j, target := range u.targets {
				calls[callTag{u.caller, u.tags[target].Text}] = call{s.Code.Tries[len(u.recursive)+j], unreached}
			}
		}
	}
	return calls
}

// findLiveness also drops the stores of constants and slots that it finds to be needless.
func findLiveness(m *model.Machine, calls map[callTag]call) *liveness {
	live := &liveness{inState: map[*model.State]*big.Int{}, before: map[*model.Branch]*big.Int{}, calls: calls}
	for _, s := range m.States {
		set := new(big.Int)
		for _, known := range s.Known {
			set.SetBit(set, known.Value.Var.Number, 1)
		}
		live.inState[s] = set
	}
	for _, b := range codeOf(m) {
		live.before[b] = new(big.Int)
	}
	components := graph.Components(m.States, (*model.State).Targets)
	for grew := true; grew; {
		grew = false
		for _, component := range components {
			for _, s := range slices.Backward(component) {
				for _, b := range slices.Concat(s.Code.Tries, s.Code.Moves) {
					grew = live.visit(s, b) || grew
				}
			}
		}
	}
	for _, b := range codeOf(m) {
		b.Exit.Stores = neededStores(b, live.after(b))
	}
	return live
}

// record notes in the model what the code keeps, since another version may have to take that over.
func (live *liveness) record(m *model.Machine) {
	for _, s := range m.States {
		s.Kept.Set(live.inState[s])
		code := slices.Concat(s.Code.Tries, s.Code.Moves)
		for i, b := range s.Branches() {
			b.Kept = live.after(code[i])
		}
	}
}

func (live *liveness) visit(s *model.State, b *model.Branch) (grew bool) {
	set := live.after(b)
	needed := *b
	needed.Exit.Stores = neededStores(b, set)
	for _, store := range b.Exit.Stores {
		set.SetBit(set, store.Slot.Number, 0)
	}
	needed.WalkExprs(func(e *model.Expr) {
		if e.Kind == model.Use && e.Var.Slot {
			set.SetBit(set, e.Var.Number, 1)
		}
	})
	grew = set.Cmp(live.before[b]) != 0
	live.before[b] = set
	live.inState[s].Or(live.inState[s], set)
	return grew
}

// after returns the slots that may be read once b has been taken.
func (live *liveness) after(b *model.Branch) *big.Int {
	set := new(big.Int)
	for _, target := range b.Exit.Targets() {
		set.Or(set, live.inState[target])
	}
	for _, store := range b.Exit.Stores {
		if c, ok := live.calls[callTag{store.Slot, store.Value.Text}]; ok {
			set.AndNot(set, new(big.Int).AndNot(c.outer, live.before[c.returnsBy]))
		}
	}
	return set
}

// neededStores keeps a store that may fail or that reads a local, whether or not its slot is live.
func neededStores(b *model.Branch, liveAfter *big.Int) []model.Store {
	return slices.DeleteFunc(slices.Clone(b.Exit.Stores), func(store model.Store) bool {
		value := store.Value
		isPlain := len(value.Args) == 0 && (value.Var == nil || value.Var.Slot) && value.Type.ConvertsTo(store.Slot.Type)
		return isPlain && liveAfter.Bit(store.Slot.Number) == 0
	})
}
