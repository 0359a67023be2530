package lccfipa_test

import (
	"context"
	"errors"
	"testing"
	"time"
	"unicode"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/generated/fipa/query"
	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

const awkward = "a \"quoted\" \\ line\r\n--boundary) :sender café \\"

type patient struct{}

func (patient) WantsToCancel(context.Context) (bool, error) { return false, nil }

type requester struct {
	request.InitiatorHooks
	patient
}

type asker struct {
	query.InitiatorHooks
	patient
}

type manager struct {
	cnet.ManagerHooks
	patient
	err error
}

func (m manager) Choose(_ context.Context, _ lcc.Term, bids []cnet.Bid) (winners []lcc.ID, _ error) {
	for _, bid := range bids {
		winners = append(winners, bid.Bidder)
	}
	return winners, m.err
}

func (p *peer) request() func() request.InitiatorResult {
	return start(p.T, func() (request.InitiatorResult, error) {
		return request.RunInitiator(p.Context(), p.node, "ann@go", requester{}, request.Cast{Participant: "jo@lab"}, lcc.String(awkward))
	})
}

func (p *peer) tender(h manager, deadline time.Time) (cnet.ManagerResult, error) {
	return cnet.RunManager(p.Context(), p.node, "ann@go", h, cnet.Cast{Bidder: []lcc.ID{"jo@lab"}}, lcc.String("paint"), deadline)
}

func TestRequestEndsAsThePeerAnswers(t *testing.T) {
	for act, want := range map[string]string{"inform": "completed", "refuse": "refused", "failure": "failed", "not-understood": "misunderstood"} {
		t.Run(act, func(t *testing.T) {
			p := newPeer(t)
			wait := p.request()
			m := p.expect("request", "")
			// JADE quotes an id that is not a word, and its content cannot then end in a backslash.
			if m.Protocol != "fipa-request" || m.Content != awkward || !unicode.IsLetter(rune(m.ConversationID[0])) {
				t.Errorf("got %+v", m)
			}
			p.send(reply(m, act, awkward))
			result := wait()
			if got, _ := result.Result(); string(result.Outcome) != want || act == "inform" && text(got) != awkward {
				t.Errorf("got %v with %v, want %s", result.Outcome, got, want)
			}
		})
	}
}

func TestQueryTakesRepliesThatHaveNoConversationID(t *testing.T) {
	p := newPeer(t)
	wait := start(t, func() (query.InitiatorResult, error) {
		return query.RunInitiator(t.Context(), p.node, "ann@go", asker{}, query.Cast{Participant: "jo@lab"}, lcc.String("(open)"), true)
	})
	m := p.expect("query-if", "")
	m.ConversationID = ""
	p.send(reply(m, "agree", ""))
	p.send(reply(m, "inform", "true"))
	if got, _ := wait().Result(); text(got) != "true" || m.Protocol != "fipa-query" {
		t.Errorf("got %v in %s", got, m.Protocol)
	}
}

func TestThePlatformsFailureEndsTheWait(t *testing.T) {
	for _, listed := range []string{"lab", "jo@lab", "JO@Lab"} {
		p := newPeerWith(t, func(c *lccfipa.Config) { c.Peers = map[string]string{listed: c.Peers["lab"]} })
		wait := p.request()
		failure := reply(p.expect("request", ""), "failure", "(MTS-error)")
		failure.Sender.Name = "AMS@lab"
		p.send(failure)
		if got := wait().Outcome; got != "lost" {
			t.Errorf("with %s listed: got %s, want lost", listed, got)
		}
	}
}

func TestContractNetIsAwarded(t *testing.T) {
	p := newPeer(t)
	deadline := time.Now().Add(time.Hour).Truncate(time.Millisecond)
	wait := start(t, func() (cnet.ManagerResult, error) { return p.tender(manager{}, deadline) })
	cfp := p.expect("cfp", "")
	if cfp.Protocol != "fipa-contract-net" || !cfp.ReplyBy.Equal(deadline) || cfp.Content != "paint" {
		t.Errorf("got %+v", cfp)
	}
	p.send(reply(cfp, "propose", "95"))
	p.send(reply(p.expect("accept-proposal", "propose"), "inform", "done"))
	if result := wait(); len(result.Reports) != 1 || text(result.Reports[0].Result) != "done" {
		t.Errorf("got %+v", result)
	}
}

// JADE's bidder ignores a rejection unless it is in reply to its own proposal.
func TestALateProposalGetsItsRejection(t *testing.T) {
	p := newPeer(t)
	result, err := p.tender(manager{}, time.Now().Add(-time.Second))
	if err != nil || string(result.Outcome) != "no_winner" {
		t.Fatalf("got %v, %v", result.Outcome, err)
	}
	p.send(reply(p.expect("cfp", ""), "propose", "95"))
	p.expect("reject-proposal", "propose")
}

func TestAManagerThatFailsCancelsAndRejects(t *testing.T) {
	p, broken := newPeer(t), errors.New("broken")
	wait := start(t, func() (bool, error) {
		_, err := p.tender(manager{err: broken}, time.Now().Add(time.Hour))
		return errors.Is(err, broken), nil
	})
	p.send(reply(p.expect("cfp", ""), "propose", "95"))
	p.expect("cancel", "propose")
	p.expect("reject-proposal", "propose")
	if !wait() {
		t.Error("the manager did not get its handler's error")
	}
}

func TestAnInitiatorThatIsCancelledCancels(t *testing.T) {
	p := newPeer(t)
	ctx, cancel := context.WithCancel(t.Context())
	wait := start(t, func() (bool, error) {
		_, err := request.RunInitiator(ctx, p.node, "ann@go", requester{}, request.Cast{Participant: "jo@lab"}, lcc.String("paint"))
		return errors.Is(err, context.Canceled), nil
	})
	p.expect("request", "")
	cancel()
	p.expect("cancel", "")
	if !wait() {
		t.Error("the initiator did not get its context's error")
	}
}

type fickle struct{ request.InitiatorHooks }

func (fickle) WantsToCancel(context.Context) (bool, error) { return true, nil }

func TestAnInformThatAnswersTheCancelIsNotTheResult(t *testing.T) {
	for _, c := range []struct {
		answers, content string
		want             request.InitiatorOutcome
	}{{"cancel", "done", "cancelled"}, {"request", "done", "completed"}, {"request", "", "completed"}, {"", "", "cancelled"}, {"", "done", "completed"}} {
		p := newPeer(t)
		wait := start(t, func() (request.InitiatorResult, error) {
			return request.RunInitiator(t.Context(), p.node, "ann@go", fickle{}, request.Cast{Participant: "jo@lab"}, lcc.String("paint"))
		})
		asked, cancel := p.expect("request", ""), p.expect("cancel", "")
		answer := reply(asked, "inform", c.content)
		answer.InReplyTo = map[string]string{"request": asked.ReplyWith, "cancel": cancel.ReplyWith}[c.answers]
		p.send(answer)
		if got := wait().Outcome; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAnAgentWithNoAddressCannotBeCast(t *testing.T) {
	p := newPeer(t)
	_, err := request.RunInitiator(t.Context(), p.node, "ann@go", requester{}, request.Cast{Participant: "jo@elsewhere"}, lcc.String("paint"))
	if !errors.Is(err, lcc.ErrNotServed) {
		t.Errorf("got %v, want ErrNotServed", err)
	}
}
