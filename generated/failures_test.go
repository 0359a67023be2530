package generated_test

// These tests hold the library to what users of other agent frameworks have seen go wrong.

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/generated/fipa/iteratedcontractnet"
	"github.com/lccgen/lccgen/generated/fipa/propose"
	"github.com/lccgen/lccgen/generated/fipa/subscribe"
	"github.com/lccgen/lccgen/lcc"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !lcc.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func inVirtualTime(t *testing.T, test func(*testing.T, *lcc.Node)) {
	synctest.Test(t, func(t *testing.T) {
		node := lcc.NewNode()
		defer node.Close()
		test(t, node)
	})
}

// An employer accepts every bid.
type employer struct {
	contractnet.ManagerHooks
	choosing time.Duration
}

func (e employer) Choose(_ context.Context, _ lcc.Term, bids []contractnet.Bid) (winners []lcc.ID, _ error) {
	time.Sleep(e.choosing)
	for _, bid := range bids {
		winners = append(winners, bid.Bidder)
	}
	return winners, nil
}

func (employer) WantsToCancel(context.Context) (bool, error) { return false, nil }

// A contractor bids for any task, and logs what comes of it.
type contractor struct {
	contractnet.BidderHooks
	bidding, working time.Duration
	silent           bool

	mu  sync.Mutex
	log []string
}

func (c *contractor) note(event string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = append(c.log, event)
}

func (c *contractor) Consider(_ context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	if c.silent {
		return s.Wait(), nil
	}
	time.Sleep(c.bidding)
	return s.Propose(lcc.Int(1)), nil
}

func (c *contractor) Work(_ context.Context, s contractnet.BidderWork) (contractnet.BidderWorkMove, error) {
	time.Sleep(c.working)
	c.note("worked")
	return s.Inform(s.Task), nil
}

// Abandon refuses, so a cancel can succeed only before the bid is accepted.
func (*contractor) Abandon(context.Context, lcc.Term) (bool, error) { return false, nil }

func (c *contractor) OnRejectProposal(_ context.Context, _ lcc.ID, msg contractnet.RejectProposal) error {
	c.note(msg.String())
	return nil
}

func (c *contractor) OnEnd(_ context.Context, result contractnet.BidderResult, _ error) {
	c.note(string(result.Outcome))
}

func (c *contractor) serve(t *testing.T, node *lcc.Node) *contractor {
	t.Helper()
	_, err := contractnet.ServeBidder(t.Context(), node, "bob", c)
	noError(t, err)
	return c
}

var annAndBob = contractnet.Cast{Manager: "ann", Bidder: []lcc.ID{"bob"}}

type tender = lcc.Handle[contractnet.ManagerResult]

func callForBids(t *testing.T, node *lcc.Node, e employer, within time.Duration, opts ...lcc.Option) *tender {
	t.Helper()
	h, err := contractnet.StartManager(t.Context(), node, "ann", e, annAndBob, lcc.Atom("job"), time.Now().Add(within), opts...)
	noError(t, err)
	return h
}

// expectEnd waits for the manager, and checks how it ended and how long the wait was.
func expectEnd(t *testing.T, h *tender, outcome contractnet.ManagerOutcome, after time.Duration) {
	t.Helper()
	start := time.Now()
	result, err := h.Wait(t.Context())
	noError(t, err)
	expect(t, "manager's outcome", result.Outcome, outcome)
	expect(t, "wait", time.Since(start), after)
	synctest.Wait()
}

func sentByHand[R any](m *lcc.Manual[R]) (messages []string) {
	for _, msg := range m.Sent() {
		messages = append(messages, msg.String())
	}
	return messages
}

func TestProposalAfterTheDeadlineIsRejectedAsLate(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, node *lcc.Node) {
		bob := (&contractor{bidding: time.Hour}).serve(t, node)
		expectEnd(t, callForBids(t, node, employer{}, time.Minute), "no_winner", time.Minute)
		noError(t, node.Shutdown(t.Context()))
		expect(t, "bidder", bob.log, []string{"reject_proposal(late)", "rejected"})
	})
}

func TestCancelAfterAProposalVoidsALaterAccept(t *testing.T) {
	bob, now := new(contractor), time.Unix(0, 0)
	m := contractnet.NewBidderMachine("bob", bob, annAndBob)
	for _, msg := range []contractnet.BidderInput{
		contractnet.NewCFP(lcc.Atom("job"), now.Add(time.Minute)),
		contractnet.NewCancel(),
		contractnet.NewAcceptProposal(lcc.Int(1)),
	} {
		noError(t, m.Receive("ann", msg))
		noError(t, m.Run(t.Context(), now))
	}
	expect(t, "sent", sentByHand(m.Manual), []string{"propose(1)", "cancelled"})
	expect(t, "bidder", bob.log, []string{"cancelled"})
}

