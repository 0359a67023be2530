package lower

import (
	"slices"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/model"
)

type unitKey struct {
	*cycle
	lane int
	// opening is set when no caller is in the middle of an exchange, so that the agent can be idle here.
	opening bool
}

// A unit is one compiled copy of a cycle, shared by all its callers. Only one call
// from outside can be in it at a time, so its variables are plain slots.
type unit struct {
	unitKey
	slots map[*model.Var]*model.Var
	owner func(*analysis.Proc) string

	// targets holds the calls from outside to which it may return. The zero site is the role's end.
	targets []site
	caller  *model.Var // which of several targets it is this time
	tags    map[site]*model.Expr

	recursive []*analysis.Step // the calls within it that are not last
	stack     *model.Stack
	frames    map[*analysis.Step]*model.Frame
	results   map[resultKey]*model.Var
}

// A site is a call in one copy of its caller.
type site struct {
	unit *unit
	call *analysis.Step
}

type resultKey struct {
	index    int
	typeName string
}

type laneKey struct{ parent, side int }

// slot returns the slot that keeps a variable of proc.
func (u *unit) slot(v *model.Var, proc *analysis.Proc) *model.Var {
	if u.slots[v] == nil {
		u.slots[v] = &model.Var{Name: v.Name, Owner: u.owner(proc), Pos: v.Pos, Type: v.Type, Slot: true, Unnamed: v.Unnamed}
	}
	return u.slots[v]
}

// result returns the slot through which the unit hands back value number index.
func (u *unit) result(index int, like *model.Var) *model.Var {
	key := resultKey{index, like.Type.String()}
	if u.results[key] == nil {
		u.results[key] = &model.Var{Name: "returned_" + like.Name, Owner: u.owner(u.procs[0]), Type: like.Type, Slot: true}
	}
	return u.results[key]
}

// returnsDirectly reports whether the unit always returns to the same place.
func (u *unit) returnsDirectly() bool { return len(u.targets) == 1 && len(u.recursive) == 0 }

func (l *lowerer) unitOf(key unitKey) *unit {
	if u := l.units[key]; u != nil {
		return u
	}
	u := &unit{
		unitKey: key,
		slots:   map[*model.Var]*model.Var{},
		tags:    map[site]*model.Expr{},
		frames:  map[*analysis.Step]*model.Frame{},
		results: map[resultKey]*model.Var{},
		owner: func(proc *analysis.Proc) string {
			if proc == l.entry.Proc {
				return ""
			}
			return proc.Name
		},
	}
	u.caller = &model.Var{Name: "Caller", Owner: key.procs[0].Name, Type: model.String, Slot: true, IsCaller: true}
	u.stack = &model.Stack{Name: key.procs[0].Name}
	l.units[key] = u
	l.unitList = append(l.unitList, u)
	return u
}

// calleeUnit returns the unit that a call in u enters.
func (l *lowerer) calleeUnit(u *unit, call *analysis.Step) *unit {
	if l.loops(call) || isLeaf(call.Callee) {
		return u
	}
	c := l.cycleOf[call.Callee]
	return l.unitOf(unitKey{c, l.lane(u, call), u.opening && l.mayOpen[c] && (l.opens[call] || isTail(call))})
}

// lane returns the lane in which a step of u runs.
func (l *lowerer) lane(u *unit, step *analysis.Step) int {
	side := enclosingSide(step)
	if side == nil {
		return u.lane
	}
	key := laneKey{l.lane(u, side.Parent), side.Index}
	if l.lanes[key] == 0 {
		l.lanes[key] = l.machine.Lanes
		if l.machine.Lanes++; l.machine.Lanes > maxLanes {
			l.refuse(side.Pos, "role %s has more than %d sides of par", l.entry.Role.Name, maxLanes-1)
		}
	}
	return l.lanes[key]
}

// findUnits makes every unit that the entry role can reach, with the places
// to which it returns, and returns that of the entry role.
func (l *lowerer) findUnits() *unit {
	l.findOpenings()
	root := l.unitOf(unitKey{l.cycleOf[l.entry.Proc], 0, true})
	sites := map[*unit][]site{}
	for i := 0; i < len(l.unitList) && !l.tooBig; i++ {
		u := l.unitList[i]
		for _, proc := range u.procs {
			l.listAlternatives(proc)
			for _, call := range proc.Calls {
				switch callee := l.calleeUnit(u, call); {
				case isLeaf(call.Callee):
				case callee != u:
					sites[callee] = append(sites[callee], site{u, call})
				case enclosingSide(call) != nil:
					l.faults.Errorf(call.Pos, "role %s reaches itself through par", call.Callee.Name).
						WithHint("move the call after the par, or loop in a helper that holds only this side")
					l.tooBig = true
				case !isTail(call):
					u.recursive = append(u.recursive, call)
				}
			}
		}
	}
	root.addTarget(site{})
	callersFirst := slices.Clone(l.unitList)
	slices.SortStableFunc(callersFirst, func(a, b *unit) int { return b.rank - a.rank })
	for _, u := range callersFirst {
		for _, s := range sites[u] {
			if s.call.Callee.Returns {
				u.addTarget(s.target())
			}
		}
	}
	return root
}

// target returns the place to which the call really returns: past a caller that would only return in turn.
func (s site) target() site {
	if isTail(s.call) && s.unit.returnsDirectly() {
		return s.unit.targets[0]
	}
	return s
}

func (u *unit) addTarget(target site) {
	if u.tags[target] == nil {
		u.tags[target] = &model.Expr{Kind: model.TextLit, Type: model.String}
		u.targets = append(u.targets, target)
	}
}

func (l *lowerer) listAlternatives(proc *analysis.Proc) {
	proc.Body.Walk(func(step *analysis.Step) {
		if step.Parent == nil || step.Parent.Kind != analysis.Choice {
			return
		}
		if l.alternatives[step] == nil {
			l.alternatives[step] = &model.Alternative{Pos: step.First().Pos, Text: step.First().Text, BareCall: step.Kind == analysis.Call && !step.Guarded}
		}
	})
}
