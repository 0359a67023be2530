package takeover

import (
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// pars describes the pars of a machine. Each is known by the state at which its parent lane rests until the sides have joined.
type pars struct {
	starts map[*model.State][]*model.State // of each side
	// within gives, for a state of a side, the pars that it can be in.
	within map[*model.State][]*model.State
	// written holds the slots that each side sets. No other lane sets or reads them before the join.
	written map[side]map[*model.Var]bool
}

type side struct {
	par  *model.State
	lane int
}

func findPars(m *model.Machine) pars {
	p := pars{starts: map[*model.State][]*model.State{}, within: map[*model.State][]*model.State{}, written: map[side]map[*model.Var]bool{}}
	for _, b := range m.Branches() {
		for _, fork := range b.Exit.Forks {
			p.starts[restOf(&b.Exit, fork)] = fork.Starts
		}
	}
	for _, par := range m.States {
		for _, start := range p.starts[par] {
			p.addSide(par, start)
		}
	}
	return p
}

// restOf returns the state at which the parent lane of a fork rests.
func restOf(exit *model.Exit, fork model.Fork) *model.State {
	targets := exit.Targets()
	return targets[slices.IndexFunc(targets, func(s *model.State) bool { return s.Lane == fork.Parent })]
}

func (p pars) addSide(par, start *model.State) {
	next := func(s *model.State) []*model.State {
		states := slices.Clone(p.starts[s])
		for _, b := range s.Branches() {
			if b.Exit.Next != nil {
				states = append(states, b.Exit.Next)
			}
		}
		return states
	}
	written := map[*model.Var]bool{}
	for _, s := range slices.Concat(graph.Components([]*model.State{start}, next)...) {
		if s.Lane == start.Lane {
			p.within[s] = append(p.within[s], par)
		}
		for _, b := range s.Branches() {
			for _, store := range b.Exit.Stores {
				written[store.Slot] = true
			}
		}
	}
	p.written[side{par, start.Lane}] = written
}

// isLeftToOthers reports whether, on the way from s by an exit to one of its targets, the value of a slot is for another lane to settle.
func (p pars) isLeftToOthers(slot *model.Var, s *model.State, exit *model.Exit, target *model.State) bool {
	if target == exit.Joins {
		return !p.written[side{target, s.Lane}][slot]
	}
	for _, fork := range exit.Forks {
		for _, start := range fork.Starts {
			if p.written[side{restOf(exit, fork), start.Lane}][slot] && !p.isOnSide(target, start) {
				return true
			}
		}
	}
	return false
}

// isOnSide reports whether s is the start of a side, or of a side of a par with which that begins.
func (p pars) isOnSide(s, start *model.State) bool {
	return s == start || slices.ContainsFunc(p.starts[start], func(inner *model.State) bool { return p.isOnSide(s, inner) })
}
