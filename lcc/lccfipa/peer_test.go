package lccfipa_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/acl/mtp"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

// A peer is the platform "lab", whose agents the test plays, and the platform "go" that talks to it.
type peer struct {
	*testing.T
	platform *lccfipa.Platform
	node     *lcc.Node
	lab      *httptest.Server
	url      string // of the platform under test
	inbox    chan *acl.Message
	statuses chan int // with which the next requests are refused
}

func newPeer(t *testing.T) *peer { return newPeerWith(t, func(*lccfipa.Config) {}) }

func newPeerWith(t *testing.T, change func(*lccfipa.Config), opts ...lcc.Option) *peer {
	p := &peer{T: t, inbox: make(chan *acl.Message, 16), statuses: make(chan int, 16)}
	lab := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case status := <-p.statuses:
			w.WriteHeader(status)
			return
		default:
		}
		m, _, err := mtp.ReadRequest(r)
		if err != nil {
			t.Error(err)
			return
		}
		p.inbox <- m
		mtp.Acknowledge(w)
	}))
	p.lab = lab
	server := httptest.NewUnstartedServer(nil)
	p.url = "http://" + server.Listener.Addr().String()
	config := lccfipa.Config{Address: p.url, Peers: map[string]string{"lab": lab.URL}, Logger: slog.New(slog.DiscardHandler)}
	change(&config)
	platform, err := lccfipa.New(config, opts...)
	if err != nil {
		t.Fatal(err)
	}
	p.platform, p.node, server.Config.Handler = platform, platform.Node(), platform
	server.Start()
	t.Cleanup(func() {
		server.Close()
		if err := p.node.Shutdown(context.Background()); err != nil {
			t.Error(err)
		}
		lab.Close()
		for len(p.inbox) > 0 {
			t.Errorf("the platform also sent %+v", <-p.inbox)
		}
	})
	return p
}

func (p *peer) post(m *acl.Message) error {
	return mtp.Post(p.Context(), nil, p.url, m.Receivers[0], m)
}

func (p *peer) send(m *acl.Message) {
	p.Helper()
	if err := p.post(m); err != nil {
		p.Fatal(err)
	}
}

// expect returns the next message, which must have the performative and answer the label.
func (p *peer) expect(act, inReplyTo string) *acl.Message {
	p.Helper()
	select {
	case m := <-p.inbox:
		if m.Act != act || m.InReplyTo != inReplyTo {
			p.Fatalf("got %+v, want %s in reply to %q", m, act, inReplyTo)
		}
		return m
	case <-time.After(time.Minute):
		p.Fatalf("no %s came", act)
		return nil
	}
}

// opening is a first message from jo@lab to bo@go, labelled with its performative.
func opening(act, protocol, content string) *acl.Message {
	return &acl.Message{
		Act: act, Sender: acl.Agent{Name: "jo@lab"}, Receivers: []acl.Agent{{Name: "bo@go"}},
		Protocol: protocol, ConversationID: "c1", ReplyWith: act, Content: content,
	}
}

// reply answers as JADE's createReply does, labelled with its performative.
func reply(to *acl.Message, act, content string) *acl.Message {
	return &acl.Message{
		Act: act, Sender: to.Receivers[0], Receivers: []acl.Agent{to.Sender}, Content: content,
		Language: to.Language, Ontology: to.Ontology, Protocol: to.Protocol, ConversationID: to.ConversationID, InReplyTo: to.ReplyWith, ReplyWith: act,
	}
}

// start runs an initiator, and returns the function that waits for its result.
func start[R any](t *testing.T, run func() (R, error)) func() R {
	var result R
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = run()
		done <- err
	}()
	return func() R {
		t.Helper()
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func text(t lcc.Term) string {
	s, _ := lcc.As[string](t)
	return s
}
