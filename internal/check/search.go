package check

import (
	"cmp"
	"slices"

	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// A node is a world, standing for all that have its key.
type node struct {
	world *explore.World
	rank  []int
	edges []edge

	expanded bool
	full     bool // no agent's steps were put off
	// cut is set if steps are missing, so that nothing can be said of what cannot happen here.
	cut bool
	// blocked holds the agents that wait at a full mailbox.
	blocked []int
}

// An edge is step number choice of an agent.
type edge struct {
	to            *node // nil if the role fails
	agent, choice int
	messages      int
	// rename gives the agent of to.world that each agent has become. It is nil if each is itself.
	rename []int
	took   *model.Message
	piles  *explore.Letter // a message that a live agent will never read
}

func (e *edge) renamed(agent int) int {
	if e.rename == nil {
		return agent
	}
	return e.rename[agent]
}

type search struct {
	*explore.System
	options       Options
	everyOrder    bool
	keyer         explore.Keyer
	familiesFirst []int // the agents

	nodes []*node
	byKey map[string]*node
	next  int // the first node that is not expanded
	cuts  cuts

	findings []*finding
	repeated map[*model.Message]bool
	spoke    bool
	reached  map[*model.State]bool
	taken    map[*model.Alternative]bool
	loops    *loopFinder
	streams  []*explore.Letter
}

func newSearch(system *explore.System, options Options) *search {
	s := &search{
		System: system, options: options, everyOrder: options.Plain,
		keyer:    explore.Keyer{System: system, Symmetric: !options.Plain},
		byKey:    map[string]*node{},
		repeated: map[*model.Message]bool{}, reached: map[*model.State]bool{}, taken: map[*model.Alternative]bool{},
	}
	for _, anonymous := range []bool{true, false} {
		for agent, a := range s.Agents {
			if a.Anonymous == anonymous {
				s.familiesFirst = append(s.familiesFirst, agent)
			}
		}
	}
	s.loops = newLoopFinder(&s.keyer)
	return s
}

func runSearch(system *explore.System, options Options) *search {
	s := newSearch(system, options)
	s.run()
	return s
}

func (s *search) run() {
	s.visit(s.Start())
	for roots := s.nodes[:1]; len(roots) > 0; {
		s.expandAll()
		roots = s.stopIgnoring(roots)
	}
	for _, component := range graph.Components(s.nodes[:1], successors) {
		s.inspect(component)
	}
	s.inspectSilence()
}

func (s *search) expandAll() {
	// An error is reason enough to stop early: what follows from it is seldom news.
	const afterError = 2000
	for ; s.next < len(s.nodes); s.next++ {
		if len(s.nodes) > s.bound() || len(s.nodes) > afterError && s.next%256 == 0 && len(s.errors()) > 0 {
			s.cuts.states = true
			return
		}
		if s.options.Progress != nil && s.next%1024 == 0 {
			s.options.Progress(len(s.nodes))
		}
		s.expand(s.nodes[s.next], s.everyOrder)
	}
}

// bound returns how many states may be searched. A mailbox that can grow without bound multiplies the
// states by all that it can hold, and no search of it is whole, so by default it gets a smaller one.
func (s *search) bound() int {
	if len(s.streams) > 0 {
		return cmp.Or(s.options.States, DefaultStates/10)
	}
	return cmp.Or(s.options.States, DefaultStates)
}

// stopIgnoring finds each loop that cannot be left and in which some agent's steps are
// always put off. It takes all steps at one of its nodes, and returns those nodes.
func (s *search) stopIgnoring(roots []*node) []*node {
	var widened []*node
	for _, component := range graph.Components(roots, successors) {
		if !s.cuts.states && isTerminal(component) && !slices.ContainsFunc(component, func(n *node) bool { return n.full }) {
			widened = append(widened, component[0])
		}
	}
	for _, n := range widened {
		s.expand(n, true)
	}
	return widened
}

func successors(n *node) []*node {
	nodes := make([]*node, 0, len(n.edges))
	for _, e := range n.edges {
		if e.to != nil {
			nodes = append(nodes, e.to)
		}
	}
	return nodes
}

// isTerminal reports whether it is known that no step leads out of a component.
func isTerminal(component []*node) bool {
	inside := func(n *node) bool { return n == component[0] }
	if len(component) > 1 {
		members := map[*node]bool{}
		for _, n := range component {
			members[n] = true
		}
		inside = func(n *node) bool { return members[n] }
	}
	return !slices.ContainsFunc(component, func(n *node) bool {
		return !n.expanded || n.cut || slices.ContainsFunc(n.edges, func(e edge) bool { return !inside(e.to) })
	})
}

// visit returns the node of a world, and which of its agents each of the world's is.
func (s *search) visit(w *explore.World) (n *node, rename []int) {
	key, rank := s.keyer.Key(w)
	if n = s.byKey[string(key)]; n == nil {
		s.keyer.MarkTwins(w)
		n = &node{world: w, rank: slices.Clone(rank)}
		s.byKey[string(key)] = n
		s.nodes = append(s.nodes, n)
	}
	if slices.Equal(rank, n.rank) {
		return n, nil
	}
	both := make([]int, 2*len(rank))
	rename, byRank := both[:len(rank)], both[len(rank):]
	for agent, r := range n.rank {
		byRank[r] = agent
	}
	for agent, r := range rank {
		rename[agent] = byRank[r]
	}
	return n, rename
}

// expand adds the edges of a node that it does not have yet.
func (s *search) expand(n *node, all bool) {
	options := &agentMoves{search: s, world: n.world, moves: make([]*explore.Moves, len(s.Agents))}
	var agents []int
	if !all {
		agents = options.persistent()
	}
	if n.full = agents == nil; n.full {
		for agent := range s.Agents {
			agents = append(agents, agent)
		}
	}
	done := n.edges
	n.expanded, n.blocked = true, nil
	for _, agent := range agents {
		if twin := n.world.Twin(agent); twin != agent && slices.Contains(agents, twin) {
			continue
		}
		moves := options.of(agent)
		s.cuts.depth, s.cuts.width = s.cuts.depth || moves.TooDeep, s.cuts.width || moves.TooWide
		n.cut = n.cut || moves.TooDeep || moves.TooWide
		if moves.Blocked {
			n.blocked = append(n.blocked, agent)
		}
		if !slices.ContainsFunc(done, func(e edge) bool { return e.agent == agent }) {
			for choice, step := range moves.Steps {
				s.addEdge(n, choice, step)
			}
		}
	}
	if n.full {
		s.inspectEnd(n, options)
	}
}

func (s *search) addEdge(n *node, choice int, step *explore.Step) {
	e := edge{agent: step.Agent, choice: choice, messages: len(step.Sent)}
	if step.Took != nil {
		e.took = step.Took.Message
	}
	if step.Next != nil {
		e.to, e.rename = s.visit(step.Next)
		for _, letter := range step.Dropped {
			if !step.Next.Ended(letter.To) {
				e.piles = letter
			}
		}
	}
	n.edges = append(n.edges, e)
	s.inspectStep(n, step)
}
