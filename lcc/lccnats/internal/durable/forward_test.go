package durable

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

func join(t *testing.T, conn *nats.Conn) *member {
	t.Helper()
	l, err := link.Borrow(conn, link.Config{Names: "lcc", Logger: slog.New(slog.DiscardHandler), PingGap: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	b, err := Open(t.Context(), l, streams.Settings{Replicas: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	m, err := b.Join("p", "b", func() {})
	if err != nil {
		t.Fatal(err)
	}
	return m.(*member)
}

func TestForwardedPacketsLeaveTheStream(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	doomed := server.Connect(t)
	forwarder, owner := join(t, server.Connect(t)), join(t, doomed)
	near := forwarder.backend
	in := backendtest.Listen(t, near, "b")
	// The owner pulls the mail of another agent, so that each packet comes to the forwarder.
	forwards := make(backendtest.Inbox, 1)
	idle, err := owner.backend.mail.Listen(backend.Endpoint{Protocol: "p", Agent: "idle"}, func(d backend.Delivery) { forwards <- d })
	if err != nil {
		t.Fatal(err)
	}
	owner.listener.Store(idle)
	forward := func(data string) backend.Delivery {
		t.Helper()
		held := in.Expect(t, "A", data)
		forwarder.Forward(held, owner.ID())
		got := forwards.Expect(t, "A", data)
		if p := got.Packet(); p.First || p.Stored.Sub(held.Packet().Stored).Abs() > time.Second {
			t.Errorf("got %+v for %+v", p, held.Packet())
		}
		return got
	}
	opening := backendtest.Packet("A", "b", "one")
	opening.First = true
	backendtest.Publish(t, near, opening)
	forward("one").Retry(0)
	forward("one").Done()
	backendtest.Publish(t, near, backendtest.Packet("A", "b", "two"))
	forward("two").Reject(errors.New("no good"))
	backendtest.Publish(t, near, backendtest.Packet("A", "b", "three"))
	forward("three")
	doomed.Close()
	in.Expect(t, "A", "three").Done()
	holds := func(name string, count uint64) bool {
		stream, err := near.Client.FindStream(t.Context(), name)
		return err == nil && stream.CachedInfo().State.Msgs == count
	}
	backendtest.Eventually(t, "all are settled", func() bool { return holds("lcc~messages", 0) && holds("lcc~rejected", 1) })
}
