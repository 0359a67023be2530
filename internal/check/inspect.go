package check

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

// A finding is one place in the search at which something is wrong.
type finding struct {
	kind Kind
	node *node
	edge int // of the node, or -1 if the node itself is wrong
	// places is where in the spec it goes wrong. Findings that share a place have one cause.
	places []diag.Pos

	agents  []int // of the node's world: who is stuck or fails
	letter  *explore.Letter
	failure *explore.Failure
	never   *model.Never
	version *model.Version // that cannot read the letter
	// detour holds steps that others take from the node, before the edge, and that show what is wrong with it.
	detour []move
}

// A move is step number choice of an agent in a world.
type move struct {
	world         *explore.World
	agent, choice int
}

// errors returns the findings that are errors.
func (s *search) errors() []*finding {
	return slices.DeleteFunc(slices.Clone(s.findings), func(f *finding) bool {
		unasked := f.kind == OldAnswer && s.flooded[f.letter.Message] // and so is no answer
		return unasked || s.isExcused(f)
	})
}

// inspectStep looks at the step that is the last edge of n.
func (s *search) inspectStep(n *node, step *explore.Step) {
	add := func(kind Kind, pos diag.Pos, letter *explore.Letter) *finding {
		f := &finding{kind: kind, node: n, edge: len(n.edges) - 1, places: []diag.Pos{pos}, agents: []int{step.Agent}, letter: letter}
		s.findings = append(s.findings, f)
		return f
	}
	if step.TookSetAside {
		s.readLate[step.Took.Message] = true
	}
	if step.Kind == explore.Fails {
		add(Failure, step.Failure.Pos, nil).failure = step.Failure
	}
	if step.Kind != explore.Advances {
		return
	}
	s.checker.reached[step.State] = true
	s.spoke = s.spoke || len(step.Sent) > 0
	if letter := step.Unreadable; letter != nil {
		add(Unreadable, letter.Op.Pos, letter).version = step.UnreadableIn
	}
	for _, letter := range step.Dropped {
		if !s.IsLate(letter.Message) {
			add(Unread, letter.Op.Pos, letter)
		}
	}
	if step.Old {
		if detour, found := s.findFreshAnswer(n.world, step); found {
			add(OldAnswer, step.Branch.Pos, step.Took).detour = detour
		}
	}
	if s.loops.spins(n.world, step) {
		add(BusyLoop, step.State.Pos, nil)
	}
	if s.loops.floods(n.world, step) {
		for _, letter := range step.Sent {
			s.flooded[letter.Message] = true
		}
		s.warnOfStream(step.Sent[0])
	}
}

// findFreshAnswer returns steps of the others after which the agent that takes an old answer also has a fresh
// one. If none can come, the question needed no answer of its own, as a cancel does not, and nothing is mistaken.
func (s *search) findFreshAnswer(w *explore.World, take *explore.Step) (detour []move, found bool) {
	const mostTries, mostWorlds = 200, 300
	tries := s.oldAnswers[take.Branch]
	if tries < 0 || tries == mostTries {
		return nil, false
	}
	s.oldAnswers[take.Branch]++
	type reached struct {
		world  *explore.World
		detour []move
	}
	keyer, seen := explore.Keyer{System: s.System}, map[string]bool{}
	for pending := []reached{{world: w.Untwinned()}}; len(pending) > 0 && len(seen) < mostWorlds; pending = pending[1:] {
		at := pending[0]
		if at.world.HasFreshAnswer(take.Took) {
			s.oldAnswers[take.Branch] = -1
			return at.detour, true
		}
		for agent := range s.Agents {
			if agent == take.Agent || at.world.Ended(agent) {
				continue
			}
			for choice, step := range s.Moves(at.world, agent).Steps {
				if step.Next == nil {
					continue
				}
				if key := string(keyer.Key(step.Next).Text); !seen[key] {
					seen[key] = true
					pending = append(pending, reached{step.Next, append(slices.Clip(at.detour), move{at.world, agent, choice})})
				}
			}
		}
	}
	return nil, false
}

