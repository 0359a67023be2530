package check

import (
	"slices"

	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// A node is a world, standing for all that its key covers.
type node struct {
	world  *explore.World
	parent *node // from which it was first reached
	edges  []edge
	// skipped is how many rounds of a loop lie between parent and it.
	skipped int64
	counted *entry // nil unless its key has excess
	loose   *entry // nil unless it has messages that are set aside

	expanded bool
	full     bool // no agent's steps were put off
	// open is set if steps are missing, so that nothing can be said of what cannot happen here.
	open bool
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
	state  *model.State
	branch *model.Branch
	took   *model.Message
	piles  *explore.Letter // a late message that a live agent will never read

	kind                            explore.StepKind
	timedOut, readsClock, overtakes bool
	outside                         bool // it takes a message from outside
}

func (e *edge) renamed(agent int) int {
	if e.rename == nil {
		return agent
	}
	return e.rename[agent]
}

// A search explores the conversations of one cast.
type search struct {
	*explore.System
	checker       *checker
	bound         int
	everyOrder    bool
	keyer         explore.Keyer
	familiesFirst []int // the agents

	nodes []*node
	index index
	next  int // the first node that is not expanded
	cuts  cuts

	findings  []*finding
	spoke     bool
	dropsLate bool // some edge piles
	loops     *loopFinder
	// flooded holds the messages that their sender can send again and again without waiting.
	flooded map[*model.Message]bool
	// readLate holds the messages that are sometimes taken after they were set aside.
	readLate map[*model.Message]bool
	// oldAnswers counts the tries to show that a branch takes an old answer. It is -1 once that is shown.
	oldAnswers map[*model.Branch]int
}

func newSearch(c *checker, system *explore.System, bound int) *search {
	s := &search{
		System: system, checker: c, bound: bound, everyOrder: c.options.Plain,
		keyer:   explore.Keyer{System: system, Symmetric: !c.options.Plain},
		index:   newIndex(),
		flooded: map[*model.Message]bool{}, readLate: map[*model.Message]bool{}, oldAnswers: map[*model.Branch]int{},
	}
	for _, anonymous := range []bool{true, false} {
		for agent, a := range s.Agents {
			if a.Anonymous == anonymous {
				s.familiesFirst = append(s.familiesFirst, agent)
			}
		}
	}
	s.loops = newLoopFinder(&s.keyer, c.loops)
	return s
}

// injectsFailure reports whether this search is for what follows a failure. The rest has been seen without one.
func (s *search) injectsFailure() bool { return s.Cast.Failing.Role != nil }

func (s *search) run() {
	s.visit(nil, s.Start())
	for roots := s.nodes[:1]; len(roots) > 0; {
		s.expandAll()
		roots = s.stopIgnoring(roots)
	}
	for _, component := range graph.Components(s.nodes[:1], successors) {
		if isCycle(component) && isTerminal(component) {
			s.inspectTerminal(component)
		}
	}
	if !s.injectsFailure() {
		s.inspectDropped()
		s.inspectPiles()
		s.inspectDeadlines()
		s.inspectSilence()
		s.inspectEscapes()
	}
}

func (s *search) expandAll() {
	// An error is reason enough to stop early: what follows from it is seldom news.
	const afterError = 2000
	for ; s.next < len(s.nodes); s.next++ {
		if len(s.nodes) > s.bound || s.checker.options.isCancelled() || len(s.nodes) > afterError && s.next%256 == 0 && len(s.errors()) > 0 {
			s.cuts.states = true
			return
		}
		if progress := s.checker.options.Progress; progress != nil && s.next%1024 == 0 {
			progress(s.checker.states + len(s.nodes))
		}
		s.expand(s.nodes[s.next], s.everyOrder)
	}
}

// stopIgnoring finds each loop that cannot be left and in which some agent's steps are
// always put off. It takes all steps at one of its nodes, and returns those nodes.
func (s *search) stopIgnoring(roots []*node) []*node {
	if s.cuts.states {
		return nil
	}
	var widened []*node
	for _, component := range graph.Components(roots, successors) {
		if !slices.ContainsFunc(component, func(n *node) bool { return n.full }) && isTerminal(component) {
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

// successorsBy returns a function like successors that follows only the allowed edges.
func successorsBy(allowed func(*edge) bool) func(*node) []*node {
	return func(n *node) (nodes []*node) {
		for i := range n.edges {
			e := &n.edges[i]
			if e.to != nil && allowed(e) {
				nodes = append(nodes, e.to)
			}
		}
		return nodes
	}
}

func isCycle(component []*node) bool {
	return len(component) > 1 || slices.Contains(successors(component[0]), component[0])
}

// memberOf returns a test for being in a component.
func memberOf(component []*node) func(*node) bool {
	if len(component) == 1 {
		return func(n *node) bool { return n == component[0] }
	}
	members := make(map[*node]bool, len(component))
	for _, n := range component {
		members[n] = true
	}
	return func(n *node) bool { return members[n] }
}

// isTerminal reports whether it is known that no step leads out of a component.
func isTerminal(component []*node) bool {
	return isTerminalBy(component, func(*edge) bool { return true })
}

// isTerminalBy is like isTerminal, but looks only at the allowed edges.
func isTerminalBy(component []*node, allowed func(*edge) bool) bool {
	inside := memberOf(component)
	for _, n := range component {
		if !n.expanded || n.open {
			return false
		}
		for i := range n.edges {
			if !inside(n.edges[i].to) && allowed(&n.edges[i]) {
				return false
			}
		}
	}
	return true
}

// expand adds the edges of a node that it does not have yet.
func (s *search) expand(n *node, all bool) {
	options := &agentMoves{search: s, world: n.world, moves: make([]*explore.Moves, len(s.Agents))}
	var agents []int
	if !all {
		agents = options.persistent()
	}
	n.full = agents == nil
	if n.full {
		for agent := range s.Agents {
			agents = append(agents, agent)
		}
	}
	done := n.edges
	n.expanded = true
	n.blocked = nil
	for _, agent := range agents {
		if twin := n.world.Twin(agent); twin != agent && slices.Contains(agents, twin) {
			continue
		}
		moves := options.of(agent)
		s.cuts.depth = s.cuts.depth || moves.TooDeep
		s.cuts.width = s.cuts.width || moves.TooWide
		n.open = n.open || moves.TooDeep || moves.TooWide || moves.IsExcluded()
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
		s.inspectRest(n, options)
	}
}

func (s *search) addEdge(n *node, choice int, step *explore.Step) {
	if step.Kind == explore.Excluded {
		s.noteAssumption(step)
		return
	}
	e := edge{
		agent: step.Agent, choice: choice, messages: step.Messages(), state: step.State, branch: step.Branch,
		kind: step.Kind, timedOut: step.TimedOut, readsClock: step.ReadsClock, overtakes: step.Overtakes, outside: step.Outside != nil,
	}
	if step.Took != nil {
		e.took = step.Took.Message
	}
	if step.Next != nil {
		e.to, e.rename = s.visit(n, step.Next)
		for _, letter := range step.Dropped {
			if !step.Next.Ended(letter.To) && s.IsLate(letter.Message) {
				e.piles = letter
				s.dropsLate = true
			}
		}
	}
	n.edges = append(n.edges, e)
	if step.Kind == explore.Advances {
		for _, alternative := range step.Branch.Alternatives {
			s.checker.taken[alternative] = true
		}
	}
	if !s.injectsFailure() {
		s.inspectStep(n, step)
	}
}
