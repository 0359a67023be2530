package lower

import (
	"slices"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/model"
)

// savedVars returns the variables that a recursive call must find again when it returns.
func (l *lowerer) savedVars(call *analysis.Step) []*model.Var {
	vars := l.outputVars(call.Proc)
	for b := call.GuardedScope; b != nil; b = b.Earlier {
		if b.Certain() && !slices.Contains(vars, b.Var) {
			vars = append(vars, b.Var)
		}
	}
	slices.Reverse(vars)
	return vars
}

func (l *lowerer) frameOf(u *unit, call *analysis.Step) *model.Frame {
	if u.frames[call] == nil {
		f := &model.Frame{Stack: u.stack}
		for _, v := range l.savedVars(call) {
			f.Saved = append(f.Saved, u.slot(v, call.Proc))
		}
		u.frames[call] = f
		u.stack.Frames = append(u.stack.Frames, f)
	}
	return u.frames[call]
}

// leaveUnit ends a path whose proc was entered before the path began.
func (p *path) leaveUnit() model.Exit {
	outputs := p.outputs()
	if p.unit.returnsDirectly() {
		return p.returnTo(p.unit.targets[0], outputs)
	}
	p.bound = nil
	exit := p.exit(p.state(point{unit: p.unit, phase: returning}))
	for i, v := range p.outputVars(p.proc) {
		if slot := p.unit.result(i, v); outputs[i].Var != slot {
			exit.Stores = append(exit.Stores, model.Store{Slot: slot, Value: outputs[i]})
		}
	}
	return exit
}

// expected returns the variables that hold what a return to target hands over.
func (l *lowerer) expected(target site) []*model.Var {
	if target.call == nil {
		return l.outputVars(l.entry.Proc)
	}
	return l.outputVars(target.call.Callee)
}

// returnTo runs the path on after the call at target, or ends the role.
func (p *path) returnTo(target site, outputs []*model.Expr) model.Exit {
	// A last call may drop outputs, and one proc of a cycle may have fewer than the one that was called.
	var values []*model.Expr
	for i, v := range p.expected(target) {
		if i < len(outputs) && outputs[i].Type.Equal(v.Type) {
			values = append(values, outputs[i])
		} else {
			values = append(values, &model.Expr{Kind: model.Zero, Type: v.Type})
		}
	}
	if target.call == nil {
		return p.finish(values)
	}
	p.frame = frame{unit: target.unit, proc: target.call.Proc}
	p.shared = true
	p.takeOutputs(target.call, values)
	return p.after(target.call)
}

func (p *path) finish(outputs []*model.Expr) model.Exit {
	finish := &model.Finish{Outcome: p.outcome}
	if p.outcome == nil {
		finish.Outcome = model.Read(p.outcomeSlot)
	}
	for i, output := range p.machine.Outputs {
		value, bound := outputs[2*i], outputs[2*i+1]
		if !output.Optional {
			bound = nil
		}
		finish.Values, finish.Bound = append(finish.Values, value), append(finish.Bound, bound)
	}
	return model.Exit{Finish: finish}
}

// buildReturn builds the state that finds out to which call a unit returns.
func (l *lowerer) buildReturn(u *unit, s *model.State) {
	s.Text, s.Returning = "the end of "+u.procs[0].Name, true
	results := func(target site) []*model.Expr {
		var values []*model.Expr
		for i, v := range l.expected(target) {
			values = append(values, model.Read(u.result(i, v)))
		}
		return values
	}
	add := func(p *path, target site, guard []*model.Op, exit model.Exit) {
		b := &model.Branch{Name: "return", Pos: s.Pos, Quote: "return from the role", Guard: guard, Body: p.ops, Exit: exit}
		if target.call != nil {
			b.Pos, b.Text = target.call.Pos, "return from "+target.call.Text
			b.Quote = b.Text
		}
		l.details[b] = &detail{base: b.Name, returnsTo: target}
		s.Tries = append(s.Tries, b)
	}
	for _, call := range u.recursive {
		p := &path{lowerer: l, frame: frame{unit: u, proc: call.Proc}}
		pop := &model.Op{Kind: model.Pop, Pos: call.Pos, Text: call.Text, Frame: l.frameOf(u, call)}
		for _, v := range l.savedVars(call) {
			local := &model.Var{Name: v.Name, Pos: v.Pos, Type: v.Type}
			p.assign(v, model.Read(local))
			pop.Results = append(pop.Results, model.Binder(local))
		}
		p.takeOutputs(call, results(site{u, call}))
		add(p, site{u, call}, []*model.Op{pop}, p.after(call))
	}
	for i, target := range u.targets {
		var guard []*model.Op
		if i < len(u.targets)-1 {
			guard = []*model.Op{{Kind: model.Match, Pos: s.Pos, Args: []*model.Expr{model.Read(u.caller)}, Results: []*model.Expr{u.tags[target]}}}
		}
		p := &path{lowerer: l, frame: frame{unit: u}}
		add(p, target, guard, p.returnTo(target, results(target)))
	}
}
