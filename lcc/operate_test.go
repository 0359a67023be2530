package lcc_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
)

func TestSubmitSendAndAwait(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		ctx, cancel := context.WithCancel(o.Context())
		id, err := expenses.SubmitClaim(ctx, node, "desk", atBank, 42)
		o.check(err)
		cancel() // which the conversation outlives
		synctest.Wait()
		o.check(o.approve(node, id, lcc.WithIdempotencyKey("first")))
		o.wantPaid(node, id)
		o.wantPaid(node, id)

		view, err := expenses.InspectClaim(o.Context(), node, id, "desk")
		if view.Outcome != expenses.ClaimOutcomeApprove || view.State != expenses.ClaimStateEnded || view.Info.Outcome != "approve" || err != nil {
			o.Errorf("got the view %+v, %v", view, err)
		}
		o.check(o.approve(node, id, lcc.WithIdempotencyKey("first")))
		wantError(o.T, o.approve(node, id), lcc.ErrOver)
		wantError(o.T, node.Cancel(o.Context(), id), lcc.ErrOver)
		_, err = expenses.SubmitClaim(o.Context(), node, "desk", atBank, 1, lcc.WithConversation(id))
		wantError(o.T, err, lcc.ErrDuplicate)
		if _, err := expenses.SubmitClaim(o.Context(), node, "desk", atBank, 1, lcc.WithConversation("")); err == nil {
			o.Error("an empty id was taken")
		}
	})
}

func TestAnUnknownIDStartsNothing(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		ctx := o.Context()
		for _, id := range []string{"mistyped", "", strings.Repeat("x", 2000)} {
			_, awaited := expenses.AwaitClaim(ctx, node, id, "desk")
			_, viewed := expenses.InspectClaim(ctx, node, id, "desk")
			_, inspected := node.Inspect(ctx, id)
			for _, err := range []error{awaited, viewed, inspected, node.Cancel(ctx, id), node.Resume(ctx, id), node.WakeContext(ctx, id), o.approve(node, id)} {
				wantError(o.T, err, lcc.ErrNotFound)
			}
		}
		if page, err := node.List(ctx, lcc.Filter{}); len(page.Machines) > 0 || err != nil {
			o.Errorf("got the page %+v, %v", page, err)
		}
	})
}

func TestInspectSaysWhoWaitsForWhom(t *testing.T) {
	inOffice(t, onConcurrent, func(o *office, node *lcc.Node) {
		began := time.Now()
		o.submit(node, "c", lcc.WithHeader("tenant", "north"))
		time.Sleep(time.Hour)
		view, err := expenses.InspectClaim(o.Context(), node, "c", "desk")
		o.check(err)
		info := view.Info
		if !info.Since.Equal(began) || !info.Deadline.Equal(began.Add(72*time.Hour)) || view.Amount != 42 || view.State != expenses.ClaimStateStart {
			o.Errorf("got the view %+v", view)
		}
		info.Since, info.Deadline, info.Variables = time.Time{}, time.Time{}, nil
		outside := func(message string) lcc.Await { return lcc.Await{Message: message, Role: "approver", Outside: true} }
		want := lcc.MachineInfo{
			Protocol: "expenses", Version: "35c66496bc93f13d", Conversation: "c", Agent: "desk", Role: "claim", Starter: true, Status: lcc.Waiting,
			Cast: map[string][]lcc.ID{"claim": {"desk"}, "bank": {"bank"}}, Headers: map[string]string{"tenant": "north"},
			Places: []lcc.Place{{State: "start", Line: "expenses.lcc:11", Text: "( approve(By) <= a(approver, _) then"}},
			Awaits: []lcc.Await{outside("approve/1"), outside("comment/1"), outside("reject/0")},
		}
		if !reflect.DeepEqual(info, want) {
			o.Errorf("got  %+v\nwant %+v", info, want)
		}

		// The bank is slow, so the claim waits for it.
		o.setRecord(func(int) error { time.Sleep(time.Minute); return nil })
		o.check(o.approve(node, "c"))
		time.Sleep(5 * time.Second)
		machines, err := node.Inspect(o.Context(), "c")
		o.check(err)
		awaits := []lcc.Await{{Message: "paid/1", Role: "bank", Agents: []lcc.ID{"bank"}}}
		if len(machines) != 2 || !reflect.DeepEqual(machines[0].Awaits, awaits) || machines[1].Status != lcc.Runnable || machines[1].Role != "bank" {
			o.Errorf("got %+v", machines)
		}
		wantError(o.T, o.approve(node, "c"), lcc.ErrNeverRead)
		o.wantPaid(node, "c")
	})
}

func TestAKeyMakesAnOutsideMessageCountOnce(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		o.submit(node, "c")
		var want []string
		for i := range 100 {
			text := fmt.Sprint("comment ", i%50)
			o.check(expenses.SendComment(o.Context(), node, "c", "desk", text, lcc.WithIdempotencyKey(text)))
			synctest.Wait()
			if i < 50 {
				want = append(want, text)
			}
		}
		for range 2 {
			o.check(expenses.SendComment(o.Context(), node, "c", "desk", "no key"))
			synctest.Wait()
			want = append(want, "no key")
		}
		o.check(o.approve(node, "c"))
		o.wantPaid(node, "c")
		if !slices.Equal(o.comments, want) {
			o.Errorf("got the comments %q", o.comments)
		}
	})
}

