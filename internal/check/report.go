package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/chart"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

const maxReports = 10

var kindOrder = []Kind{Failure, BusyLoop, Deadlock, Stale, Unread}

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
		if routeOf[f] = routes[f.node]; f.edge >= 0 {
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

func (s *search) explain(f *finding, related []*finding, r *route, faults *diag.List) Report {
	steps, names := s.retell(r)
	report := Report{f.kind, steps}
	var fault *diag.Diagnostic
	switch who := names[f.node]; f.kind {
	case Failure:
		fault = faults.Errorf(f.failure.Pos, "%s fails here whatever its handler answers: %s", who[f.agents[0]], f.failure.Reason).
			WithHint("add a branch for this case")
	case BusyLoop:
		fault = faults.Errorf(f.places[0], "%s can loop here for ever with no message and no handler call", who[f.agents[0]]).
			WithHint("make the loop wait for a message or a timeout, or give it a way out")
	case Deadlock:
		fault = s.explainDeadlock(f, who, faults)
		if !s.spoke && !s.cuts.states {
			report.Kind = Silence
		}
	case Stale:
		fault = faults.Errorf(f.places[0], "%s can take an old %s here for the one that it now waits for", who[f.agents[0]], f.letter.Name()).
			WithHint("put something in the message that tells them apart, such as the question or a round number, and test it here")
	case Unread:
		fault = faults.Errorf(f.places[0], "%s from %s can be left unread by %s", f.letter.Name(), who[f.letter.From], who[f.letter.To])
	}
	noted := map[diag.Pos]bool{f.places[0]: f.kind == Unread}
	var late []string
	for _, other := range related {
		if letter, who := other.letter, names[other.node]; other.kind == Unread {
			if !noted[letter.Op.Pos] {
				fault.WithNote(letter.Op.Pos, "%s from %s is left unread by %s", letter.Name(), who[letter.From], who[letter.To])
			}
			if noted[letter.Op.Pos] = true; letter.Message != nil && !slices.Contains(late, letter.Message.String()) {
				late = append(late, letter.Message.String())
			}
		}
	}
	if f.kind == Unread {
		fault.WithHint("receive it on this path")
		if late != nil {
			fault.WithHint("receive it on this path or, if it may be ignored, write //lcc:late %s", strings.Join(late, ", "))
		}
	}
	var events []explore.Event
	for _, step := range steps {
		events = append(events, step.Events...)
	}
	fault.Conversation = chart.Rows(events)
	if tests := slices.DeleteFunc(events, func(e explore.Event) bool { return e.Kind != explore.Tests }); len(tests) > 1 {
		fault.Hint += "\nThe tests in this conversation are on values that the checker does not know, so each may go either way." +
			"\nIf they must agree, test once and let a message, such as one that ends a loop, carry the result."
	}
	return report
}

func (s *search) explainDeadlock(f *finding, who []string, faults *diag.List) *diag.Diagnostic {
	w := f.node.world
	var fault *diag.Diagnostic
	noted := map[*model.State]bool{}
	for _, agent := range f.agents {
		for _, state := range w.States(agent) {
			switch wait := who[agent] + " waits here " + describeWait(state); {
			case fault == nil && !s.spoke && !s.cuts.states:
				fault = faults.Errorf(state.Pos, "nobody speaks first: %s", wait).WithHint("one role must begin with a send")
			case fault == nil:
				fault = faults.Errorf(state.Pos, "deadlock: %s, for ever", wait)
			case !noted[state]:
				fault.WithNote(state.Pos, "%s", wait)
			}
			noted[state] = true
		}
	}
	if fault.Hint != "" {
		return fault
	}
	fault.WithHint("on this path nobody sends it; change the order of the steps, or tell %s which branch was taken", who[f.agents[0]])
	var gone []string
	for agent := range s.Agents {
		awaited := func(b *model.Branch) bool { return b.Receive != nil && b.Receive.Peer.PlayedBy(s.Agents[agent].Role) }
		if !slices.ContainsFunc(w.States(f.agents[0])[0].Tries, awaited) {
			continue
		}
		if w.Ended(agent) {
			gone = append(gone, who[agent]+" has ended")
		} else if w.Idle(agent) {
			gone = append(gone, who[agent]+" waits to be asked")
		}
	}
	if gone != nil {
		fault.Message += "; " + strings.Join(gone[:min(len(gone), 3)], ", ")
	}
	return fault
}

func describeWait(state *model.State) string {
	var awaited []string
	for _, b := range state.Tries {
		text := b.Text
		switch r := b.Receive; {
		case r == nil:
			text = ""
			model.WalkOps(b.Guard, func(op *model.Op) {
				if op.IsTimer() {
					text = op.Text
				}
			})
		case r.Message != nil:
			text = r.Message.Name + " from " + r.Peer.String()
		}
		if text != "" && !slices.Contains(awaited, text) {
			awaited = append(awaited, text)
		}
	}
	const most = 4
	if len(awaited) > most {
		awaited = append(awaited[:most], "...")
	}
	return "for " + strings.Join(awaited, " or ")
}
