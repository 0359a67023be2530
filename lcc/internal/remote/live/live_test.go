package live

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/lccgen/lccgen/lcc/internal/rules"
)

func TestEnterBesideOneConversation(t *testing.T) {
	for _, c := range []struct {
		name            string
		conversation    string
		limit           int
		first, draining bool
		want            error
	}{
		{"another", "d", 2, true, false, nil},
		{"another, over the limit", "d", 1, true, false, rules.ErrTooManyConversations},
		{"a second session, at the limit", "c", 1, false, false, nil},
		{"a second start", "c", 2, true, false, rules.ErrDuplicate},
		{"another, while draining", "d", 2, false, true, rules.ErrClosed},
		{"a second session, while draining", "c", 2, false, true, nil},
	} {
		l, limits := NewSet(), &rules.Limits{Conversations: c.limit}
		if err := l.Enter("c", limits, true); err != nil {
			t.Fatal(err)
		}
		if c.draining {
			l.Drain()
		}
		if err := l.Enter(c.conversation, limits, c.first); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
}

func TestWaitIsForCallersAndThenForSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewSet()
		l.AddCallers(1)
		if err := l.Enter("c", &rules.DefaultLimits, true); err != nil {
			t.Fatal(err)
		}
		returned := make(chan struct{}, 2)
		for _, forSessions := range []bool{false, true} {
			go func() {
				l.Wait(forSessions)
				returned <- struct{}{}
			}()
		}
		for want, step := range []func(){func() {}, func() { l.AddCallers(-1) }, func() { l.Leave("c") }} {
			step()
			synctest.Wait()
			if len(returned) != want {
				t.Errorf("%d have returned, want %d", len(returned), want)
			}
		}
	})
}
