package lower

import (
	"slices"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/model"
)

// after runs a committed path on from the end of step.
func (p *path) after(step *analysis.Step) model.Exit {
	for {
		switch parent := step.Parent; {
		case parent == nil && p.caller == nil:
			return p.leaveUnit()
		case parent == nil:
			step = p.pop()
		case parent.Kind == analysis.Parallel:
			return p.endSide(step)
		case parent.Kind == analysis.Sequence && step.Index+1 < len(parent.Parts):
			return p.enter(parent.Parts[step.Index+1])
		default:
			p.shared = p.shared || parent.Kind == analysis.Choice
			step = parent
		}
	}
}

// enter runs a committed path into step, or ends it at the step's own state.
func (p *path) enter(step *analysis.Step) model.Exit {
	step = step.First()
	switch {
	case step.Kind == analysis.Parallel && !p.shared:
		return p.fork(step)
	case !p.spend(step) || !p.goesOnInto(step):
		return p.rest(step, before)
	}
	p.run(step.Guard)
	return p.pastGuard(step)
}

// goesOnInto reports whether step can run as a part of the branch before it.
func (p *path) goesOnInto(step *analysis.Step) bool {
	const longest = 32 // ops of one branch
	switch {
	case step.Kind == analysis.Call && !step.Guarded && len(step.Action) <= 1:
		return !isLeaf(step.Callee) || isEnding(step.Callee)
	case step.Kind == analysis.Null && !step.Guarded && len(step.Guard) == 0:
		return step.Parent.Kind != analysis.Sequence || step.Index == len(step.Parent.Parts)-1 || !p.shared
	case step.Kind != analysis.Send && step.Kind != analysis.Call && step.Kind != analysis.Null:
		return false
	}
	// The machine must be able to yield between a send and the next handler call.
	asksAfterSend := p.sent && model.HasOp(step.Guard, model.OfKind(model.Ask))
	return !p.shared && !asksAfterSend && !step.HasTimer() && len(step.Params) == 0 && len(p.ops) < longest
}

// pastGuard runs a committed path on from the true guard of step.
func (p *path) pastGuard(step *analysis.Step) model.Exit {
	switch {
	case step.Kind == analysis.Send && len(step.Params) > 0,
		step.Kind == analysis.Call && isLeaf(step.Callee) && !isEnding(step.Callee):
		if step.Guarded {
			return p.rest(step, pastGuard)
		}
		return p.rest(step, before)
	case step.Kind == analysis.Call:
		p.push(step)
		if isLeaf(step.Callee) {
			p.run(step.Callee.Body.Guard)
			return p.after(step.Callee.Body)
		}
		return p.rest(step.Callee.Body.First(), before)
	}
	p.run(step.Action)
	return p.after(step)
}

// rest ends the path at the state of a step.
func (p *path) rest(step *analysis.Step, phase phase) model.Exit {
	return p.exit(p.state(point{p.unit, step, phase}))
}

func (p *path) fork(par *analysis.Step) model.Exit {
	p.forks = append(p.forks, pendingFork{unit: p.unit, par: par})
	return p.exit(nil)
}

func (p *path) endSide(side *analysis.Step) model.Exit {
	if len(p.forks) > 0 { // its lane has yet to start, and so cannot end
		return p.rest(side, pastStep)
	}
	exit := p.exit(nil)
	exit.Joins = p.state(point{p.unit, side.Parent, pastStep})
	return exit
}

// exit ends the path with its innermost lane at next, or ended if that is nil.
func (p *path) exit(next *model.State) model.Exit {
	exit := model.Exit{Stores: p.settle(&p.frame, nil)}
	for _, pending := range slices.Backward(p.forks) {
		fork := model.Fork{Parent: p.lane(pending.unit, pending.par)}
		for _, side := range pending.par.Parts {
			if side != pending.side {
				fork.Starts = append(fork.Starts, p.state(point{pending.unit, side.First(), before}))
			} else {
				fork.Starts = append(fork.Starts, next)
			}
		}
		exit.Forks = slices.Insert(exit.Forks, 0, fork)
		next = p.state(point{pending.unit, pending.par, pastStep})
	}
	exit.Next = next
	if p.outcome != nil {
		exit.Stores = append(exit.Stores, model.Store{Slot: p.outcomeSlot, Value: p.outcome})
	}
	return exit
}

// settle returns the stores, and adds the pushes, that make the frames of a path
// real, from the outermost to f. callee is the frame that f has called, or nil.
func (p *path) settle(f, callee *frame) []model.Store {
	var stores []model.Store
	if f.caller != nil {
		stores = p.settle(f.caller, f)
	}
	if callee == nil {
		return append(stores, f.stores()...)
	}
	call, u := callee.call, callee.unit
	switch {
	case u != f.unit && len(u.targets) > 1 && call.Callee.Returns:
		stores = append(stores, model.Store{Slot: u.caller, Value: u.tags[site{f.unit, call}.target()]})
	case u == f.unit && !call.Callee.Returns && len(u.recursive) > 0:
		p.add(&model.Op{Kind: model.Unwind, Pos: call.Pos, Stack: u.stack})
	case u == f.unit && !isTail(call):
		push := &model.Op{Kind: model.Push, Pos: call.Pos, Text: call.Text, Frame: p.frameOf(u, call)}
		for _, v := range p.savedVars(call) {
			push.Args = append(push.Args, f.read(v))
		}
		p.add(push)
	}
	if u != f.unit && !isTail(call) {
		stores = append(stores, f.stores()...)
	}
	return stores
}

// stores returns a store for each variable that the path has bound in f.
func (f *frame) stores() []model.Store {
	var stores []model.Store
	seen := map[*model.Var]bool{}
	for b := f.bound; b != nil; b = b.earlier {
		if slot := f.unit.slot(b.variable, f.proc); !seen[slot] {
			seen[slot] = true
			if b.value.Kind != model.Use || b.value.Var != slot {
				stores = append(stores, model.Store{Slot: slot, Value: b.value})
			}
		}
	}
	slices.Reverse(stores)
	return stores
}
