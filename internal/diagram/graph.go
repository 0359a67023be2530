// Package diagram draws the machines of a protocol, and describes the protocol on a Markdown page.
package diagram

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

type shape int

const (
	stateShape   shape = iota
	outcomeShape       // a way in which the role ends
	forkShape          // the start of a par
	joinShape          // its end
)

// A node's id is made up, so that no name in a spec can be taken for a keyword.
type node struct {
	id, label string
	shape     shape
	// loops are the steps that lead back here. They are listed inside the node, since
	// both renderers let other arrows run through the label of a loop.
	loops []string
}

// An edge stands for all the branches between two nodes, with a line of text for each.
type edge struct {
	from, to *node
	lines    []string
}

// A Graph is the state diagram of one role.
type Graph struct {
	nodes []*node // the first is the start
	edges []*edge

	states, joins map[*model.State]*node
	outcomes      map[string]*node
	between       map[[2]*node]*edge
}

// Of returns the state diagram of m.
func Of(m *model.Machine) *Graph {
	g := &Graph{
		states: map[*model.State]*node{}, joins: map[*model.State]*node{},
		outcomes: map[string]*node{}, between: map[[2]*node]*edge{},
	}
	for _, s := range m.States {
		g.states[s] = g.add(stateShape, s.Name)
	}
	held := heldOutcomes(m)
	for s, b := range m.Branches() {
		for _, to := range g.targets(&b.Exit, held[s]) {
			g.connect(g.states[s], to, label(s, b))
		}
	}
	return g
}

func (g *Graph) add(shape shape, label string) *node {
	n := &node{id: fmt.Sprint("s", len(g.nodes)), label: label, shape: shape}
	g.nodes = append(g.nodes, n)
	return n
}

func (g *Graph) connect(from, to *node, line string) {
	if from == to {
		from.loops = withLine(from.loops, "↻ "+cmp.Or(line, "again"))
		return
	}
	e := g.between[[2]*node{from, to}]
	if e == nil {
		e = &edge{from: from, to: to}
		g.between[[2]*node{from, to}] = e
		g.edges = append(g.edges, e)
	}
	e.lines = withLine(e.lines, line)
}

func withLine(lines []string, line string) []string {
	if line == "" || slices.Contains(lines, line) {
		return lines
	}
	return append(lines, line)
}

// targets returns the nodes that an exit leads to, given what the outcome slot may hold.
func (g *Graph) targets(exit *model.Exit, held []string) []*node {
	switch {
	case exit.Finish != nil:
		var ends []*node
		for _, name := range outcomesOf(exit.Finish.Outcome, held) {
			if g.outcomes[name] == nil {
				g.outcomes[name] = g.add(outcomeShape, name)
			}
			ends = append(ends, g.outcomes[name])
		}
		return ends
	case exit.Joins != nil:
		if g.joins[exit.Joins] == nil {
			g.joins[exit.Joins] = g.add(joinShape, "")
			g.connect(g.joins[exit.Joins], g.states[exit.Joins], "")
		}
		return []*node{g.joins[exit.Joins]}
	case len(exit.Forks) > 0:
		return []*node{g.fork(exit.Forks)}
	}
	return []*node{g.states[exit.Next]}
}

// fork returns one bar for pars that start together, nested or not.
func (g *Graph) fork(forks []model.Fork) *node {
	bar := g.add(forkShape, "")
	for i, fork := range forks {
		for _, start := range fork.Starts {
			// A lane that forks again at once rests at its start, which is drawn after that par's end.
			if !slices.ContainsFunc(forks[i+1:], func(inner model.Fork) bool { return inner.Parent == start.Lane }) {
				g.connect(bar, g.states[start], "")
			}
		}
	}
	return bar
}

// heldOutcomes returns, for each state, the outcomes that the machine's outcome slot may hold there.
func heldOutcomes(m *model.Machine) map[*model.State][]string {
	held := map[*model.State][]string{m.States[0]: {model.OutcomeDone}}
	for grown := m.Outcome != nil; grown; {
		grown = false
		for s, b := range m.Branches() {
			names := held[s]
			for _, store := range b.Exit.Stores {
				if store.Slot == m.Outcome {
					names = outcomesOf(store.Value, held[s])
				}
			}
			for _, to := range b.Exit.Targets() {
				for _, name := range names {
					if !slices.Contains(held[to], name) && slices.Contains(m.Outcomes, name) {
						held[to], grown = append(held[to], name), true
					}
				}
			}
		}
	}
	return held
}

func outcomesOf(value *model.Expr, held []string) []string {
	switch {
	case value.Kind == model.AtomLit:
		return []string{value.Text}
	case value.Kind == model.Use && len(held) > 0:
		return held
	}
	return []string{model.OutcomeDone}
}
