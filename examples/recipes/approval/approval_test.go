package approval

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lcctest"
)

type payment struct {
	amount int64
	note   string
}

// fakePayments holds payments by their keys, which are also their receipts.
type fakePayments map[string]payment

func (f fakePayments) Send(_ context.Context, key string, amount int64) (string, error) {
	if _, paid := f[key]; !paid {
		f[key] = payment{amount: amount}
	}
	return key, nil
}

func (f fakePayments) Annotate(_ context.Context, receipt, note string) error {
	f[receipt] = payment{f[receipt].amount, note}
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// submit starts a worker, and submits a claim for 120.
func submit(t testing.TB, node *lcc.Node) (id string, payments fakePayments) {
	payments = make(fakePayments)
	must(t, StartWorker(t.Context(), node, payments))
	id, err := SubmitClaim(t.Context(), node, "desk", Cast{Bank: "bank"}, 120)
	must(t, err)
	return id, payments
}

func TestAnApprovedClaimIsPaidOnce(t *testing.T) {
	lcctest.Explore(t, func(t testing.TB, node *lcc.Node) {
		id, payments := submit(t, node)
		lcctest.Advance(t, node, 71*time.Hour)
		must(t, SendApprove(t.Context(), node, id, "desk", "ann"))

		result, err := AwaitClaim(t.Context(), node, id, "desk")
		must(t, err)
		receipt, _ := result.Receipt()
		if len(payments) != 1 || payments[receipt] != (payment{120, "approved by ann"}) {
			t.Errorf("got the receipt %q for %v", receipt, payments)
		}
	})
}

func TestARejectedClaimIsNotPaid(t *testing.T) {
	lcctest.Explore(t, func(t testing.TB, node *lcc.Node) {
		id, payments := submit(t, node)
		must(t, SendReject(t.Context(), node, id, "desk"))
		result, err := AwaitClaim(t.Context(), node, id, "desk")
		if err != nil || result.Outcome != ClaimOutcomeReject || len(payments) > 0 {
			t.Errorf("got %+v, %v, and paid %v", result, err, payments)
		}
	})
}

func TestAClaimExpiresThreeDaysAfterTheLastComment(t *testing.T) {
	lcctest.Explore(t, func(t testing.TB, node *lcc.Node) {
		id, payments := submit(t, node)
		for range 2 {
			lcctest.Advance(t, node, 71*time.Hour)
			must(t, SendComment(t.Context(), node, id, "desk", "which taxi?"))
		}
		lcctest.Advance(t, node, 72*time.Hour)
		if err := SendApprove(t.Context(), node, id, "desk", "ann"); !errors.Is(err, lcc.ErrOver) {
			t.Errorf("got %v, want %v", err, lcc.ErrOver)
		}
		result, err := AwaitClaim(t.Context(), node, id, "desk")
		if err != nil || result.Outcome != ClaimOutcomeTimeout || len(payments) > 0 {
			t.Errorf("got %+v, %v, and paid %v", result, err, payments)
		}
	})
}

func TestCommentsSurviveRestarts(t *testing.T) {
	lcctest.Explore(t, func(t testing.TB, node *lcc.Node) {
		var latest *Claim
		_, err := HostClaimFunc(t.Context(), node, "desk", func(context.Context) (ClaimHandler, error) {
			latest = new(Claim)
			return latest, nil
		})
		must(t, err)
		_, err = ServeBank(t.Context(), node, "bank", Bank{})
		must(t, err)
		id, err := SubmitClaim(t.Context(), node, "desk", Cast{Bank: "bank"}, 120)
		must(t, err)

		comments := []string{"which taxi?", "the one to the airport"}
		for _, text := range comments {
			must(t, SendComment(t.Context(), node, id, "desk", text))
		}
		_, err = AwaitClaim(t.Context(), node, id, "desk")
		must(t, err)
		if !slices.Equal(latest.State.Comments, comments) {
			t.Errorf("got %q, want %q", latest.State.Comments, comments)
		}
	})
}
