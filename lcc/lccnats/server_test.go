package lccnats

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// A faultyDialer makes connections that can be told to fail.
type faultyDialer struct {
	// breakOnce breaks a connection in place of reading the next acknowledgement of a write.
	breakOnce atomic.Bool
	// silent drops what the server says, until the next connection.
	silent atomic.Bool
	// refusals is how many connections are to present a wrong password.
	refusals atomic.Int32
}

func (d *faultyDialer) Dial(network, address string) (net.Conn, error) {
	d.silent.Store(false)
	conn, err := net.Dial(network, address)
	return faultyConn{conn, d}, err
}

type faultyConn struct {
	net.Conn
	dialer *faultyDialer
}

func (c faultyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	for err == nil && c.dialer.silent.Load() {
		n, err = c.Conn.Read(p)
	}
	if bytes.Contains(p[:n], []byte(`"seq":`)) && c.dialer.breakOnce.CompareAndSwap(true, false) {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c faultyConn) Write(p []byte) (int, error) {
	if bytes.HasPrefix(p, []byte("CONNECT")) && c.dialer.refusals.Add(-1) >= 0 {
		p = bytes.Replace(p, []byte("secret"), []byte("sacred"), 1)
	}
	return c.Conn.Write(p)
}

// startFrom starts a server with settings of its own inside the jetstream block, and returns its URL.
func startFrom(t *testing.T, jetStream, rest string) string {
	t.Helper()
	var options server.Options
	if err := options.ProcessConfigString(fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream { store_dir: %q, %s }\n%s", t.TempDir(), jetStream, rest)); err != nil {
		t.Fatal(err)
	}
	options.NoLog = true
	options.NoSigs = true
	running := must(server.NewServer(&options))
	running.Start()
	t.Cleanup(func() {
		running.Shutdown()
		running.WaitForShutdown()
	})
	eventually(t, "the server is ready", func() bool {
		return running.ReadyForConnections(time.Second) && running.NumLeafNodes() == len(options.LeafNode.Remotes)
	})
	return running.ClientURL()
}

func connect(t *testing.T, url string, opts ...nats.Option) *nats.Conn {
	conn := must(nats.Connect(url, append(opts, nats.Timeout(patience))...))
	t.Cleanup(conn.Close)
	return conn
}

func startAccount(t *testing.T, limits string) *nats.Conn {
	config := fmt.Sprintf("accounts { small { jetstream { %s }, users: [{user: ann, password: secret}] } }", limits)
	return natstest.StartWith(t, config).Connect(t, nats.UserInfo("ann", "secret"))
}

func TestProvisionMendsOldStreams(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	js := must(jetstream.New(conn))
	messages := must(js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "lcc~messages", Subjects: []string{"lcc.msg.*.*.*"}, Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew,
	}))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "lcc~agent~a", Subjects: []string{"lcc.agent.a.X.>"}, Retention: jetstream.WorkQueuePolicy, MaxMsgsPerSubject: 1, AllowRollup: true,
	}))
	d := openDurable(t, conn)
	_, err := d.Join("p", "a", func() {})
	wantError(t, err, "lccnats.Provision")

	if err := Provision(t.Context(), conn, "p", []lcc.ID{"a"}); err != nil {
		t.Fatal(err)
	}
	m := join(t, d, "a")
	useEverything(t, m, listen(t, d, "a"))
	commit(t, m, backend.Change{Conversation: "short", Keep: time.Second})
	eventually(t, "a record expires", func() bool { return load(t, m, "short").Revision == "" })
	if got := must(messages.Info(t.Context())).Config; got.MaxConsumers != 1<<30 || got.MaxBytes <= 0 {
		t.Errorf("the stream takes %d consumers and %d bytes", got.MaxConsumers, got.MaxBytes)
	}
}

func TestMoreThanAThousandIDsCanBeServed(t *testing.T) {
	t.Parallel()
	var log logBuffer
	d := openDurable(t, natstest.Start(t).Connect(t), WithStorage(jetstream.MemoryStorage), log.option())
	for i := range 1001 {
		agent := lcc.ID(fmt.Sprint("agent", i))
		m := join(t, d, agent)
		must(d.Listen("p", agent, func(backend.Delivery) {}))()
		m.Leave()
	}
	if n := log.count("lccnats.Remove"); n != 1 {
		t.Errorf("warned %d times, want once", n)
	}
}

