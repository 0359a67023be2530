package lccnats

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/durable"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/mail"
)

// A guarded is a server on which the users ann, bob and eve are each held to one agent.
type guarded struct{ *natstest.Server }

func startGuarded(t *testing.T) guarded { return startGuardedFor(t, "p") }

func startGuardedFor(t *testing.T, protocol string) guarded {
	agents := []lcc.ID{"ann", "bob", "eve"}
	config := "authorization { users: [\n{user: operator, password: secret}\n"
	for _, agent := range agents {
		grant := must(Permissions(agent, []string{protocol}))
		config += fmt.Sprintf("{user: %s, password: secret, permissions: {publish: %s, subscribe: %s}}\n",
			agent, quoteAll(grant.Publish), quoteAll(grant.Subscribe))
	}
	g := guarded{natstest.StartWith(t, config+"]}")}
	if err := Provision(t.Context(), g.Connect(t, nats.UserInfo("operator", "secret")), protocol, agents); err != nil {
		t.Fatal(err)
	}
	return g
}

func quoteAll(subjects []string) string {
	return strings.ReplaceAll(string(must(json.Marshal(subjects))), `\u003e`, ">")
}

func (g guarded) as(t *testing.T, agent lcc.ID) *nats.Conn {
	return g.Connect(t, nats.UserInfo(string(agent), "secret"),
		nats.CustomInboxPrefix(must(Permissions(agent, nil)).InboxPrefix),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
}

func TestAGrantIsEnough(t *testing.T) {
	t.Parallel()
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
		g := startGuarded(t)
		conn := g.as(t, "bob")
		ann, bob := open(g.as(t, "ann")), open(conn)
		var m member
		if d, ok := bob.(*durable.Backend); ok {
			m = join(t, d, "bob")
		}
		in := listen(t, bob, "bob")
		publish(t, ann, packet("ann", "bob", "hello"))
		in.Expect(t, "ann", "hello").Reject(errors.New("unwanted"))
		if m.Member != nil {
			useEverything(t, m, in)
		}
		if err := errors.Join(conn.Flush(), conn.LastError()); err != nil {
			t.Error(err)
		}
	})
}

// useEverything makes each kind of request that a member makes.
func useEverything(t *testing.T, m member, in inbox) {
	t.Helper()
	revision := commit(t, m, backend.Change{Conversation: "c", State: backend.Active, Append: [][]byte{[]byte("mail")}})
	if got := list(t, m, backend.Active); len(got) != 1 || len(load(t, m, "c").Journal) != 1 {
		t.Errorf("listed %v", got)
	}
	commit(t, m, backend.Change{Conversation: "c", Revision: revision, State: backend.Ended, Keep: time.Hour})
	publish(t, m.backend, timer(m.agent, "tick", time.Now().Add(2*mail.TimerLead)))
	m.Forward(in.Expect(t, m.agent, "tick"), m.ID())
	in.Expect(t, m.agent, "tick").Done()
	if err := m.Drain(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAGrantWithoutThePeerSubjectIsNamed(t *testing.T) {
	t.Parallel()
	grant := must(Permissions("ann", []string{"p"}))
	without := func(subjects []string) string {
		return quoteAll(slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return s == "lcc.peer.ann.>" }))
	}
	for _, allowed := range [][2]string{
		{without(grant.Publish), without(grant.Subscribe)},
		{quoteAll(grant.Publish), without(grant.Subscribe)},
		{without(grant.Publish), quoteAll(grant.Subscribe)},
	} {
		g := guarded{natstest.StartWith(t, fmt.Sprintf(`authorization { users: [{user: operator, password: secret},
			{user: ann, password: secret, permissions: {publish: %s, subscribe: %s}}]}`, allowed[0], allowed[1]))}
		if err := Provision(t.Context(), g.Connect(t, nats.UserInfo("operator", "secret")), "p", []lcc.ID{"ann"}); err != nil {
			t.Fatal(err)
		}
		_, err := openDurable(t, g.as(t, "ann")).Join("p", "ann", func() {})
		wantError(t, err, "lcc.peer.ann.>")
		_, err = openVolatile(t, g.as(t, "ann")).Listen("p", "ann", func(backend.Delivery) {})
		wantError(t, err, "lcc.peer.ann.>")
	}
}

func TestAGrantAllowsNothingOfAnotherAgent(t *testing.T) {
	t.Parallel()
	g := startGuarded(t)
	eve := g.as(t, "eve")
	refused := func(subject string, err error) {
		t.Helper()
		if err := errors.Join(err, eve.Flush()); err != nil {
			t.Fatal(err)
		}
		if (&link.Link{Conn: eve}).Refusal(subject) == nil {
			t.Errorf("eve may use %s", subject)
		}
	}
	for _, subject := range []string{
		"lcc.msg.p.bob.ann", "lcc.live.p.bob.ann", "lcc.rejected.p.bob.ann", "lcc.agent.bob.x.state.p.c", "lcc.inbox.bob.x", "lcc.peer.bob.x",
		"$JS.API.STREAM.INFO.lcc~agent~bob", "$JS.API.STREAM.MSG.GET.lcc~agent~bob", "$JS.API.STREAM.MSG.GET.lcc~messages",
		"$JS.API.STREAM.PURGE.lcc~messages", "$JS.API.STREAM.UPDATE.lcc~agent~eve", "$JS.API.STREAM.CREATE.copy",
		"$JS.API.CONSUMER.CREATE.lcc~messages.p~eve", "$JS.API.CONSUMER.MSG.NEXT.lcc~messages.p~bob",
		"$JS.ACK.lcc~messages.p~bob.1.1.1.1.0", "$JS.ACK._.account.lcc~messages.p~bob.1.1.1.1.0",
	} {
		refused(subject, eve.Publish(subject, nil))
	}
	for _, subject := range []string{"lcc.msg.p.bob.*", "lcc.live.p.bob.*", "lcc.agent.bob.>", "lcc.inbox.bob.>", "lcc.peer.bob.>", "lcc.>"} {
		_, err := eve.SubscribeSync(subject)
		refused(subject, err)
	}
}

