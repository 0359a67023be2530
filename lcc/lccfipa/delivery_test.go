package lccfipa_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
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

func TestContentThatCannotBeWrittenFailsItsSender(t *testing.T) {
	p := newPeer(t)
	_, err := request.RunInitiator(t.Context(), p.node, "ann@go", requester{}, request.Cast{Participant: "jo@lab"},
		lcc.Compound("f", lcc.String(`C:\`)), lccfipa.WithLanguage("fipa-sl"))
	if !errors.Is(err, lcc.ErrNotPortable) || !strings.Contains(err.Error(), "ends in a backslash") {
		t.Errorf("got %v", err)
	}
}

func TestACallIsNotRepeatedAfterItsDeadline(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) {
		c.Timeout = time.Hour
		c.Client = &http.Client{Transport: unavailable{}}
	})
	tendered, err := p.tender(manager{}, time.Now().Add(time.Millisecond))
	if tendered.Outcome != "no_winner" || err != nil {
		t.Errorf("got %s, %v", tendered.Outcome, err)
	}
	// Shutdown, when the test ends, would wait for the hour.
}

func TestAReplyThatIsRefusedEndsTheWaitForIt(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) { c.MaxRequest, c.Grace = 4000, time.Millisecond })
	wait := p.request()
	asked := p.expect("request", "")
	if err := p.post(reply(asked, "inform", strings.Repeat("x", 5000))); err == nil || !strings.Contains(err.Error(), "413") {
		t.Errorf("got %v", err)
	}
	if got := wait().Outcome; got != "lost" {
		t.Errorf("got %s", got)
	}
	p.dropLastWords()
}

// dropLastWords takes what the platform sends as it shuts down. With a short Grace, that may be nothing.
func (p *peer) dropLastWords() {
	if err := p.node.Shutdown(p.Context()); err != nil {
		p.Error(err)
	}
	p.lab.Close()
	for len(p.inbox) > 0 {
		<-p.inbox
	}
}

func TestAnUpdateThatIsRefusedLeavesNoGap(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) { c.MaxRequest, c.Grace = 4000, time.Hour })
	s := &subscriber{enough: 1000, gate: make(chan struct{})}
	close(s.gate)
	subscription, wait := p.subscribe(s)
	p.send(update(subscription, 0))
	if err := p.post(reply(subscription, "inform", strings.Repeat("x", 5000))); err == nil {
		t.Error("an oversized update was taken")
	}
	p.send(update(subscription, 2))
	if got := wait().Outcome; got != "lost" || len(s.updates) != 1 {
		t.Errorf("got %s after %d updates", got, len(s.updates))
	}
	p.expect("cancel", "inform")
}

// postAsJADE sends a message in ASCII under an envelope in Latin-1, and returns the status.
func (p *peer) postAsJADE(from, message string) int {
	body := "--b\r\n\r\n<envelope><params index=\"1\"><to><agent-identifier><name>ann@go</name></agent-identifier></to><from><agent-identifier><name>" +
		from + "</name></agent-identifier></from></params></envelope>\r\n--b\r\n\r\n" + message + "\r\n--b--\r\n"
	response, err := http.Post(p.url, `multipart/mixed; boundary="b"`, strings.NewReader(body))
	if err != nil {
		p.Fatal(err)
	}
	response.Body.Close()
	return response.StatusCode
}

func TestAMalformedReplyEndsOnlyItsOwnConversation(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) { c.Grace = time.Millisecond })
	first := p.request()
	broken := p.expect("request", "")
	second := p.request()
	sound := p.expect("request", "")
	if got := p.postAsJADE("jo@lab", "(inform :in-reply-to "+broken.ReplyWith+" :content"); got != http.StatusBadRequest {
		t.Errorf("got the status %d", got)
	}
	if got := first().Outcome; got != "lost" {
		t.Errorf("got %s", got)
	}
	p.send(reply(sound, "inform", "done"))
	if got := second().Outcome; got != "completed" {
		t.Errorf("the other conversation is %s", got)
	}
	p.dropLastWords()
}

func TestANameInLatin1(t *testing.T) {
	p := newPeer(t)
	wait := start(t, func() (request.InitiatorResult, error) {
		return request.RunInitiator(t.Context(), p.node, "ann@go", requester{}, request.Cast{Participant: "jörg@lab"}, lcc.String("paint"))
	})
	p.postAsJADE("j\xf6rg@lab", "(inform :sender (agent-identifier :name j?rg@lab) :content done :in-reply-to "+p.expect("request", "").ReplyWith+")")
	if got := wait().Outcome; got != "completed" {
		t.Errorf("got %s", got)
	}
}

func TestWhoCanBeCast(t *testing.T) {
	p := newPeer(t)
	_, err := cnet.RunManager(t.Context(), p.node, "ann@go", manager{}, cnet.Cast{Bidder: []lcc.ID{"jo@lab", "Jo@Lab"}}, lcc.String("paint"), time.Now())
	if !errors.Is(err, lcc.ErrCast) {
		t.Errorf("two spellings of one name gave %v", err)
	}
	if _, err := inform.ServeSender(t.Context(), p.node, "bo@go", teller{}, lcc.Atom("paid")); err != nil {
		t.Fatal(err)
	}
	for agent, want := range map[lcc.ID]bool{"jo@lab": true, "Bo@go": true, "cy@go": false, "jo@elsewhere": false} {
		if p.platform.CanReach(agent) != want {
			t.Errorf("CanReach(%s) is not %v", agent, want)
		}
	}
}
