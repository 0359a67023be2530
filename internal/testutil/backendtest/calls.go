package backendtest

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

const (
	// Patience only turns a hang into a failure.
	Patience = time.Minute
	// moment is how long a test watches for something that must never happen.
	moment = 200 * time.Millisecond
	// protocol is that of all packets and machines below the level of a node.
	protocol = "p"
)

// AwkwardIDs mean something to some backend, or differ only in ways that one might lose.
var AwkwardIDs = []lcc.ID{
	"a", "A", "a.b", "a=2eb", "a%2eb", "a~b", "*", ">", "a b", "a\r\nb", "../a", "\xff\x00", "é",
	"a ", "a\x00", "%", "1", "01", `'); --"\`, "",
	lcc.ID(strings.Repeat("long.", 100)), lcc.ID(strings.Repeat("long.", 100) + "er"),
}

// AwkwardHeaders are to headers what [AwkwardIDs] are to ids.
var AwkwardHeaders = map[string]string{"Nats-Rollup": "all", "a\r\nNats-Msg-Id: x": " \x00\xff\r\n\r\n", "é:": "", "A": "1", "a": "2"}

// An Inbox holds the deliveries for one agent.
type Inbox chan backend.Delivery

// Listen listens for an agent until the network is closed.
func Listen(t testing.TB, network backend.Network, agent lcc.ID) Inbox {
	t.Helper()
	in := make(Inbox, 1<<14)
	_, err := network.Listen(protocol, agent, func(d backend.Delivery) { in <- d })
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// Next waits for a delivery.
func (in Inbox) Next(t testing.TB) backend.Delivery {
	t.Helper()
	return receive(t, "a delivery", in)
}

// Expect checks the next delivery, and leaves it unsettled.
func (in Inbox) Expect(t testing.TB, from lcc.ID, data string) backend.Delivery {
	t.Helper()
	d := in.Next(t)
	p := d.Packet()
	if p.From != from || string(p.Data) != data {
		t.Fatalf("got %.80q from %q, want %.80q from %q", p.Data, p.From, data, from)
	}
	return d
}

// ExpectPacket is like Expect, and checks the receiver and the headers too.
func (in Inbox) ExpectPacket(t testing.TB, want backend.Packet) backend.Delivery {
	t.Helper()
	d := in.Expect(t, want.From, string(want.Data))
	got := d.Packet()
	if got.Protocol != want.Protocol || got.To != want.To || !maps.Equal(got.Headers, want.Headers) {
		t.Fatalf("%.20q is for %q in %q with the headers %q, want %q in %q with %q",
			want.Data, got.To, got.Protocol, got.Headers, want.To, want.Protocol, want.Headers)
	}
	return d
}

// Packet returns a packet of the protocol that [Listen] listens to.
func Packet(from, to lcc.ID, data string) backend.Packet {
	return backend.Packet{Protocol: protocol, From: from, To: to, Data: []byte(data)}
}

// Timer returns a packet from an agent to itself that is due later.
func Timer(agent lcc.ID, data string, due time.Time) backend.Packet {
	p := Packet(agent, agent, data)
	p.Due = due
	return p
}

// Publish fails the test unless the packets are published.
func Publish(t testing.TB, network backend.Network, packets ...backend.Packet) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	if err := network.Publish(ctx, packets); err != nil {
		t.Fatal(err)
	}
}

// Commit fails the test unless the change is made.
func Commit(t testing.TB, m backend.Machines, c backend.Change) backend.Revision {
	t.Helper()
	result := tryCommit(t, m, c)
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return result.Revision
}

func tryCommit(t testing.TB, m backend.Machines, c backend.Change) backend.Result {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	return m.Commit(ctx, []backend.Change{c})[0]
}

// Load returns a record. Any goroutine may call it.
func Load(t testing.TB, m backend.Machines, conversation string) backend.Record {
	t.Helper()
	r, err := m.Load(t.Context(), conversation)
	if err != nil {
		t.Error(err)
	}
	return r
}

// List returns all pages of a listing.
func List(t testing.TB, m backend.Machines, state backend.State) (all []backend.Entry) {
	t.Helper()
	for cursor := ""; ; {
		page, next, err := m.List(t.Context(), state, cursor)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, page...)
		if next == "" {
			return all
		}
		cursor = next
	}
}

// WantEndpoints checks the endpoints of an agent, in any order.
func WantEndpoints(t testing.TB, store backend.Store, agent lcc.ID, want ...backend.Endpoint) {
	t.Helper()
	got, err := store.Endpoints(t.Context(), agent)
	if err != nil || !sameElements(got, want) {
		t.Errorf("%q: got %q and error %v, want %q", agent, got, err, want)
	}
}

func sameElements[T comparable](a, b []T) bool {
	count := func(all []T) map[T]int {
		counts := map[T]int{}
		for _, v := range all {
			counts[v]++
		}
		return counts
	}
	return maps.Equal(count(a), count(b))
}

// Eventually waits until something holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func receive[T any](t testing.TB, what string, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(Patience):
		t.Fatalf("waited in vain for %s", what)
	}
	return v
}

// signal leaves a value in a channel of capacity one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
