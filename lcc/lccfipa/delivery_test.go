package lccfipa_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/inform"
	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/mtp"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

type teller struct{ inform.SenderHooks }

func (teller) Believes(context.Context, lcc.Term) (bool, error)             { return true, nil }
func (teller) NoteKnows(context.Context, lcc.ID, lcc.Term) error            { return nil }
func (teller) ThinksKnows(context.Context, lcc.ID, lcc.Term) (bool, error)  { return false, nil }
func (teller) ThinksUnsure(context.Context, lcc.ID, lcc.Term) (bool, error) { return false, nil }

func (p *peer) tell() error {
	_, err := inform.RunSender(p.Context(), p.node, "ann@go", teller{}, inform.Cast{Receiver: "jo@lab"}, lcc.Atom("paid"))
	return err
}

func TestARequestThatWasNotAcceptedIsRepeated(t *testing.T) {
	p := newPeer(t)
	p.statuses <- http.StatusServiceUnavailable
	p.statuses <- http.StatusTooManyRequests
	if err := p.tell(); err != nil || len(p.inbox) != 1 {
		t.Fatalf("Run returned %v when the peer had %d messages", err, len(p.inbox))
	}
	p.expect("inform", "")
}

func TestALastMessageThatIsLostIsAnError(t *testing.T) {
	for range 50 { // the loss may be known before or after the sender has finished
		p := newPeer(t)
		p.statuses <- http.StatusInternalServerError // it may have been accepted, and so is not repeated
		err := p.tell()
		if _, ok := errors.AsType[*lcc.PeerError](err); !ok || !strings.Contains(err.Error(), "last message was lost") || !strings.Contains(err.Error(), "500") {
			t.Fatalf("got %v", err)
		}
		p.expect("cancel", "")
	}
}

func TestRepeatingEndsAtTheTimeout(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) {
		c.Timeout = 10 * time.Millisecond
		c.Client = &http.Client{Transport: unavailable{}}
	})
	if err := p.tell(); err == nil || !strings.Contains(err.Error(), "503") {
		t.Errorf("got %v", err)
	}
}

type unavailable struct{}

func (unavailable) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
}

func TestALossThatTheProtocolAllowsForIsNoError(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) {
		c.Timeout = 10 * time.Millisecond
		c.Client = &http.Client{Transport: unavailable{}}
	})
	asked, err := request.RunInitiator(t.Context(), p.node, "ann@go", requester{}, request.Cast{Participant: "jo@lab"}, lcc.String("paint"))
	if asked.Outcome != "lost" || err != nil {
		t.Errorf("a request that has a branch for gone gave %s, %v", asked.Outcome, err)
	}
	tendered, err := p.tender(manager{}, time.Now().Add(-time.Second))
	if tendered.Outcome != "no_winner" || err != nil {
		t.Errorf("a net whose rejection may be left unread gave %s, %v", tendered.Outcome, err)
	}
}

func TestAStreamLargerThanTheMailboxArrivesWhole(t *testing.T) {
	p := newPeerWith(t, func(*lccfipa.Config) {}, lcc.WithLimits(lcc.Limits{Mailbox: 2}))
	s := &subscriber{enough: 1000, gate: make(chan struct{})}
	subscription, wait := p.subscribe(s)
	for n := range 100 {
		p.send(update(subscription, n))
		if n == 1 {
			close(s.gate)
		}
	}
	p.send(reply(subscription, "failure", "end"))
	if got := wait().Outcome; got != "failed" || len(s.updates) != 100 {
		t.Fatalf("got %s after %d updates", got, len(s.updates))
	}
}

func TestASubscriberThatCannotKeepUpIsLeftNoGap(t *testing.T) {
	p := newPeerWith(t, func(*lccfipa.Config) {}, lcc.WithLimits(lcc.Limits{Mailbox: 2}))
	s := &subscriber{enough: 1000, gate: make(chan struct{})}
	subscription, wait := p.subscribe(s)
	sent := 0
	for ; len(p.inbox) == 0; sent++ { // the publisher gives up on a request that is held back, and goes on with the next
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		m := update(subscription, sent)
		if err := mtp.Post(ctx, &http.Client{Transport: direct{p.platform}}, p.url, m.Receivers[0], m); err != nil {
			t.Fatal(err)
		}
		cancel()
	}
	p.expect("not-understood", "inform")
	p.send(update(subscription, sent))
	close(s.gate)
	if got := wait().Outcome; got != "lost" || len(s.updates) != sent-1 {
		t.Errorf("got %s after %d updates of %d", got, len(s.updates), sent)
	}
	for n, got := range s.updates {
		if !got.Equal(lcc.Int(int64(n))) {
			t.Errorf("update %d is %v", n, got)
		}
	}
	p.expect("cancel", "inform")
}

// direct calls a handler in the place of a server, so that every request reaches it.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	response := httptest.NewRecorder()
	d.ServeHTTP(response, r)
	return response.Result(), nil
}