// inspectRest looks at a node at which the steps of all agents are known.
func (s *search) inspectRest(n *node, moves *agentMoves) {
	switch {
	case s.injectsFailure():
	case s.isOver(n.world, moves):
		s.addUnread(n, func(int, *explore.Letter) bool { return true })
		for _, never := range s.Protocol.Nevers {
			s.inspectPromise(n, never)
		}
		s.inspectIdle(n, moves)
		return
	default:
		s.warnOfLingering(n.world, moves)
	}
	if len(n.edges) == 0 && !n.open {
		s.inspectTerminal([]*node{n})
	}
}

// isOver reports whether a driver would end the conversation in w. Until an agent has ended, a timer keeps it going.
func (s *search) isOver(w *explore.World, moves *agentMoves) bool {
	ended, timed := false, false
	for agent := range s.Agents {
		switch {
		case w.Ended(agent):
			ended = true
		case !w.Idle(agent) || !moves.of(agent).Rests:
			return false
		default:
			timed = timed || moves.of(agent).Timed
		}
	}
	return ended || !timed
}

func (s *search) addUnread(n *node, isUnread func(agent int, letter *explore.Letter) bool) {
	for agent := range s.Agents {
		for _, letter := range n.world.Unread(agent) {
			if !s.IsLate(letter.Message) && isUnread(agent, letter) {
				s.findings = append(s.findings, &finding{kind: Unread, node: n, edge: -1, places: []diag.Pos{letter.Op.Pos}, letter: letter})
			}
		}
	}
}

// inspectPromise holds the outcomes at a node to a never directive.
func (s *search) inspectPromise(n *node, never *model.Never) {
	has := func(role, outcome string) bool {
		for agent, a := range s.Agents {
			if a.Role.Name == role && n.world.Outcome(agent) == outcome {
				return true
			}
		}
		return false
	}
	if never.Formula.Holds(has) {
		s.findings = append(s.findings, &finding{kind: Broken, node: n, edge: -1, places: []diag.Pos{never.Pos}, never: never})
	}
}

// inspectIdle looks, in a conversation that is over, for what a timer or a wake would still have had an idle agent do.
func (s *search) inspectIdle(n *node, moves *agentMoves) {
	for agent := range s.Agents {
		for _, step := range moves.of(agent).Steps {
			switch {
			case step.Kind != explore.Advances:
			case !step.TimedOut:
				s.warnOfUnsent(step)
			case s.passesOn(step):
				s.findings = append(s.findings, &finding{kind: LostData, node: n, edge: -1, places: []diag.Pos{step.Branch.Pos}, agents: []int{agent}})
			}
		}
	}
}

// passesOn reports whether a step, or one that follows before the agent waits again, passes on received data.
func (s *search) passesOn(first *explore.Step) bool {
	const mostSteps = 100
	steps := []*explore.Step{first}
	for i := 0; i < min(len(steps), mostSteps); i++ {
		step := steps[i]
		if step.PassesOn {
			return true
		}
		if next := step.Next; next != nil && !next.Ended(step.Agent) && !next.Idle(step.Agent) {
			steps = append(steps, s.Moves(next.Alone(), step.Agent).Steps...)
		}
	}
	return false
}

// inspectSilence reports a protocol in which all wait to be asked, which is otherwise a conversation that is over.
// A cast that is short of its usual size may well have nothing to say, and a role may well wait only for calls from outside.
func (s *search) inspectSilence() {
	usual := s.checker.options.Agents.Cast(s.Protocol)
	if s.spoke || s.cuts != (cuts{}) || len(s.findings) > 0 || !slices.Equal(s.Cast.Sizes, usual.Sizes) {
		return
	}
	last := s.nodes[len(s.nodes)-1]
	f := &finding{kind: Deadlock, node: last, edge: -1}
	for agent := range s.Agents {
		if last.world.Idle(agent) && !slices.ContainsFunc(last.world.States(agent), (*model.State).HearsOutside) {
			f.agents = append(f.agents, agent)
			f.places = append(f.places, last.world.States(agent)[0].Pos)
		}
	}
	if f.agents != nil {
		s.findings = append(s.findings, f)
	}
}