func TestDeadlineInThePastEndsBiddingAtOnce(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, node *lcc.Node) {
		bob := (&contractor{silent: true}).serve(t, node)
		expectEnd(t, callForBids(t, node, employer{}, -time.Minute), "no_winner", 0)
		expect(t, "bidder", bob.log, []string{"reject_proposal(late)", "rejected"})
	})
}

func TestSecondCallForBidsDoesNotWaitForTheFirst(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, node *lcc.Node) {
		(&contractor{working: time.Hour}).serve(t, node)
		first := callForBids(t, node, employer{}, time.Minute)
		time.Sleep(time.Second)
		second := callForBids(t, node, employer{}, time.Minute)
		expectEnd(t, first, "completed", time.Hour-time.Second)
		expectEnd(t, second, "completed", time.Second)
	})
}

func TestConversationIDsDifferAcrossClientsAndRestarts(t *testing.T) {
	seen := make(map[string]bool)
	// Each client has a new node, the same name and the same time on its clock.
	for range 10 {
		inVirtualTime(t, func(t *testing.T, node *lcc.Node) {
			(&contractor{bidding: time.Second}).serve(t, node)
			h := callForBids(t, node, employer{}, time.Minute)
			seen[h.Conversation()] = true
			_, err := contractnet.StartManager(t.Context(), node, "ann", employer{}, annAndBob,
				lcc.Atom("job"), time.Now(), lcc.WithConversation(h.Conversation()))
			if !errors.Is(err, lcc.ErrDuplicate) {
				t.Errorf("reusing a live id: got %v, want %v", err, lcc.ErrDuplicate)
			}
			expectEnd(t, h, "completed", time.Second)
		})
	}
	expect(t, "distinct ids", len(seen), 10)
}

// A haggler calls for bids on the tasks 1, 2 and 3 in turn.
type haggler struct {
	iteratedcontractnet.ManagerHooks
}

func (haggler) Revise(_ context.Context, task lcc.Term, _ []iteratedcontractnet.Bid) (lcc.Term, time.Time, []lcc.ID, bool, error) {
	round, _ := lcc.As[int64](task)
	return lcc.Int(round + 1), time.Now().Add(time.Minute), annAndBob.Bidder, round < 3, nil
}

func (haggler) Choose(context.Context, lcc.Term, []iteratedcontractnet.Bid) ([]lcc.ID, error) {
	return annAndBob.Bidder, nil
}

func (haggler) WantsToCancel(context.Context) (bool, error) { return false, nil }

type rebidder struct {
	iteratedcontractnet.BidderHooks
}

func (rebidder) Consider(_ context.Context, s iteratedcontractnet.BidderConsider) (iteratedcontractnet.BidderConsiderMove, error) {
	time.Sleep(40 * time.Second) // within each round's deadline, but two rounds outlast the first
	return s.Propose(lcc.Compound("bid", s.Task)), nil
}

func (rebidder) Work(_ context.Context, s iteratedcontractnet.BidderWork) (iteratedcontractnet.BidderWorkMove, error) {
	return s.Inform(lcc.Compound("done", s.Task, s.Proposal)), nil
}

func (rebidder) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func TestIteratedContractNetAnswersEveryRound(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, node *lcc.Node) {
		_, err := iteratedcontractnet.ServeBidder(t.Context(), node, "bob", rebidder{})
		noError(t, err)
		result, err := iteratedcontractnet.RunManager(t.Context(), node, "ann", haggler{},
			iteratedcontractnet.Cast(annAndBob), lcc.Int(1), time.Now().Add(time.Minute))
		noError(t, err)
		expect(t, "reports", lcc.TermOf(result.Reports).String(), "[report(bob, done(3, bid(3)))]")
	})
}

func TestEndedConversationsAreReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := lcc.NewNode(lcc.WithLimits(lcc.Limits{Conversations: 1}))
		defer node.Close()
		var handlers []weak.Pointer[contractor]
		_, err := contractnet.ServeBidderFunc(t.Context(), node, "bob", func(context.Context) (contractnet.BidderHandler, error) {
			bob := new(contractor)
			handlers = append(handlers, weak.Make(bob))
			return bob, nil
		})
		noError(t, err)
		for range 20 {
			expectEnd(t, callForBids(t, node, employer{}, time.Hour, lcc.WithConversation("same")), "completed", 0)
		}
		expect(t, "live conversations", node.Conversations(), 0)
		runtime.GC()
		kept := slices.DeleteFunc(handlers, func(h weak.Pointer[contractor]) bool { return h.Value() == nil })
		expect(t, "handlers still in memory", len(kept), 0)
	})
}

