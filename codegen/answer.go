package codegen

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// expectsAnswer reports whether b sends to one agent and leads to a state that only receives,
// and that either is idle or would take a message from that agent.
func expectsAnswer(b *model.Branch) bool {
	next := b.Exit.Next
	if next == nil || !next.OnlyReceives() || slices.ContainsFunc(next.Tries, func(try *model.Branch) bool { return len(try.Guard) > 0 }) {
		return false
	}
	return slices.ContainsFunc(b.Body, func(send *model.Op) bool {
		return send.Kind == model.Send && send.To != nil && (next.Idle ||
			slices.ContainsFunc(next.Tries, func(try *model.Branch) bool { return hearsReceiver(try.Receive, send, b.Exit.Stores) }))
	})
}

// hearsReceiver reports whether r, run after the stores, waits for the agent to whom send goes.
func hearsReceiver(r *model.Receive, send *model.Op, stores []model.Store) bool {
	from := r.From
	if from.Kind == model.Bind || from.Kind == model.Ignore {
		return r.Peer == send.Route.Peer
	}
	if i := slices.IndexFunc(stores, func(s model.Store) bool { return s.Slot == from.Var }); i >= 0 {
		from = stores[i].Value
	}
	return from.Kind == model.Use && send.To.Kind == model.Use && from.Var == send.To.Var
}
