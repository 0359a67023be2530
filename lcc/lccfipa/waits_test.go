package lccfipa_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/generated/fipa/propose"
	"github.com/lccgen/lccgen/generated/fipa/subscribe"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

// startNet calls for bids with a deadline that no test waits for, and returns the calls to the foreign bidders by their names.
func (p *peer) startNet(h cnet.ManagerHandler, foreign int, bidders ...lcc.ID) (map[string]*acl.Message, func() cnet.ManagerResult) {
	wait := start(p.T, func() (cnet.ManagerResult, error) {
		return cnet.RunManager(p.Context(), p.node, "ann@go", h, cnet.Cast{Bidder: bidders}, lcc.String("paint"), time.Now().Add(time.Hour))
	})
	calls := map[string]*acl.Message{}
	for range foreign {
		m := p.expect("cfp", "")
		calls[m.Receivers[0].Name] = m
	}
	return calls, wait
}

func TestEveryAnswerToACallEndsTheWaitForIt(t *testing.T) {
	for _, act := range []string{"failure", "refuse", "not-understood", "reject-proposal"} {
		t.Run(act, func(t *testing.T) {
			p := newPeer(t)
			calls, wait := p.startNet(manager{}, 2, "jo@lab", "cy@lab")
			p.send(reply(calls["cy@lab"], act, "no"))
			p.send(reply(calls["jo@lab"], "propose", "95"))
			p.send(reply(p.expect("accept-proposal", "propose"), "inform", "done"))
			if got := wait().Outcome; got != "completed" {
				t.Errorf("got %s", got)
			}
		})
	}
}

type proposer struct {
	propose.InitiatorHooks
	patient
}

func TestEveryAnswerToAProposalEndsTheWaitForIt(t *testing.T) {
	for act, want := range map[string]propose.InitiatorOutcome{"refuse": "rejected", "reject-proposal": "rejected", "failure": "lost"} {
		p := newPeer(t)
		wait := start(t, func() (propose.InitiatorResult, error) {
			return propose.RunInitiator(t.Context(), p.node, "ann@go", proposer{}, propose.Cast{Participant: "jo@lab"}, lcc.Int(9))
		})
		p.send(reply(p.expect("propose", ""), act, "no"))
		if got := wait().Outcome; got != want {
			t.Errorf("%s gave %s, want %s", act, got, want)
		}
	}
}

// A quitter cancels as soon as it has a bid.
type quitter struct {
	manager
	bids int
}

func (q *quitter) OnPropose(context.Context, lcc.ID, cnet.Propose) error { q.bids++; return nil }
func (q *quitter) WantsToCancel(context.Context) (bool, error)           { return q.bids > 0, nil }

func TestACancelledNetRejectsEveryProposal(t *testing.T) {
	p := newPeer(t)
	calls, wait := p.startNet(new(quitter), 2, "jo@lab", "cy@lab")
	p.send(reply(calls["jo@lab"], "propose", "95"))
	if got := wait().Outcome; got != "cancelled" {
		t.Errorf("got %s", got)
	}
	var got []string
	for range 3 {
		m := <-p.inbox
		got = append(got, m.Receivers[0].Name+" "+m.Act+" "+m.InReplyTo)
	}
	slices.Sort(got)
	if want := []string{"cy@lab cancel ", "jo@lab cancel propose", "jo@lab reject-proposal propose"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	p.send(reply(calls["cy@lab"], "propose", "80"))
	p.expect("reject-proposal", "propose")
}

// A subscriber keeps its updates, and cancels when it has enough. It takes none until gate is closed, if that is set.
type subscriber struct {
	subscribe.InitiatorHooks
	enough  int
	gate    chan struct{}
	updates []lcc.Term
}

func (s *subscriber) OnInform(_ context.Context, _ lcc.ID, m subscribe.Inform) error {
	if s.gate != nil {
		<-s.gate
	}
	s.updates = append(s.updates, m.Update)
	return nil
}

func (s *subscriber) WantsToCancel(context.Context) (bool, error) {
	return len(s.updates) >= s.enough, nil
}

func (p *peer) subscribe(s *subscriber) (*acl.Message, func() subscribe.InitiatorResult) {
	wait := start(p.T, func() (subscribe.InitiatorResult, error) {
		return subscribe.RunInitiator(p.Context(), p.node, "ann@go", s, subscribe.Cast{Participant: "jo@lab"}, lcc.String("news"))
	})
	return p.expect("subscribe", ""), wait
}

func update(subscription *acl.Message, n int) *acl.Message {
	return reply(subscription, "inform", strconv.Itoa(n))
}

func TestASubscriptionEndsThoughItsCancelIsNotAnswered(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) { c.Grace = time.Millisecond })
	subscription, wait := p.subscribe(&subscriber{enough: 1})
	p.send(update(subscription, 1))
	p.expect("cancel", "inform")
	if got := wait().Outcome; got != "cancelled" {
		t.Errorf("got %s", got)
	}
}

func TestLocalAndForeignBiddersMix(t *testing.T) {
	p := newCaller(t)
	calls, wait := p.startNet(manager{}, 1, "jo@lab", "BO@go")
	p.send(reply(calls["jo@lab"], "propose", "80"))
	p.send(reply(p.expect("accept-proposal", "propose"), "inform", "done"))
	if result := wait(); result.Outcome != "completed" || len(result.Reports) != 2 {
		t.Errorf("got %+v", result)
	}
}
