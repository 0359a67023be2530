package lccnats

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

func TestAVisitorCreatesNoStreamAndFindsANewOne(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t))
	v := d.Open("p", "a")
	findsNothing := func() {
		t.Helper()
		r := load(t, v, "c")
		if r.Revision != "" || len(list(t, v, backend.Active)) > 0 {
			t.Errorf("found %+v, or listed something", r)
		}
		wantEndpoints(t, d, "a")
		for name := range d.Client.JS.StreamNames(t.Context()).Name() {
			if strings.HasPrefix(name, "lcc~agent~") {
				t.Errorf("there is the stream %s", name)
			}
		}
	}
	create := func(snapshot string) {
		t.Helper()
		commit(t, openDurable(t, d.Client.Conn).Open("p", "a"), backend.Change{Conversation: "c", State: backend.Active, Snapshot: []byte(snapshot)})
		r := load(t, v, "c")
		if string(r.Snapshot) != snapshot {
			t.Errorf("got %+v, want the snapshot %s", r, snapshot)
		}
		if err := d.Client.JS.DeleteStream(t.Context(), "lcc~agent~a"); err != nil {
			t.Fatal(err)
		}
	}
	findsNothing()
	create("first")
	create("under another root")
	findsNothing()
}

func TestEndpointsComeFromNoOtherPrefixOrAgent(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	d := openDurable(t, conn)
	join(t, openDurable(t, conn, WithPrefix("lcc.agent")), "elsewhere")
	join(t, d, "ann")
	// An agent cannot pass itself off as another.
	must(d.Client.JS.Publish(t.Context(), must(d.Client.Home(t.Context(), "ann")).Root+"endpoint.q", []byte("q.bob")))
	wantEndpoints(t, d, "", backend.Endpoint{Protocol: "p", Agent: "ann"})
}

func TestEndpointsOfAnEarlierReleaseAreFound(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t))
	agent := lcc.ID(strings.Repeat("long", 50))
	h := must(d.Client.Home(t.Context(), agent))
	snapshot := fmt.Appendf(nil, `{"opening":{"cast":{"x":["other"],"y":[%q]}}}`, agent)
	must(d.Client.JS.Publish(t.Context(), headOf(h, "Old", "c"), snapshot))
	for i := range streams.PageSize + 1 {
		must(d.Client.JS.Publish(t.Context(), headOf(h, "p", conversationNumber(i)), snapshot))
	}
	want := []backend.Endpoint{{Protocol: "Old", Agent: agent}, {Protocol: "p", Agent: agent}}
	wantEndpoints(t, d, "", want...)
	got := list(t, d.Open("p", agent), backend.Active)
	if len(got) != streams.PageSize+1 {
		t.Errorf("listed %d machines, want %d", len(got), streams.PageSize+1)
	}
	n := stored(t, d, h.Name())
	if n != streams.PageSize+2 {
		t.Errorf("reading has left %d messages, want %d", n, streams.PageSize+2)
	}
	// Serving one protocol does not hide the other.
	join(t, d, agent)
	wantEndpoints(t, d, "", want...)
}

func TestMachinesThatLieFarApartAreListedOnce(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t))
	m := join(t, d, "a")
	var want []backend.Entry
	park := func() {
		conversation := conversationNumber(len(want))
		commit(t, m, backend.Change{Conversation: conversation, State: backend.Parked})
		want = append(want, backend.Entry{Conversation: conversation})
	}
	for range streams.MostWideGaps + 1 {
		park()
		others := make([]backend.Change, streams.WideGap)
		for i := range others {
			others[i].Conversation = fmt.Sprint(len(want), "-", i)
		}
		m.Commit(t.Context(), others)
	}
	for _, more := range []int{10, streams.PageSize} {
		for range more {
			park()
		}
		got := list(t, d.Open("p", "a"), backend.Parked)
		if !slices.Equal(got, want) {
			t.Errorf("listed %v, want %v", got, want)
		}
	}
}
