package beliefs_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/lccgen/lccgen/generated/fipa/inform"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/beliefs"
)

type store = beliefs.Store[lcc.Term]

type sender struct {
	*store
	inform.SenderHooks
}

type receiver struct {
	*store
	inform.ReceiverHooks
}

// tell has ann try to inform bob of p, and reports whether she did.
func tell(t *testing.T, ann, bob *store, p lcc.Term) bool {
	t.Helper()
	node := lcc.NewInline()
	defer node.Close()
	if _, err := inform.ServeReceiver(t.Context(), node, "bob", receiver{store: bob}); err != nil {
		t.Error(err)
	}
	result, err := inform.RunSender(t.Context(), node, "ann", sender{store: ann}, inform.Cast{Receiver: "bob"}, p)
	if err != nil {
		t.Error(err)
	}
	return result.Outcome == inform.SenderOutcomeInformed
}

func TestBeliefConditions(t *testing.T) {
	ctx, rain, snow := t.Context(), lcc.Atom("rain"), lcc.Atom("snow")
	for _, c := range []struct {
		name    string
		prepare func(ann *store)
		want    bool
	}{
		{"believed", func(*store) {}, true},
		{"retracted", func(s *store) { s.Retract(rain) }, false},
		{"receiver knows", func(s *store) { s.NoteKnows(ctx, "bob", rain) }, false},
		{"receiver is unsure", func(s *store) { s.NoteUnsure("bob", rain) }, false},
		{"already told", func(s *store) { tell(t, s, new(store), rain) }, false},
		{"another knows", func(s *store) { s.NoteKnows(ctx, "cy", rain) }, true},
		{"another is unsure", func(s *store) { s.NoteUnsure("cy", rain) }, true},
		{"receiver knows something else", func(s *store) { s.NoteKnows(ctx, "bob", snow) }, true},
		{"knowledge forgotten", func(s *store) { s.NoteKnows(ctx, "bob", rain); s.Forget("bob", rain) }, true},
		{"doubt forgotten", func(s *store) { s.NoteUnsure("bob", rain); s.Forget("bob", rain) }, true},
	} {
		ann, bob := beliefs.New(snow, rain), new(store)
		c.prepare(ann)
		informed := tell(t, ann, bob, rain)
		believes, _ := bob.Believes(ctx, rain)
		if informed != c.want || believes != c.want {
			t.Errorf("%s: informed %v and believed %v, want both %v", c.name, informed, believes, c.want)
		}
	}
}

func TestTheLatestNoteStands(t *testing.T) {
	var s beliefs.Store[string]
	check := func(wantKnows bool) {
		t.Helper()
		knows, _ := s.ThinksKnows(t.Context(), "bob", "rain")
		unsure, _ := s.ThinksUnsure(t.Context(), "bob", "rain")
		if knows != wantKnows || unsure == wantKnows {
			t.Errorf("got knows %v and unsure %v, want %v and %v", knows, unsure, wantKnows, !wantKnows)
		}
	}
	s.NoteUnsure("bob", "rain")
	s.NoteKnows(t.Context(), "bob", "rain")
	check(true)
	s.NoteUnsure("bob", "rain")
	check(false)
}

func TestAddRetractAndList(t *testing.T) {
	s := beliefs.New("rain", "wind", "fog")
	s.Add("snow", "rain")
	if !s.Retract("wind") || s.Retract("wind") {
		t.Error("want the first retraction to succeed, and only that")
	}
	if got, want := s.List(), []string{"rain", "fog", "snow"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

type forecast struct{ Towns []string }

// These are the goals of inform when it is generated with forecast as its proposition.
var _ interface {
	Believes(context.Context, forecast) (bool, error)
	ThinksKnows(context.Context, lcc.ID, forecast) (bool, error)
	ThinksUnsure(context.Context, lcc.ID, forecast) (bool, error)
	NoteKnows(context.Context, lcc.ID, forecast) error
	Adopt(context.Context, forecast) error
} = new(beliefs.Store[forecast])

func TestOwnTypeIsHeldByValue(t *testing.T) {
	given := forecast{Towns: []string{"Leith"}}
	s := beliefs.New(given)
	given.Towns[0] = "Perth"
	s.List()[0].Towns[0] = "Oban"
	if ok, _ := s.Believes(t.Context(), forecast{Towns: []string{"Leith"}}); !ok {
		t.Errorf("got %v, want the forecast as it was added", s.List())
	}
}

func TestConcurrentConversationsShareStores(t *testing.T) {
	const n = 50
	var ann, bob store
	var wg sync.WaitGroup
	for i := range int64(n) {
		wg.Go(func() {
			ann.Add(lcc.Int(i))
			tell(t, &ann, &bob, lcc.Int(i))
			ann.Retract(lcc.Int(i))
		})
	}
	wg.Wait()
	if len(ann.List()) != 0 || len(bob.List()) != n {
		t.Errorf("ann believes %v and bob %v, want none and %d", ann.List(), bob.List(), n)
	}
}
