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
	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
)

type worker struct{ request.ParticipantHooks }

func (worker) Consider(_ context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	if text(s.Task) == "refuse" {
		return s.Refuse(s.Task), nil
	}
	return s.Agree(), nil
}

func (worker) Work(_ context.Context, s request.ParticipantWork) (request.ParticipantWorkMove, error) {
	switch text(s.Task) {
	case "break":
		return s.Wait(), errors.New("a secret")
	case "wait":
		return s.Wait(), nil
	}
	return s.Inform(s.Task), nil
}

func (worker) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

type bidder struct{ cnet.BidderHooks }

func (bidder) Consider(_ context.Context, s cnet.BidderConsider) (cnet.BidderConsiderMove, error) {
	return s.Propose(lcc.Int(95)), nil
}

func (bidder) Work(_ context.Context, s cnet.BidderWork) (cnet.BidderWorkMove, error) {
	return s.Inform(s.Task), nil
}

func (bidder) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

// newCaller returns a peer for which bo@go serves requests and bids.
func newCaller(t *testing.T) *peer {
	p := newPeer(t)
	_, worksErr := request.ServeParticipant(context.Background(), p.node, "bo@go", worker{})
	_, bidsErr := cnet.ServeBidder(context.Background(), p.node, "bo@go", bidder{})
	if err := errors.Join(worksErr, bidsErr); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRequestIsServed(t *testing.T) {
	p := newCaller(t)
	p.send(opening("request", "fipa-request", awkward))
	p.expect("agree", "request")
	if m := p.expect("inform", "request"); m.Content != awkward || m.ConversationID != "c1" || m.Protocol != "fipa-request" {
		t.Errorf("got %+v", m)
	}
}

func TestAPeersCancelIsAnswered(t *testing.T) {
	for _, label := range []string{"cancel", ""} { // an answer to the request would pass for its result
		p := newCaller(t)
		p.send(opening("request", "fipa-request", "wait"))
		cancel := reply(p.expect("agree", "request"), "cancel", "")
		cancel.ReplyWith = label
		p.send(cancel)
		p.expect("inform", label)
	}
}

func TestAResponderThatFailsSaysSoButNotWhy(t *testing.T) {
	p := newCaller(t)
	p.send(opening("request", "fipa-request", "break"))
	p.expect("agree", "request")
	if m := p.expect("failure", "request"); strings.Contains(m.Content, "secret") {
		t.Errorf("the peer was told %q", m.Content)
	}
}

func TestNothingIsSentToAnAddressThatAMessageNames(t *testing.T) {
	p := newCaller(t)
	trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the named address was used") }))
	defer trap.Close()
	m := opening("request", "fipa-request", "refuse")
	m.Sender.Addresses = []string{trap.URL}
	m.ReplyTo = append(m.ReplyTo, m.Sender)
	p.send(m)
	p.expect("refuse", "request")

	m.Sender.Name = "eve@elsewhere"
	if err := p.post(m); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("an unknown sender got %v, want 403", err)
	}
}

func TestAConversationIDCanBeUsedAgain(t *testing.T) {
	p := newCaller(t)
	for range 20 { // each may come before or after the last has ended
		p.send(opening("request", "fipa-request", "paint"))
		p.expect("agree", "request")
		p.expect("inform", "request")
	}

	// JADE's book buyer names no protocol, leaves a loser without a verdict, and does not say what its order answers.
	p.send(opening("cfp", "", "Emma"))
	lost := p.expect("propose", "cfp")
	p.send(opening("cfp", "", "Dune"))
	p.expect("propose", "cfp")
	p.send(opening("accept-proposal", "", "95"))
	if m := p.expect("inform", "accept-proposal"); m.Content != "Dune" {
		t.Errorf("the order was taken to be for %s", m.Content)
	}
	p.send(reply(lost, "accept-proposal", "95"))
	if m := p.expect("inform", "accept-proposal"); m.Content != "Emma" {
		t.Errorf("the reply to the first proposal was taken to be for %s", m.Content)
	}
}

func TestNamesIgnoreCase(t *testing.T) {
	p := newCaller(t)
	m := opening("request", "FIPA-Request", "wait")
	m.Sender.Name, m.Receivers[0].Name = "Jo@LAB", "BO@Go"
	p.send(m)
	p.expect("agree", "request")
	p.send(opening("cancel", "", ""))
	p.expect("inform", "cancel")
}

func TestRepliesKeepTheLanguageAndOntology(t *testing.T) {
	p := newCaller(t)
	m := opening("request", "fipa-request", "paint")
	m.Language, m.Ontology = "English", "trades"
	p.send(m)
	m = opening("inform", "", "")
	m.Language, m.Ontology, m.ConversationID = "English", "trades", "c2"
	answers := []*acl.Message{p.expect("agree", "request"), p.expect("inform", "request")}
	p.send(m)
	for _, got := range append(answers, p.expect("not-understood", "inform")) {
		if got.Language != "English" || got.Ontology != "trades" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestRepliesFollowReplyToAmongKnownPeers(t *testing.T) {
	for replyTo, want := range map[string]string{"cy@lab": "cy@lab", "cy@elsewhere": "jo@lab"} {
		p := newCaller(t)
		m := opening("request", "fipa-request", "wait")
		m.ReplyTo = []acl.Agent{{Name: replyTo}}
		p.send(m)
		agree := p.expect("agree", "request")
		p.send(reply(agree, "cancel", "")) // whoever has the replies may answer them
		if done := p.expect("inform", "cancel"); agree.Receivers[0].Name != want || done.Receivers[0].Name != want {
			t.Errorf("the replies went to %v and %v, want %s", agree.Receivers, done.Receivers, want)
		}
	}
}

func TestNotUnderstoodAnswersAllButItself(t *testing.T) {
	p := newCaller(t)
	p.send(opening("not-understood", "fipa-request", ""))
	p.send(opening("inform", "fipa-request", ""))
	p.expect("not-understood", "inform")
	p.send(opening("request", "fipa-subscribe", ""))
	p.expect("not-understood", "request")
}

func TestBadInputDisturbsNoConversation(t *testing.T) {
	p := newCaller(t)
	cfp := opening("cfp", "fipa-contract-net", "paint")
	cfp.ReplyBy = time.Now().Add(time.Hour)
	p.send(cfp)
	proposal := p.expect("propose", "cfp")

	response, err := http.Post(p.url, "multipart/mixed; boundary=b", strings.NewReader("(accept-proposal"))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if response.StatusCode != http.StatusBadRequest {
		t.Errorf("a malformed request got %s", response.Status)
	}
	if err := p.post(reply(proposal, "reject-proposal", strings.Repeat("x", 1<<20))); err == nil || !strings.Contains(err.Error(), "413") {
		t.Errorf("an oversized request got %v, want 413", err)
	}
	p.send(reply(proposal, "subscribe", ""))
	p.expect("not-understood", "subscribe")

	p.send(reply(proposal, "accept-proposal", proposal.Content))
	if m := p.expect("inform", "accept-proposal"); m.Content != "paint" || proposal.Content != "95" {
		t.Errorf("got %q after a bid of %q", m.Content, proposal.Content)
	}
}