func TestDeadlineUndoesNeitherAQueuedBidNorADeal(t *testing.T) {
	deadline := time.Unix(60, 0)
	m := contractnet.NewManagerMachine("ann", employer{}, annAndBob, lcc.Atom("job"), deadline)
	noError(t, m.Run(t.Context(), deadline.Add(-time.Minute)))
	expect(t, "calls sent", len(sentByHand(m.Manual)), 1)

	noError(t, m.Receive("bob", contractnet.NewPropose(lcc.Int(1))))
	noError(t, m.Run(t.Context(), deadline.Add(time.Second)))
	expect(t, "answer to the queued bid", sentByHand(m.Manual), []string{"accept_proposal(1)"})
	_, pending := m.Deadline()
	expect(t, "timer pending after the deal", pending, false)

	later := deadline.Add(time.Hour)
	noError(t, m.Run(t.Context(), later))
	noError(t, m.Receive("bob", contractnet.NewInform(lcc.Atom("done"))))
	noError(t, m.Run(t.Context(), later))
	expect(t, "sent after the deal", sentByHand(m.Manual), nil)
	result, err := m.Result()
	noError(t, err)
	expect(t, "outcome", result.Outcome, "completed")
}

// An applicant cancels its proposal once its time is up.
type applicant struct {
	propose.InitiatorHooks
	until time.Time
}

func (a applicant) WantsToCancel(context.Context) (bool, error) {
	return !time.Now().Before(a.until), nil
}

// An approver spends time in its handler, and then accepts unless it is undecided.
type approver struct {
	propose.ParticipantHooks
	takes     time.Duration
	undecided bool
	outcome   propose.ParticipantOutcome
}

func (a *approver) Consider(_ context.Context, s propose.ParticipantConsider) (propose.ParticipantConsiderMove, error) {
	time.Sleep(a.takes)
	if a.undecided {
		return s.Wait(), nil
	}
	return s.AcceptProposal(), nil
}

func (a *approver) OnEnd(_ context.Context, result propose.ParticipantResult, _ error) {
	a.outcome = result.Outcome
}

func TestTimeoutDuringApprovalLeavesBothSidesAgreed(t *testing.T) {
	for bob, want := range map[*approver]string{
		{takes: time.Second}:                  "accepted",
		{takes: time.Minute}:                  "accepted",
		{takes: time.Hour}:                    "accepted", // the cancel crosses the approval
		{takes: time.Second, undecided: true}: "cancelled",
		{takes: time.Hour, undecided: true}:   "cancelled",
	} {
		inVirtualTime(t, func(t *testing.T, node *lcc.Node) {
			_, err := propose.ServeParticipant(t.Context(), node, "bob", bob)
			noError(t, err)
			h, err := propose.StartInitiator(t.Context(), node, "ann", applicant{until: time.Now().Add(time.Minute)},
				propose.Cast{Participant: "bob"}, lcc.Atom("deal"))
			noError(t, err)
			time.Sleep(time.Minute)
			h.Wake()
			result, err := h.Wait(t.Context())
			noError(t, err)
			synctest.Wait()
			expect(t, "outcomes", []string{string(result.Outcome), string(bob.outcome)}, []string{want, want})
		})
	}
	// In the contract net it is the deadline that passes while the manager chooses.
	inVirtualTime(t, func(t *testing.T, node *lcc.Node) {
		bob := new(contractor).serve(t, node)
		expectEnd(t, callForBids(t, node, employer{choosing: time.Hour}, time.Minute), "completed", time.Hour)
		expect(t, "bidder", bob.log, []string{"worked", "completed"})
	})
}

// A firehose never waits. It gives up in the end, so that starvation fails the test and does not hang it.
type firehose struct {
	subscribe.ParticipantHooks
	sent int64
}

func (*firehose) Consider(_ context.Context, s subscribe.ParticipantConsider) (subscribe.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

func (f *firehose) Publish(_ context.Context, s subscribe.ParticipantPublish) (subscribe.ParticipantPublishMove, error) {
	if f.sent++; f.sent > 1000 {
		return s.Failure(lcc.Atom("never_cancelled")), nil
	}
	return s.Inform(lcc.Int(f.sent)), nil
}

// A sampler cancels after ten updates.
type sampler struct {
	subscribe.InitiatorHooks
	read int64
}

func (s *sampler) OnInform(context.Context, lcc.ID, subscribe.Inform) error {
	s.read++
	return nil
}

func (s *sampler) WantsToCancel(context.Context) (bool, error) { return s.read >= 10, nil }

func TestBusySenderStillReceives(t *testing.T) {
	test := func(t *testing.T, node *lcc.Node) {
		ann, bob := new(sampler), new(firehose)
		_, err := subscribe.ServeParticipant(t.Context(), node, "bob", bob)
		noError(t, err)
		// A small mailbox bounds the sender's lead, however the two are scheduled.
		result, err := subscribe.RunInitiator(t.Context(), node, "ann", ann, subscribe.Cast{Participant: "bob"},
			lcc.Atom("news"), lcc.WithLimits(lcc.Limits{Mailbox: 64}))
		noError(t, err)
		expect(t, "outcome", result.Outcome, "cancelled")
		expect(t, "updates read", ann.read, bob.sent)
	}
	inVirtualTime(t, test)
	test(t, lcc.NewInline())
}