func TestOnlyARetiredIDIsRemoved(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	operator, d := openDurable(t, conn), openDurable(t, conn)
	refusedFor := func(reason string) {
		t.Helper()
		eventually(t, "it is refused since "+reason, func() bool {
			err := Remove(t.Context(), conn, "a")
			return errors.Is(err, ErrInUse) && strings.Contains(err.Error(), reason)
		})
	}
	m := join(t, d, "a")
	revision := commit(t, m, backend.Change{Conversation: "c"})
	listen(t, d, "a")
	refusedFor("a process serves it")
	d.Close()
	refusedFor("has not ended")
	publish(t, operator, packet("b", "a", "mail"))
	commit(t, join(t, operator, "a"), backend.Change{Conversation: "c", Revision: revision, State: backend.Ended, Keep: time.Hour})
	refusedFor("a message waits")

	messages := must(operator.Client.JS.Stream(t.Context(), "lcc~messages"))
	if err := messages.Purge(t.Context()); err != nil {
		t.Fatal(err)
	}
	must(operator.Client.JS.PublishMsg(t.Context(), &nats.Msg{Subject: "lcc.msg.p.a.a", Header: nats.Header{"Lcc-Marker": {"1"}}}))
	if err := errors.Join(Remove(t.Context(), conn, "a"), Remove(t.Context(), conn, "a")); err != nil {
		t.Fatal(err)
	}
	_, err := operator.Client.JS.Stream(t.Context(), "lcc~agent~a")
	if state := must(messages.Info(t.Context())).State; !errors.Is(err, jetstream.ErrStreamNotFound) || state.Consumers > 0 || state.Msgs > 0 {
		t.Errorf("got %v and %+v, want nothing left", err, state)
	}
}

func TestASilentConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	var dialer faultyDialer
	conn := natstest.StartCore(t).Connect(t, nats.SetCustomDialer(&dialer))
	openVolatile(t, conn, func(c *config) { c.link.PingGap = 50 * time.Millisecond })
	dialer.silent.Store(true)
	eventually(t, "it has reconnected", func() bool { return conn.Stats().Reconnects > 0 })
}

func TestAConnectionThatGivesUpIsReported(t *testing.T) {
	t.Parallel()
	var log logBuffer
	server := natstest.Start(t)
	d := openDurable(t, server.Connect(t, nats.MaxReconnects(1)), log.option())
	server.Stop()
	eventually(t, "it is logged", func() bool { return log.count("closed for good") == 1 })
	wantError(t, d.Publish(t.Context(), []backend.Packet{packet("a", "b", "x")}), "connection closed")
}

