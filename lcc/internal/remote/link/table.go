package link

import (
	"iter"
	"slices"
)

// A Table holds the links of one agent, by the number of each peer in the cast.
type Table struct {
	links  []*Link // nil where there has been no contact
	spares []*Link
}

// Reset empties the table for a cast of some size, and keeps its memory.
func (t *Table) Reset(agents int) {
	for _, l := range t.All() {
		*l = Link{}
		t.spares = append(t.spares, l)
	}
	clear(t.links)
	t.links = slices.Grow(t.links[:0], agents)[:agents]
}

// Of returns the link to a peer, or nil if there has been no contact.
func (t *Table) Of(agent int) *Link { return t.links[agent] }

// To returns the link to a peer, which it makes if need be.
func (t *Table) To(agent int) *Link {
	switch last := len(t.spares) - 1; {
	case t.links[agent] != nil:
	case last < 0:
		t.links[agent] = new(Link)
	default:
		t.links[agent] = t.spares[last]
		t.spares = t.spares[:last]
	}
	return t.links[agent]
}

// All returns the links that exist.
func (t *Table) All() iter.Seq2[int, *Link] {
	return func(yield func(int, *Link) bool) {
		for agent, l := range t.links {
			if l != nil && !yield(agent, l) {
				return
			}
		}
	}
}
