package lcc

import "hash/maphash"

// A graveyard knows when the conversations of the last seats to close began. A busy post has
// millions, so they are kept by a hash of their ids, which the garbage collector need not read.
type graveyard struct {
	young, old map[epitaph]instant
	latest     instant // spares most new conversations the search
}

type epitaph [2]uint64

var epitaphSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func epitaphOf(conversation string) epitaph {
	return epitaph{maphash.String(epitaphSeeds[0], conversation), maphash.String(epitaphSeeds[1], conversation)}
}

func (g *graveyard) bury(conversation string, began instant) {
	if g.young == nil {
		g.young = make(map[epitaph]instant)
	}
	g.young[epitaphOf(conversation)] = began
	g.latest = max(g.latest, began)
}

// holds reports whether a conversation has closed or, with orLater, a later one of the same id.
func (g *graveyard) holds(conversation string, began instant, orLater bool) bool {
	if began > g.latest {
		return false
	}
	e := epitaphOf(conversation)
	buried := max(g.young[e], g.old[e])
	return began == buried || orLater && began < buried
}

// age forgets the graves that were there at its last call.
func (g *graveyard) age() { g.young, g.old = nil, g.young }

func (g *graveyard) empty() bool { return g.young == nil && g.old == nil }