func TestRefusedCredentialsAreTriedAgain(t *testing.T) {
	t.Parallel()
	var dialer faultyDialer
	server := natstest.StartWith(t, "authorization { user: ann, password: secret }")
	l, _, err := dial(server.URL(), []Option{quiet, WithConnectOptions(
		nats.UserInfo("ann", "secret"), nats.SetCustomDialer(&dialer), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Release()
	dialer.refusals.Store(3)
	server.Restart(t)
	eventually(t, "it has reconnected", func() bool { return dialer.refusals.Load() < 0 && l.Conn.IsConnected() })
}

func TestAListenerOutlivesChangesToItsConsumer(t *testing.T) {
	t.Parallel()
	d := openDurable(t, connect(t, startFrom(t, "limits { max_request_batch: 10 }", "")))
	m := join(t, d, "b")
	in := listen(t, d, "b")
	works := func(data string) {
		t.Helper()
		for range 30 {
			publish(t, d, packet("a", "b", data))
			in.Expect(t, "a", data).Done()
		}
		useEverything(t, m, in)
		stream := must(d.Client.JS.Stream(t.Context(), "lcc~agent~b"))
		if err := stream.Purge(t.Context(), jetstream.WithPurgeSubject(headOf(m.home(t), "p", "c"))); err != nil {
			t.Fatal(err)
		}
	}
	works("limited by the server")
	config := must(d.Client.JS.Consumer(t.Context(), "lcc~messages", "p~b")).CachedInfo().Config
	config.MaxRequestBatch = 2
	must(d.Client.JS.UpdateConsumer(t.Context(), "lcc~messages", config))
	works("limited by the consumer")
	if err := errors.Join(d.Client.JS.DeleteConsumer(t.Context(), "lcc~messages", "p~b"), d.Client.JS.DeleteConsumer(t.Context(), "lcc~agent~b", "p~b")); err != nil {
		t.Fatal(err)
	}
	works("deleted")
}

func TestLostStreamsAreMadeAgain(t *testing.T) {
	t.Parallel()
	for _, loss := range []string{"restart", "deletion"} {
		t.Run(loss, func(t *testing.T) {
			t.Parallel()
			var log logBuffer
			server := natstest.Start(t)
			d := openDurable(t, server.Connect(t), WithStorage(jetstream.MemoryStorage), log.option())
			m, changes := joinWatching(t, d, "b")
			in := listen(t, d, "b")
			revision := commit(t, m, backend.Change{Conversation: "c"})
			if loss == "restart" {
				server.Restart(t)
			} else if err := errors.Join(d.Client.JS.DeleteStream(t.Context(), "lcc~messages"), d.Client.JS.DeleteStream(t.Context(), "lcc~agent~b")); err != nil {
				t.Fatal(err)
			}
			if err := m.Commit(t.Context(), []backend.Change{{Conversation: "c", Revision: revision}})[0].Err; !errors.Is(err, backend.ErrConflict) {
				t.Errorf("got %v, want %v", err, backend.ErrConflict)
			}
			publish(t, d, packet("a", "b", "after"))
			in.Expect(t, "a", "after").Done()
			useEverything(t, m, in)
			if len(changes) == 0 || log.count("was lost") == 0 {
				t.Error("the loss was not reported")
			}
		})
	}
}

func TestASmallAccountWorksUntilItIsFull(t *testing.T) {
	t.Parallel()
	var log logBuffer
	d := openDurable(t, startAccount(t, "max_file: 50MB, max_consumers: 10"), log.option())
	m := join(t, d, "a")
	useEverything(t, m, listen(t, d, "a"))

	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() {
		failed <- m.Commit(ctx, []backend.Change{{Conversation: "large", Snapshot: make([]byte, 51<<20)}})[0].Err
	}()
	eventually(t, "the cause is logged", func() bool { return log.count("resource limits exceeded") > 0 })
	cancel()
	err := <-failed
	wantError(t, err, "resource limits exceeded")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func TestBoundsOnAnAgentsStreamAreRefused(t *testing.T) {
	t.Parallel()
	_, err := NewNode(t.Context(), startAccount(t, "max_bytes_required: true"))
	wantError(t, err, "max_bytes_required")

	d := openDurable(t, natstest.Start(t).Connect(t))
	config := must(d.Client.JS.Stream(t.Context(), must(d.Client.Home(t.Context(), "a")).Name())).CachedInfo().Config
	config.MaxBytes = 1 << 20
	must(d.Client.JS.UpdateStream(t.Context(), config))
	_, err = d.Join("p", "a", func() {})
	wantError(t, err, "max_bytes")
}

func TestADomainIsReachedWithItsGrant(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	listener.Close()
	grant := must(Permissions("ann", []string{"p"}, WithDomain("hub")))
	users := fmt.Sprintf(`authorization { users: [{user: operator, password: secret},
		{user: ann, password: secret, permissions: {publish: %s, subscribe: %s}}]}`, quoteAll(grant.Publish), quoteAll(grant.Subscribe))
	hub := startFrom(t, "domain: hub", fmt.Sprintf("leafnodes { listen: %q }\n%s", address, users))
	leaf := startFrom(t, "enabled: false", fmt.Sprintf("leafnodes { remotes: [{url: \"nats://operator:secret@%s\"}] }\n%s", address, users))
	operator := connect(t, hub, nats.UserInfo("operator", "secret"))
	if err := Provision(t.Context(), operator, "p", []lcc.ID{"ann"}, WithDomain("hub")); err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{hub, leaf} {
		d := openDurable(t, connect(t, url, nats.UserInfo("ann", "secret"), nats.CustomInboxPrefix(grant.InboxPrefix)), WithDomain("hub"))
		m := join(t, d, "ann")
		useEverything(t, m, listen(t, d, "ann"))
		commit(t, m, backend.Change{Conversation: url, Snapshot: make([]byte, 3<<20)})
		load(t, m, url)
		d.Close()
		if err := must(must(jetstream.New(operator)).Stream(t.Context(), "lcc~agent~ann")).Purge(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	_, err := NewNode(t.Context(), operator, WithDomain("nowhere"), quiet)
	wantError(t, err, `"nowhere"`)
}
