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
}

// errors returns the findings that are errors.
func (s *search) errors() []*finding {
	return slices.DeleteFunc(slices.Clone(s.findings), func(f *finding) bool {
		return f.kind == Stale && !s.repeated[f.letter.Message] // with only one answer there is no old one
	})
}

// inspectStep looks at the step that is the last edge of n.
func (s *search) inspectStep(n *node, step *explore.Step) {
	add := func(kind Kind, pos diag.Pos, letter *explore.Letter) {
		s.findings = append(s.findings, &finding{kind, n, len(n.edges) - 1, []diag.Pos{pos}, []int{step.Agent}, letter, step.Failure})
	}
	if step.Failure != nil {
		add(Failure, step.Failure.Pos, nil)
		return
	}
	s.reached[step.State] = true
	for _, alternative := range step.Branch.Alternatives {
		s.taken[alternative] = true
	}
	s.spoke = s.spoke || len(step.Sent) > 0
	for _, letter := range step.Dropped {
		if !letter.IsLate() {
			add(Unread, letter.Op.Pos, letter)
		}
	}
	for _, letter := range step.Repeated {
		s.repeated[letter.Message] = true
	}
	if step.Stale {
		add(Stale, step.Branch.Pos, step.Took)
	}
	if s.loops.spins(n.world, step) {
		add(BusyLoop, step.State.Pos, nil)
	}
	if letter := s.loops.floods(n.world, step); letter != nil {
		s.addStream(letter)
	}
}

func (s *search) addStream(letter *explore.Letter) {
	same := func(other *explore.Letter) bool {
		return s.Agents[other.From].Role == s.Agents[letter.From].Role && s.Agents[other.To].Role == s.Agents[letter.To].Role
	}
	if !slices.ContainsFunc(s.streams, same) {
		s.streams = append(s.streams, letter)
	}
}

// inspectEnd looks for unread messages if the conversation is over at n, and for a deadlock if nobody has a step.
func (s *search) inspectEnd(n *node, moves *agentMoves) {
	if len(n.edges) == 0 && !n.cut {
		s.inspectTerminal([]*node{n})
		return
	}
	for agent := range s.Agents {
		reads := slices.ContainsFunc(moves.of(agent).Steps, func(step *explore.Step) bool { return step.Took != nil })
		if !n.world.Ended(agent) && (!n.world.Idle(agent) || reads) || moves.of(agent).Blocked {
			return
		}
	}
	s.addUnread(n, func(int, *explore.Letter) bool { return true })
}

func (s *search) addUnread(n *node, isUnread func(agent int, letter *explore.Letter) bool) {
	for agent := range s.Agents {
		for _, letter := range n.world.Unread(agent) {
			if !letter.IsLate() && isUnread(agent, letter) {
				s.findings = append(s.findings, &finding{kind: Unread, node: n, edge: -1, places: []diag.Pos{letter.Op.Pos}, letter: letter})
			}
		}
	}
}

// inspect looks at a set of nodes that can all reach each other.
func (s *search) inspect(component []*node) {
	if len(component) == 1 && !slices.Contains(successors(component[0]), component[0]) {
		return
	}
	members := map[*node]bool{}
	for _, n := range component {
		members[n] = true
	}
	for _, n := range component {
		for _, e := range n.edges {
			if e.piles != nil && members[e.to] {
				s.addStream(e.piles)
			}
		}
	}
	if isTerminal(component) {
		s.inspectTerminal(component)
	}
}

// inspectSilence reports a protocol in which all wait to be asked, which is otherwise a conversation that is over.
func (s *search) inspectSilence() {
	if s.spoke || s.cuts != (cuts{}) || len(s.findings) > 0 {
		return
	}
	last := s.nodes[len(s.nodes)-1]
	f := &finding{kind: Deadlock, node: last, edge: -1}
	for agent := range s.Agents {
		if last.world.Idle(agent) {
			f.agents, f.places = append(f.agents, agent), append(f.places, last.world.States(agent)[0].Pos)
		}
	}
	if f.agents != nil {
		s.findings = append(s.findings, f)
	}
}

// A career is all that one agent does in a component.
type career struct {
	moves, blocked bool
	takes          map[*model.Message]bool
}

// inspectTerminal looks for agents that never move and messages that are never taken in a component that cannot be left.
func (s *search) inspectTerminal(component []*node) {
	careers := s.careers(component)
	first := component[0]
	for agent := range s.Agents {
		if c := careers[seat{first, agent}]; c.blocked && !c.moves {
			s.cuts.mailbox = true // with more room it might have gone on
			return
		}
	}
	for _, n := range component {
		f := &finding{kind: Deadlock, node: n, edge: -1}
		for agent := range s.Agents {
			if !careers[seat{n, agent}].moves && !n.world.Ended(agent) && !n.world.Idle(agent) {
				f.agents = append(f.agents, agent)
				for _, state := range n.world.States(agent) {
					f.places = append(f.places, state.Pos)
				}
			}
		}
		if f.agents != nil {
			s.findings = append(s.findings, f)
		}
		s.addUnread(n, func(agent int, letter *explore.Letter) bool { return !careers[seat{n, agent}].takes[letter.Message] })
	}
}

// A seat is one agent of one node.
type seat struct {
	*node
	agent int
}

// careers follows each agent round a component, through the renamings of its edges.
func (s *search) careers(component []*node) map[seat]*career {
	careers := map[seat]*career{}
	for agent := range s.Agents {
		c := &career{}
		for work := []seat{{component[0], agent}}; len(work) > 0; {
			at := work[len(work)-1]
			if work = work[:len(work)-1]; careers[at] != nil {
				continue
			}
			careers[at] = c
			c.blocked = c.blocked || slices.Contains(at.blocked, at.agent)
			for agent := range s.Agents { // the steps of all but one of a set of twins are left out
				if at.world.Twin(agent) == at.world.Twin(at.agent) {
					work = append(work, seat{at.node, agent})
				}
			}
			for _, e := range at.edges {
				if e.agent == at.agent {
					if c.moves = true; c.takes == nil {
						c.takes = map[*model.Message]bool{}
					}
					c.takes[e.took] = true
				}
				work = append(work, seat{e.to, e.renamed(at.agent)})
			}
		}
	}
	return careers
}
