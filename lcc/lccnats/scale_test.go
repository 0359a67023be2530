package lccnats

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/durable"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

var storedConversations = flag.Int("conversations", 0, "measure listing and inspecting among so many stored conversations")

// A probe is one call whose time is measured.
type probe struct {
	name string
	call func()
}

func TestListingAndInspectingAtScale(t *testing.T) {
	if *storedConversations == 0 {
		t.Skip("it measures times, and runs only with -conversations")
	}
	few := probesAmong(t, 1000)
	many := probesAmong(t, *storedConversations)
	for i := range few {
		// The two take turns, so that other work on the machine slows them alike.
		var amongFew, amongMany []time.Duration
		for range 31 {
			amongFew = append(amongFew, timeOf(few[i].call))
			amongMany = append(amongMany, timeOf(many[i].call))
		}
		base := median(amongFew)
		got := median(amongMany)
		t.Logf("%s: %v among 1000, %v among %d", few[i].name, base, got, *storedConversations)
		if got > 3*base {
			t.Errorf("%s takes more than three times as long", few[i].name)
		}
	}
}

func timeOf(call func()) time.Duration {
	began := time.Now()
	call()
	return time.Since(began).Round(time.Microsecond)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func probesAmong(t *testing.T, n int) []probe {
	conn := natstest.Start(t).Connect(t)
	node := openNode(t, conn)
	states := mixedStates(n)
	storeCopies(t, node, openDurable(t, conn), states)

	cursors := []string{""}
	live := 0
	for {
		page := must(node.List(t.Context(), lcc.Filter{Cursor: cursors[len(cursors)-1]}))
		live += len(page.Machines)
		if page.Next == "" {
			break
		}
		cursors = append(cursors, page.Next)
	}
	want := len(slices.DeleteFunc(states, func(s backend.State) bool { return s == backend.Ended }))
	if live != want {
		t.Fatalf("listed %d machines, want %d", live, want)
	}
	list := func(filter lcc.Filter) func() { return func() { must(node.List(t.Context(), filter)) } }
	return []probe{
		{"the first page", list(lcc.Filter{})},
		{"a middle page", list(lcc.Filter{Cursor: cursors[len(cursors)/2+1]})},
		{"the last page", list(lcc.Filter{Cursor: cursors[len(cursors)-1]})},
		{"the parked ones", list(lcc.Filter{Parked: true})},
		{"an inspection", func() { must(node.Inspect(t.Context(), conversationNumber(n/2))) }},
	}
}

func conversationNumber(i int) string { return fmt.Sprint("c", i) }

// mixedStates has about a third each of waiting, active and ended machines, and five parked ones far apart.
// The first two fill half of their last page, so that pages are as long for any n.
func mixedStates(n int) []backend.State {
	each := (n/3-streams.PageSize/2)/streams.PageSize*streams.PageSize + streams.PageSize/2
	states := slices.Repeat([]backend.State{backend.Ended}, n)
	for i := range each {
		states[3*i] = backend.Waiting
		states[3*i+1] = backend.Active
	}
	for i := range 5 {
		states[i*(each/5)*3+2] = backend.Parked
	}
	return states
}

// storeCopies stores copies of a submitted machine. Each waits first, so that the index has the gaps that use leaves.
func storeCopies(t *testing.T, node *lcc.Node, d *durable.Backend, states []backend.State) {
	first := conversationNumber(0)
	if err := submit(t, node, "ann", first); err != nil {
		t.Fatal(err)
	}
	m := must(d.Join("request", "ann", func() {}))
	list(t, m, backend.Active)
	model := load(t, m, first)
	all := make([]backend.Change, len(states))
	for i := range all {
		all[i] = backend.Change{Conversation: conversationNumber(i), State: backend.Waiting, Snapshot: model.Snapshot}
	}
	all[0].Revision = model.Revision
	for changes := range slices.Chunk(all, 500) {
		for i, result := range m.Commit(t.Context(), changes) {
			changes[i].Revision = must(result.Revision, result.Err)
			changes[i].State = states[i]
			if states[i] == backend.Ended {
				changes[i].Snapshot = []byte(`{"format":2,"began":1,"role":"initiator","end":{"starter":true}}`)
				changes[i].Keep = time.Hour
			}
		}
		for _, result := range m.Commit(t.Context(), changes) {
			must(result.Revision, result.Err)
		}
		states = states[len(changes):]
	}
}
