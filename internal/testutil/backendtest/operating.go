package backendtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
)

// operatingTests follow docs/production.md.
var operatingTests = []func(site){
	aSubmittedClaimAndItsMailWaitForAWorker,
	aFailingCallIsRepeatedParkedAndResumed,
	inspectSaysWhatAMachineWaitsFor,
	listingsComeInPages,
	cancelReachesAnotherProcess,
	wakeReachesAnotherProcess,
	headersReachHandlersInOtherProcesses,
	anEndedConversationGoesAfterItsRetention,
}

func aSubmittedClaimAndItsMailWaitForAWorker(s site) {
	c := s.newClient()
	s.wantError("a comment on no claim", c.comment("c", "early"), lcc.ErrNotFound)
	s.check(c.submit("c", 120))
	s.wantError("a second submission", c.submit("c", 999), lcc.ErrDuplicate)
	var comments []string
	for i := range 20 {
		comments = append(comments, fmt.Sprint(i))
		s.check(c.comment("c", comments[i], lcc.WithIdempotencyKey(comments[i])))
		s.check(c.comment("c", "a repeat", lcc.WithIdempotencyKey(comments[i/2])))
	}
	s.check(c.approve("c", lcc.WithIdempotencyKey("approval")))
	s.check(expenses.SendReject(s.ctx, c.node, "c", deskID))

	w := s.startWorker(pay)
	c.wantReceipt("c", receiptFor(120))
	got := receive(s, "the end of the claim", w.ended)
	if !slices.Equal(got, comments) {
		s.Errorf("got the comments %q, want %q", got, comments)
	}
	s.wantError("the same approval", c.approve("c", lcc.WithIdempotencyKey("approval")), nil)
	s.wantError("another approval", c.approve("c"), lcc.ErrOver)
	s.wantError("a submission after the end", c.submit("c", 999), lcc.ErrDuplicate)
	_, err := expenses.AwaitClaim(s.ctx, c.node, "unknown", deskID)
	s.wantError("awaiting no claim", err, lcc.ErrNotFound)
}

func aFailingCallIsRepeatedParkedAndResumed(s site) {
	c := s.newClient()
	var isMended atomic.Bool
	keys := make(chan string, 1<<10)
	s.startWorker(func(ctx context.Context, _ int64) (string, error) {
		key := lcc.Info(ctx).CallKey()
		if isMended.Load() {
			return key, nil
		}
		keys <- key
		return "", errors.New("the bank is down")
	}, lcc.WithRetry(lcc.Retry{Times: 2, First: time.Millisecond}))
	s.check(c.submit("c", 1))
	s.check(c.approve("c"))

	info := c.awaitStatus("c", bankID, lcc.Parked)
	if len(keys) < 3 || info.Method != "Transfer" || !strings.Contains(info.Error, "the bank is down") {
		s.Errorf("got %+v after %d attempts, want 3 of Transfer and its error", info, len(keys))
	}
	parked, _ := c.list(lcc.Filter{Parked: true})
	if !slices.Equal(parked, []string{"c"}) {
		s.Errorf("%q are listed as parked, want the claim", parked)
	}
	s.wantError("a comment after the approval", c.comment("c", "late"), lcc.ErrNeverRead)

	isMended.Store(true)
	s.check(c.node.Resume(s.ctx, "c"))
	c.wantReceipt("c", <-keys)
}

func inspectSaysWhatAMachineWaitsFor(s site) {
	c := s.newClient()
	_, err := c.node.Inspect(s.ctx, "c")
	s.wantError("inspecting no claim", err, lcc.ErrNotFound)
	s.startWorker(pay)
	s.check(c.submit("c", 120))
	c.awaitMachine("c", deskID, "has set its timer", func(info lcc.MachineInfo) bool { return !info.Deadline.IsZero() })
	view, err := expenses.InspectClaim(s.ctx, c.node, "c", deskID)
	s.check(err)
	if view.Amount != 120 || view.Info.Status != lcc.Waiting || len(view.Info.Awaits) != 3 || time.Until(view.Info.Deadline).Round(time.Hour) != 72*time.Hour {
		s.Errorf("got %+v, want a claim of 120 that waits 72 hours for one of three messages", view)
	}

	s.check(c.approve("c"))
	c.awaitStatus("c", deskID, lcc.Finished)
	machines, err := c.node.Inspect(s.ctx, "c")
	if err != nil || len(machines) != 2 || machines[0].Outcome != string(expenses.ClaimOutcomeApprove) || machines[1].Agent != bankID {
		s.Errorf("got %+v and %v, want the approved claim and then the bank", machines, err)
	}
}

