package check

import (
	"slices"

	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// A loopFinder finds the loops that one agent can go round with no help from the others.
type loopFinder struct {
	keyer *explore.Keyer
	// Only a branch on a loop of the machine's own graph can be on one.
	onQuietLoop, onDeafLoop map[*model.Branch]bool
	// tried holds the states of an agent from which each branch has been followed.
	tried map[*model.Branch]map[string]bool
}

func newLoopFinder(keyer *explore.Keyer) *loopFinder {
	isDeaf := func(b *model.Branch) bool { return b.Receive == nil }
	return &loopFinder{
		keyer:      keyer,
		onDeafLoop: branchesOnLoops(keyer.Protocol, isDeaf),
		onQuietLoop: branchesOnLoops(keyer.Protocol, func(b *model.Branch) bool {
			return isDeaf(b) && !model.HasOp(b.Body, model.OfKind(model.Send))
		}),
		tried: map[*model.Branch]map[string]bool{},
	}
}

func branchesOnLoops(p *model.Protocol, allowed func(*model.Branch) bool) map[*model.Branch]bool {
	onLoop := map[*model.Branch]bool{}
	for _, m := range p.Machines {
		componentOf := map[*model.State]int{}
		for i, component := range graph.Components(m.States, func(s *model.State) []*model.State {
			var targets []*model.State
			for _, b := range s.Branches() {
				if allowed(b) {
					targets = append(targets, b.Exit.Targets()...)
				}
			}
			return targets
		}) {
			for _, s := range component {
				componentOf[s] = i
			}
		}
		for s, b := range m.Branches() {
			onLoop[b] = allowed(b) && slices.ContainsFunc(b.Exit.Targets(), func(t *model.State) bool { return componentOf[t] == componentOf[s] })
		}
	}
	return onLoop
}

// spins reports whether step starts a way back to the same state and values with no message and no handler call.
// Values that are unknown are known to be the same only if nothing is stored, or if nothing tests them.
func (l *loopFinder) spins(w *explore.World, step *explore.Step) bool {
	quiet := func(s *explore.Step) bool { return s.Quiet && l.onQuietLoop[s.Branch] }
	if !quiet(step) {
		return false
	}
	return l.returns(w, step, func(s *explore.Step) bool { return quiet(s) && !s.Guessed }) ||
		l.returns(w, step, func(s *explore.Step) bool {
			return quiet(s) && len(s.Branch.Exit.Stores) == 0 && !model.HasOp(s.Branch.Ops(), model.OfKind(model.Now))
		})
}

// floods returns a message of step if the agent can come back to send it again, and again, without receiving.
func (l *loopFinder) floods(w *explore.World, step *explore.Step) *explore.Letter {
	// A counter settles once it has passed the bound, so there is no use in trying many more states than that.
	tried := l.tried[step.Branch]
	if len(step.Sent) == 0 || !l.onDeafLoop[step.Branch] || len(tried) > 2*l.keyer.Counter+8 {
		return nil
	}
	if tried == nil {
		tried = map[string]bool{}
		l.tried[step.Branch] = tried
	}
	local := l.keyer.LocalKey(w, step.Agent)
	if tried[local] {
		return nil
	}
	tried[local] = true
	endless := func(s *explore.Step) bool {
		// A loop that tests and changes what is unknown, such as a list or a count, ends when that does.
		countsDown := s.Assumed && len(s.Branch.Guard) > 0 && len(s.Branch.Exit.Stores) > 0
		return l.onDeafLoop[s.Branch] && !countsDown
	}
	if l.returns(w, step, endless) {
		return step.Sent[0]
	}
	return nil
}

// returns reports whether allowed steps of one agent, the given one first, lead it back to its state in w.
func (l *loopFinder) returns(w *explore.World, first *explore.Step, allowed func(*explore.Step) bool) bool {
	const mostStates = 200
	start := l.keyer.LocalKey(w, first.Agent)
	seen := map[string]bool{}
	for steps := []*explore.Step{first}; len(steps) > 0 && len(seen) < mostStates; steps = steps[1:] {
		step := steps[0]
		if step.Next == nil || !allowed(step) {
			continue
		}
		key := l.keyer.LocalKey(step.Next, step.Agent)
		if key == start {
			return true
		}
		if !seen[key] {
			seen[key] = true
			steps = append(steps, l.keyer.Moves(step.Next.Alone(), step.Agent).Steps...)
		}
	}
	return false
}
