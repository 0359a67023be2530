package lccnats

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/durable"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/volatile"
)

// These tests make the same calls as the suite that all backends share.
type inbox = backendtest.Inbox

const patience = backendtest.Patience

var (
	awkwardIDs     = backendtest.AwkwardIDs
	awkwardHeaders = backendtest.AwkwardHeaders
	listen         = backendtest.Listen
	packet         = backendtest.Packet
	timer          = backendtest.Timer
	publish        = backendtest.Publish
	commit         = backendtest.Commit
	load           = backendtest.Load
	list           = backendtest.List
	wantEndpoints  = backendtest.WantEndpoints
	eventually     = backendtest.Eventually
)

var quiet = WithLogger(slog.New(slog.DiscardHandler))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openDurable(t testing.TB, conn *nats.Conn, opts ...Option) *durable.Backend {
	t.Helper()
	c := must(configure(append([]Option{quiet}, opts...)))
	d, err := durable.Open(t.Context(), must(link.Borrow(conn, c.link)), c.streams)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}

func openVolatile(t testing.TB, conn *nats.Conn, opts ...Option) *volatile.Network {
	t.Helper()
	c := must(configure(append([]Option{quiet}, opts...)))
	v, err := volatile.Open(t.Context(), must(link.Borrow(conn, c.link)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { v.Close() })
	return v
}

// eachNetwork runs a test on both kinds of network.
func eachNetwork(t *testing.T, test func(t *testing.T, open func(*nats.Conn) backend.Network)) {
	t.Run("durable", func(t *testing.T) {
		test(t, func(conn *nats.Conn) backend.Network { return openDurable(t, conn) })
	})
	t.Run("volatile", func(t *testing.T) {
		test(t, func(conn *nats.Conn) backend.Network { return openVolatile(t, conn) })
	})
}

func stored(t testing.TB, d *durable.Backend, stream string) uint64 {
	t.Helper()
	return must(d.Client.JS.Stream(t.Context(), stream)).CachedInfo().State.Msgs
}

// A member is of the protocol p.
type member struct {
	backend.Member
	backend *durable.Backend
	agent   lcc.ID
}

func (m member) home(t testing.TB) *streams.Home {
	return must(m.backend.Client.Home(t.Context(), m.agent))
}

// headOf returns the subject of a machine's head, as the documentation gives it.
func headOf(h *streams.Home, protocol, conversation string) string {
	return h.Root + "state." + names.Token(protocol) + "." + names.Token(conversation)
}

func join(t testing.TB, d *durable.Backend, agent lcc.ID) member {
	t.Helper()
	m, _ := joinWatching(t, d, agent)
	return m
}

// joinWatching also returns a channel that is signalled whenever the member is told of a change.
func joinWatching(t testing.TB, d *durable.Backend, agent lcc.ID) (member, chan struct{}) {
	t.Helper()
	changes := make(chan struct{}, 1)
	m, err := d.Join("p", agent, func() { link.Signal(changes) })
	if err != nil {
		t.Fatal(err)
	}
	return member{m, d, agent}, changes
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error about %s", err, text)
	}
}

// A logBuffer keeps what is logged.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) option() Option { return WithLogger(slog.New(slog.NewTextHandler(b, nil))) }

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}