func TestARefusalIsAnErrorAndNoHang(t *testing.T) {
	t.Parallel()
	g := startGuarded(t)
	err := openDurable(t, g.as(t, "eve")).Publish(t.Context(), []backend.Packet{packet("ann", "bob", "forged")})
	if !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("publishing as another: got %v", err)
	}
	_, err = openVolatile(t, g.as(t, "eve")).Listen("p", "bob", func(backend.Delivery) {})
	if !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("listening as another: got %v", err)
	}
}

// Permissions cover neither headers nor reply subjects, so the streams' layout has to.
func TestHeadersAndRepliesReachNoOtherAgent(t *testing.T) {
	t.Parallel()
	g := startGuarded(t)
	ann, bob, eve := openDurable(t, g.as(t, "ann")), openDurable(t, g.as(t, "bob")), openDurable(t, g.as(t, "eve"))
	live := listen(t, openVolatile(t, bob.Client.Conn), "bob")
	m := join(t, bob, "bob")
	commit(t, m, backend.Change{Conversation: "c", Snapshot: []byte("mine")})
	publish(t, ann, packet("ann", "bob", "first"))

	own := must(eve.Client.EnsureHome(t.Context(), "eve"))
	schedule := nats.Header{"Nats-Schedule": {"@at 2000-01-01T00:00:00Z"}, "Nats-Schedule-Target": {"lcc.msg.p.bob.ann"}}
	for _, msg := range []*nats.Msg{
		{Subject: "lcc.msg.p.bob.eve", Header: nats.Header{"Nats-Rollup": {"all"}}},
		{Subject: "lcc.msg.p.bob.eve", Header: schedule},
		{Subject: own.WaitingTimers("p") + "x", Header: schedule},
	} {
		if _, err := eve.Client.JS.PublishMsg(t.Context(), msg); err == nil {
			t.Errorf("stored %v on %s", msg.Header, msg.Subject)
		}
	}

	// Eve has her own messages delivered to subjects that she may not publish on.
	pull := "$JS.API.CONSUMER.MSG.NEXT.lcc~messages.p~eve"
	consumer := must(eve.Client.JS.Consumer(t.Context(), "lcc~messages", "p~eve"))
	for _, reply := range []string{"lcc.msg.p.bob.ann", "lcc.live.p.bob.ann", "lcc.peer.bob.durable.p.all.forged"} {
		forged := &nats.Msg{Subject: "lcc.msg.p.eve.eve", Header: nats.Header{"Lcc-Peer": {"beat"}}, Data: []byte(`{"id":"forged","offers":["x"]}`)}
		must(eve.Client.JS.PublishMsg(t.Context(), forged))
		before := must(consumer.Info(t.Context())).Delivered.Consumer
		if err := eve.Client.Conn.PublishRequest(pull, reply, nil); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the pull is served", func() bool { return must(consumer.Info(t.Context())).Delivered.Consumer > before })
	}
	if err := eve.Client.Conn.PublishRequest("$JS.API.STREAM.INFO.lcc~messages", "lcc.agent.bob.state.p.c", nil); err != nil {
		t.Fatal(err)
	}
	must(consumer.Info(t.Context()))

	publish(t, ann, packet("ann", "bob", "last"))
	in := listen(t, bob, "bob")
	in.Expect(t, "ann", "first").Done()
	in.Expect(t, "ann", "last").Done()
	publish(t, openVolatile(t, ann.Client.Conn), packet("ann", "bob", "last"))
	live.Expect(t, "ann", "last")
	if data := load(t, m, "c").Snapshot; string(data) != "mine" {
		t.Errorf("bob's snapshot is %q", data)
	}
	join(t, openDurable(t, bob.Client.Conn), "bob").Offer([]string{"later"})
	eventually(t, "a later heartbeat has come", func() bool { return m.Find("later") != "" })
	if id := m.Find("x"); id != "" {
		t.Errorf("%s is a member", id)
	}
}

func TestTheDocumentedConfigurationIsTheGrant(t *testing.T) {
	t.Parallel()
	config := regexp.MustCompile("(?s)```conf\n(authorization.*?)```").FindSubmatch(must(os.ReadFile("../../docs/nats.md")))[1]
	var documented []string
	for _, quoted := range regexp.MustCompile(`"((?:lcc|\$JS)\.[^"]*)"`).FindAllSubmatch(config, -1) {
		documented = append(documented, string(quoted[1]))
	}
	grant := must(Permissions("ann", []string{"contractnet"}))
	if want := slices.Concat(grant.Publish, grant.Subscribe); !slices.Equal(documented, want) {
		t.Errorf("got %q, want %q", documented, want)
	}

	server := natstest.StartWith(t, string(config))
	if err := Provision(t.Context(), server.Connect(t, nats.UserInfo("operator", "change-me")), "contractnet", []lcc.ID{"ann"}); err != nil {
		t.Fatal(err)
	}
	ann := openDurable(t, server.Connect(t, nats.UserInfo("ann", "change-me-too"), nats.CustomInboxPrefix(grant.InboxPrefix)))
	if _, err := ann.Listen("contractnet", "ann", func(backend.Delivery) {}); err != nil {
		t.Error(err)
	}
}
