// Package lower turns an analysed spec into state machines. The rules of
// choice, calls and par are applied here and nowhere else.
//
// Each state is made by running the spec symbolically from one place, along each
// way that a choice there can start, until the next place at which a machine may
// have to rest. What a path binds is held in locals and stored only at its exit,
// so a branch that is not taken has nothing to undo.
//
// The passes in optimize.go then derive from each state the code that the emitter prints.
package lower

import (
	"cmp"
	"slices"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// Limits on one machine.
const (
	maxLanes    = 64
	maxBranches = 10_000  // of one state
	maxWork     = 500_000 // branches and calls of all states
)

// Lower completes the program's protocol with a machine for each entry role.
// The protocol may be used only if no error was reported.
func Lower(program *analysis.Program, faults *diag.List) *model.Protocol {
	protocol := program.Protocol
	calls := newCallGraph(program.Entries)
	alternatives := map[*analysis.Step]*model.Alternative{}
	for _, entry := range program.Entries {
		l := &lowerer{
			callGraph: calls, protocol: protocol, entry: entry, faults: faults,
			machine:      &model.Machine{Role: entry.Role, Lanes: 1},
			units:        map[unitKey]*unit{},
			lanes:        map[laneKey]int{},
			states:       map[point]*model.State{},
			flags:        map[*model.Var]*model.Var{},
			alternatives: alternatives,
			details:      map[*model.Branch]*detail{},
			outcomeSlot:  &model.Var{Name: "Outcome", Type: model.Term, Slot: true, IsOutcome: true},
		}
		l.lower()
		entry.Role.Machine = l.machine
		protocol.Machines = append(protocol.Machines, l.machine)
	}
	listReceives(protocol)
	for _, m := range protocol.Machines {
		checkOutsideSenders(m, faults)
	}
	if !faults.HasErrors() {
		checkNevers(protocol, faults)
	}
	return protocol
}

// A lowerer builds the machine of one entry role.
type lowerer struct {
	*callGraph
	protocol *model.Protocol
	entry    analysis.Entry
	machine  *model.Machine
	faults   *diag.List

	opens    map[*analysis.Step]bool // the receives that open the entry role, and the calls that lead to them
	mayOpen  map[*cycle]bool
	units    map[unitKey]*unit
	unitList []*unit
	lanes    map[laneKey]int
	states   map[point]*model.State
	points   []point // of the machine's states, in the same order
	work     int
	tooBig   bool

	outcomeSlot  *model.Var
	flags        map[*model.Var]*model.Var // for each output, whether it is bound
	alternatives map[*analysis.Step]*model.Alternative
	details      map[*model.Branch]*detail // of the branches whose plain names clash
}

func (l *lowerer) lower() {
	m, proc := l.machine, l.entry.Proc
	root := l.findUnits()
	if l.tooBig {
		return
	}
	for _, in := range proc.In {
		m.Inputs = append(m.Inputs, root.slot(in, proc))
	}
	for i, out := range proc.Out {
		m.Outputs = append(m.Outputs, &model.Output{Name: out.Name, Type: out.Type, Optional: proc.Optional[i]})
	}
	l.state(point{unit: root, step: proc.Body.First()})
	for i := 0; i < len(m.States) && !l.tooBig; i++ {
		l.build(l.points[i], m.States[i])
	}
	if l.tooBig {
		return
	}
	l.nameStates()
	for i, at := range l.pointsInOrder() {
		m.States[i] = l.states[at]
	}
	for _, u := range l.unitList {
		if u.stack != nil && len(u.stack.Frames) > 0 {
			m.Stacks = append(m.Stacks, u.stack)
		}
	}
	prune(m)
	markIdle(m)
	l.listOutcomes()
	l.listMethods()
	l.nameBranches()
	l.optimize()
}

// pointsInOrder returns the start, and then the other points in the order of the source, brackets aside.
func (l *lowerer) pointsInOrder() []point {
	place := func(at point) diag.Pos {
		return firstStep(cmp.Or(at.step, at.unit.procs[0].Body)).Pos
	}
	points := slices.Clone(l.points)
	slices.SortStableFunc(points[1:], func(a, b point) int {
		x, y := place(a), place(b)
		return cmp.Or(cmp.Compare(x.File.Name, y.File.Name), cmp.Compare(x.Offset, y.Offset))
	})
	return points
}

// spend counts one piece of work, and reports whether the machine is still within its limit.
func (l *lowerer) spend(at *analysis.Step) bool {
	if l.work++; l.work > maxWork {
		l.refuse(at.Pos, "role %s is too large: it has more than %d branches and calls", l.entry.Role.Name, maxWork)
	}
	return !l.tooBig
}

func (l *lowerer) refuse(pos diag.Pos, format string, name string, limit int) {
	if !l.tooBig {
		l.faults.Errorf(pos, format, name, limit)
	}
	l.tooBig = true
}
