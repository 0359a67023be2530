package saga

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lcctest"
)

var cast = Cast{Provider: []lcc.ID{"airline", "hotel", "car"}}

// A ledger records what all the suppliers have done.
type ledger struct {
	booked    map[string]lcc.ID // the supplier of each booking that stands
	cancelled []lcc.ID
}

func (l *ledger) standing() []lcc.ID { return slices.Sorted(maps.Values(l.booked)) }

type fakeSupplier struct {
	*ledger
	id      lcc.ID
	hasRoom func(lcc.ID) bool
}

func (s fakeSupplier) Book(_ context.Context, key, _ string) (string, bool, error) {
	if !s.hasRoom(s.id) {
		return "", false, nil
	}
	s.booked[key] = s.id
	return key, true, nil
}

func (s fakeSupplier) Cancel(_ context.Context, booking string) error {
	if _, stands := s.booked[booking]; stands {
		delete(s.booked, booking)
		s.cancelled = append(s.cancelled, s.id)
	}
	return nil
}

func serveProviders(t testing.TB, node *lcc.Node, hasRoom func(lcc.ID) bool) *ledger {
	l := &ledger{booked: make(map[string]lcc.ID)}
	for _, id := range cast.Provider {
		if _, err := ServeProvider(t.Context(), node, id, Provider{Supplier: fakeSupplier{l, id, hasRoom}}); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

func TestEachPartIsBookedOnce(t *testing.T) {
	lcctest.Explore(t, func(t testing.TB, node *lcc.Node) {
		ledger := serveProviders(t, node, func(lcc.ID) bool { return true })
		result, err := RunPlanner(t.Context(), node, "planner", PlannerHooks{}, cast, "Lisbon")
		if err != nil || result.Outcome != PlannerOutcomeBooked {
			t.Fatalf("got %+v, %v", result, err)
		}
		if got, want := ledger.standing(), []lcc.ID{"airline", "car", "hotel"}; !slices.Equal(got, want) {
			t.Errorf("booked %v, want %v", got, want)
		}
	})
}

func TestARefusalUndoesTheRestInReverse(t *testing.T) {
	lcctest.Explore(t, func(t testing.TB, node *lcc.Node) {
		ledger := serveProviders(t, node, func(id lcc.ID) bool { return id != "car" })
		result, err := RunPlanner(t.Context(), node, "planner", PlannerHooks{}, cast, "Lisbon")
		if err != nil || result.Outcome != PlannerOutcomeCalledOff {
			t.Fatalf("got %+v, %v", result, err)
		}
		if want := []lcc.ID{"hotel", "airline"}; !slices.Equal(ledger.cancelled, want) || len(ledger.booked) > 0 {
			t.Errorf("cancelled %v and left %v, want %v and nothing", ledger.cancelled, ledger.standing(), want)
		}
	})
}

var errBroken = errors.New("the planner is broken")

// A brokenPlanner fails when the hotel has answered.
type brokenPlanner struct{ PlannerHooks }

func (brokenPlanner) OnHeld(_ context.Context, from lcc.ID, _ Held) error {
	if from == "hotel" {
		return errBroken
	}
	return nil
}

func TestProvidersUndoTheirPartsIfThePlannerFails(t *testing.T) {
	lcctest.Explore(t, func(t testing.TB, node *lcc.Node) {
		ledger := serveProviders(t, node, func(lcc.ID) bool { return true })
		if _, err := RunPlanner(t.Context(), node, "planner", brokenPlanner{}, cast, "Lisbon"); !errors.Is(err, errBroken) {
			t.Fatalf("got %v, want %v", err, errBroken)
		}
		if len(ledger.cancelled) != 2 || len(ledger.booked) > 0 {
			t.Errorf("cancelled %v and left %v", ledger.cancelled, ledger.standing())
		}
	})
}