func listingsComeInPages(s site) {
	c := s.newClient()
	want := make([]string, 300)
	var group sync.WaitGroup
	for i := range want {
		want[i] = fmt.Sprint(i)
		group.Go(func() { s.wantError("submit", c.submit(want[i], 1), nil) })
	}
	group.Wait()
	got, pages := c.list(lcc.Filter{Agent: deskID})
	if !sameElements(got, want) || pages < 2 {
		s.Errorf("listed %d claims on %d pages, want %d on several", len(got), pages, len(want))
	}
	for _, filter := range []lcc.Filter{{Agent: bankID}, {Protocol: "other"}, {Parked: true}} {
		got, _ = c.list(filter)
		if len(got) > 0 {
			s.Errorf("%+v: listed %d machines, want none", filter, len(got))
		}
	}
	_, err := c.node.List(s.ctx, lcc.Filter{Cursor: "no cursor"})
	s.wantError("a cursor that no page gave", err, lcc.ErrNotFound)
}

func cancelReachesAnotherProcess(s site) {
	c := s.newClient()
	s.wantError("cancelling no claim", c.node.Cancel(s.ctx, "unhosted"), lcc.ErrNotFound)
	s.check(c.submit("unhosted", 1))
	s.check(c.node.Cancel(s.ctx, "unhosted"))
	s.startWorker(pay)
	s.check(c.submit("waiting", 1))
	c.awaitStatus("waiting", deskID, lcc.Waiting)
	s.check(c.node.Cancel(s.ctx, "waiting"))
	for _, id := range []string{"unhosted", "waiting"} {
		_, err := expenses.AwaitClaim(s.ctx, c.node, id, deskID)
		s.wantError("awaiting "+id, err, context.Canceled)
		s.wantError("cancelling "+id+" again", c.node.Cancel(s.ctx, id), lcc.ErrOver)
	}
}

// An asker never cancels its request.
type asker struct{ request.InitiatorHooks }

func (asker) WantsToCancel(context.Context) (bool, error) { return false, nil }

// A laggard answers a request only once it is ready.
type laggard struct {
	request.ParticipantHooks
	isReady *atomic.Bool
}

func (l laggard) Consider(_ context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	if l.isReady.Load() {
		return s.Inform(lcc.Atom("painted")), nil
	}
	return s.Wait(), nil
}

func (laggard) Work(_ context.Context, s request.ParticipantWork) (request.ParticipantWorkMove, error) {
	return s.Wait(), nil
}

func (laggard) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

// An expense claim has no decision that could wait, so this test uses a request.
func wakeReachesAnotherProcess(s site) {
	c := s.newClient()
	bob := laggard{isReady: new(atomic.Bool)}
	s.ok(request.ServeParticipant(s.ctx, s.newNode(), "bob", bob))
	handle, err := request.StartInitiator(s.ctx, s.newNode(), "ann", asker{}, request.Cast{Participant: "bob"}, lcc.Atom("paint"))
	s.check(err)
	c.awaitMachine(handle.Conversation(), "bob", "waits on its decision", func(info lcc.MachineInfo) bool { return info.Asking })
	bob.isReady.Store(true)
	s.check(c.node.WakeContext(s.ctx, handle.Conversation(), "bob"))
	result, err := handle.Wait(s.ctx)
	got, _ := result.Result()
	if err != nil || !got.Equal(lcc.Atom("painted")) {
		s.Errorf("got %+v and %v, want the answer", result, err)
	}
}

func headersReachHandlersInOtherProcesses(s site) {
	const claims = 30
	c := s.newClient()
	trace := func(i int) string { return fmt.Sprint("é\r\n", i) }
	for i := range claims {
		s.check(c.submit(fmt.Sprint(i), 1, lcc.WithHeader("trace", trace(i))))
		s.check(c.approve(fmt.Sprint(i)))
	}
	s.restartServer()
	for range 2 {
		s.startWorker(func(ctx context.Context, _ int64) (string, error) { return lcc.Info(ctx).Headers()["trace"], nil })
	}
	for i := range claims {
		c.wantReceipt(fmt.Sprint(i), trace(i))
	}
}

func anEndedConversationGoesAfterItsRetention(s site) {
	retention := lcc.WithRetention(time.Second)
	c := s.newClient(retention)
	w := s.startWorker(pay, retention)
	s.check(c.submit("waiting", 1))
	s.check(c.submit("ended", 2))
	s.check(c.approve("ended"))
	receive(s, "the end of the claim", w.ended)
	Eventually(s, "the ended claim is gone", func() bool {
		_, err := c.node.Inspect(s.ctx, "ended", deskID)
		return errors.Is(err, lcc.ErrNotFound)
	})
	s.wantError("the id of a claim that waits", c.submit("waiting", 1), lcc.ErrDuplicate)
	s.wantError("the id of a claim that is gone", c.submit("ended", 2), nil)
}