func TestAWaitForAPersonOutlastsTheDefaultLimits(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		o.submit(node, "c")
		time.Sleep(72*time.Hour - time.Minute)
		if result, err := expenses.AwaitClaim(o.Context(), node, "c", "desk"); result.Outcome != expenses.ClaimOutcomeTimeout || err != nil {
			o.Errorf("the claim ended with %+v, %v", result, err)
		}
	})
}

func TestListPagesThroughLiveMachines(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		var want, got []string
		for i := range 250 {
			want = append(want, fmt.Sprintf("c%03d", i))
			o.submit(node, want[i])
		}
		time.Sleep(2 * time.Second)
		pages := 0
		for filter := (lcc.Filter{Protocol: "expenses", Agent: "desk"}); pages == 0 || filter.Cursor != ""; pages++ {
			page, err := node.List(o.Context(), filter)
			o.check(err)
			for _, m := range page.Machines {
				got = append(got, m.Conversation)
			}
			filter.Cursor = page.Next
		}
		if slices.Sort(got); !slices.Equal(got, want) || pages < 2 {
			o.Errorf("got %q on %d pages", got, pages)
		}
		for _, filter := range []lcc.Filter{{Protocol: "other"}, {Agent: "bank"}, {Parked: true}} {
			if page, err := node.List(o.Context(), filter); len(page.Machines) > 0 || err != nil {
				o.Errorf("%+v selects %+v, %v", filter, page, err)
			}
		}
		for _, id := range want {
			o.check(node.Cancel(o.Context(), id))
			_, err := expenses.AwaitClaim(o.Context(), node, id, "desk")
			wantError(o.T, err, context.Canceled)
		}
	})
}

func TestCancelReachesAnAgentThatIsNamed(t *testing.T) {
	inOffice(t, onConcurrent, func(o *office, node *lcc.Node) {
		o.setRecord(func(int) error { return errBlip })
		o.submit(node, "c")
		o.check(o.approve(node, "c"))
		time.Sleep(3 * time.Second)
		wantError(o.T, node.Cancel(o.Context(), "c", "desk", "bnak"), lcc.ErrNotFound)
		o.check(node.Cancel(o.Context(), "c", "bank"))
		_, err := expenses.AwaitClaim(o.Context(), node, "c", "desk")
		wantError(o.T, err, lcc.ErrPeerFailed)
	}, lcc.WithRetry(lcc.Retry{Times: 100}))
}

func TestACancelIsNotLoggedAsAnError(t *testing.T) {
	onConcurrent(t, func(w *world) {
		var log strings.Builder
		logger := lcc.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))
		w.with(logger).serve(server, "bob", receive(ping, from("ann")), receive(ping, from("ann")))
		h := w.with(lcc.WithConversation("c")).start(send("bob", ping, 1), within(time.Hour, receive(pong, from("bob"))))
		time.Sleep(time.Second)
		w.want(w.node.Cancel(w.Context(), "c"), nil)
		w.want(w.wait(h), context.Canceled)
		time.Sleep(time.Minute)
		synctest.Wait()
		w.ended("bob", lcc.ErrPeerFailed)
		if log.Len() > 0 {
			w.Errorf("the log has %s", &log)
		}
	})
}

func TestCallKeysDifferBetweenProtocols(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		o.submit(node, "c")
		o.check(o.approve(node, "c"))
		o.wantPaid(node, "c")
		if key := o.calls["Transfer"][0]; !strings.HasPrefix(key, "c/bank/expenses/") {
			o.Errorf("got the key %s", key)
		}
	})
}

func TestSubmitNeedsAHostWhereNothingIsStored(t *testing.T) {
	onBoth(t, func(w *world) {
		_, err := expenses.SubmitClaim(w.Context(), w.node, "desk", atBank, 42)
		w.want(err, lcc.ErrNotServed)
	})
}

func TestAHostTakesNoPartInTheConversationsOfOthers(t *testing.T) {
	inOffice(t, onNode, func(o *office, node *lcc.Node) {
		_, err := expenses.RunBank(o.Context(), node, "other", bank{office: o}, expenses.Cast{Claim: "desk"})
		wantError(o.T, err, lcc.ErrNotServed)
	})
}

func TestAMachineByHandTakesOutsideMessages(t *testing.T) {
	m := expenses.NewClaimMachine("desk", expenses.ClaimHooks{}, atBank, 42)
	if err := errors.Join(m.Receive("", expenses.NewReject()), m.Run(t.Context(), time.Now())); err != nil {
		t.Fatal(err)
	}
	if result, err := m.Result(); result.Outcome != expenses.ClaimOutcomeReject || err != nil {
		t.Errorf("got %+v, %v", result, err)
	}
	m = expenses.NewClaimMachine("desk", expenses.ClaimHooks{}, atBank, 42)
	wantError(t, m.Receive("", expenses.NewPaid("forged")), lcc.ErrCast)
}
