package check

import (
	"cmp"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
)

const maxReports = 10

var kindOrder = []Kind{Unreadable, Failure, BusyLoop, Deadlock, OldAnswer, Unread, Pile, LostData, Starved, Broken}

// A spot is a node, or one of its edges.
type spot struct {
	node *node
	edge int
}

// report adds an error for each cause, with its shortest conversation. Two findings have
// one cause if they share a place in the spec, or if one is on the way to the other.
func (s *search) report(faults *diag.List) []Report {
	routes := s.shortestRoutes()
	findings := s.errors()
	routeOf, at := map[*finding]*route{}, map[spot][]*finding{}
	for _, f := range findings {
		routeOf[f] = routes[f.node]
		if f.edge >= 0 {
			routeOf[f] = routes[f.node].along(f.edge, routes[f.node].order)
		}
		at[spot{f.node, f.edge}] = append(at[spot{f.node, f.edge}], f)
	}
	slices.SortStableFunc(findings, func(a, b *finding) int {
		return cmp.Or(slices.Index(kindOrder, a.kind)-slices.Index(kindOrder, b.kind), routeOf[a].compare(routeOf[b]))
	})
	var reports []Report
	explained := map[diag.Pos]bool{}
	isExplained := func(f *finding) bool {
		return slices.ContainsFunc(f.places, func(pos diag.Pos) bool { return explained[pos] })
	}
	for _, f := range findings {
		if isExplained(f) || len(reports) == maxReports {
			continue
		}
		var onTheWay []*finding
		for _, leg := range routeOf[f].legs() {
			onTheWay = append(onTheWay, at[spot{leg.from.node, leg.edge}]...)
		}
		onTheWay = append(onTheWay, at[spot{routeOf[f].node, -1}]...)
		if !slices.ContainsFunc(onTheWay, isExplained) {
			reports = append(reports, s.explain(f, onTheWay, routeOf[f], faults))
		}
		for _, related := range append(onTheWay, f) {
			for _, pos := range related.places {
				explained[pos] = true
			}
		}
	}
	return reports
}
