package calls

import (
	"strings"
	"testing"

	"github.com/lccgen/lccgen/lcc/machine"
)

type counter uint64

func (c *counter) Calls() uint64 { return uint64(*c) }

func TestTheNameOfACall(t *testing.T) {
	for _, c := range []struct {
		before func(*Keys, *counter)
		want   string
	}{
		{func(*Keys, *counter) {}, "in/a%2Fb/0.0.0.1"},
		{func(k *Keys, _ *counter) { k.ConditionMet() }, "after/a%2Fb/0.0.0.1"},
		{func(k *Keys, _ *counter) { k.Wakes++ }, "in/a%2Fb/0.1.0.1"},
		{func(k *Keys, n *counter) {
			*n += 5 // which the name does not show
			k.StateEnded(true)
		}, "in/a%2Fb/0.0.1.1"},
		{func(k *Keys, n *counter) {
			k.Took("cat", 1) // nor this
			*n += 5
			k.Took("bob", 3)
		}, "from/bob/3.1"},
		{func(k *Keys, _ *counter) { k.TookOutside() }, "outside/1.1"},
		{func(k *Keys, _ *counter) {
			k.Took("bob", 3)
			k.StateEnded(true)
		}, "in/a%2Fb/1.0.1.1"},
	} {
		var n counter
		k := Keys{Context: &n}
		c.before(&k, &n)
		n++
		if got := k.Name("a/b"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// A handler answers each call with its name, and counts them.
type handler struct {
	declares bool
	calls    int
}

func (h *handler) HasStoredState() bool { return h.declares }

func (h *handler) VisitHandler(visit machine.Visitor) {
	if h.declares {
		visit(machine.HandlerKey, &h.calls)
	}
}

// call returns the names of the calls that were really made.
func (h *handler) call(t *testing.T, a *Answers, names string) (made string) {
	for name := range strings.SplitSeq(names, "") {
		var result string
		err := a.Call(name, h, []any{&result}, func() error {
			h.calls++
			made += name
			result = name
			return nil
		})
		if err != nil || result != name {
			t.Errorf("%s returned %q and %v", name, result, err)
		}
	}
	return made
}

func TestAnswersAreGivenInPlaceOfCalls(t *testing.T) {
	for _, c := range []struct {
		name                string
		declares, committed bool
		again, wantMade     string
		wantCount           int
	}{
		{"the same order", false, false, "abc", "c", 1},
		{"another order", false, false, "bac", "c", 1},
		{"with state", true, false, "abc", "c", 3},
		{"with state, in another order", true, false, "bac", "bac", 3},
		{"after a commit", false, true, "abc", "abc", 3},
	} {
		var first, second Answers
		(&handler{declares: c.declares}).call(t, &first, "ab")
		if c.committed {
			first.Committed()
		}
		second.Replay(first.Stored())
		h := &handler{declares: c.declares}
		if made := h.call(t, &second, c.again); made != c.wantMade || h.calls != c.wantCount {
			t.Errorf("%s: made %q and counts %d, want %q and %d", c.name, made, h.calls, c.wantMade, c.wantCount)
		}
	}
}
