package lccsqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
)

type desk struct{ expenses.ClaimHooks }

// A slowBank says when a transfer has begun, and ends it when it is told to.
type slowBank struct {
	expenses.BankHooks
	began, finish chan struct{}
}

func (b slowBank) Transfer(context.Context, int64) (string, error) {
	b.began <- struct{}{}
	<-b.finish
	return "sent", nil
}

func (slowBank) Record(context.Context, string, string) error { return nil }

func TestCallsInsideAUsersTransactionFailAndOtherWorkWaits(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "a.db")+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	check(t, err)
	defer db.Close()
	node, err := lccsqlite.NewNode(ctx, db, lccsqlite.WithLogger(slog.New(slog.DiscardHandler)))
	check(t, err)
	defer node.Close()
	errorOf := func(_ any, err error) error { return err }
	cast := expenses.Cast{Bank: "bank"}
	bank := slowBank{began: make(chan struct{}, 1), finish: make(chan struct{})}
	check(t, errorOf(expenses.ServeBank(ctx, node, "bank", bank)))
	paying, err := expenses.StartClaim(ctx, node, "desk", desk{}, cast, 1, lcc.WithConversation("paying"))
	check(t, err)
	waiting, err := expenses.StartClaim(ctx, node, "desk", desk{}, cast, 2, lcc.WithConversation("waiting"))
	check(t, err)
	check(t, expenses.SendApprove(ctx, node, "paying", "desk", "finance"))
	<-bank.began

	tx, err := db.BeginTx(ctx, nil)
	check(t, err)
	defer tx.Rollback()
	close(bank.finish)
	refused := lcc.WithConversation("refused")
	var calls sync.WaitGroup
	for name, call := range map[string]func() error{
		"submit": func() error { return errorOf(expenses.SubmitClaim(ctx, node, "desk", cast, 3, refused)) },
		"run":    func() error { return errorOf(expenses.RunClaim(ctx, node, "desk", desk{}, cast, 3, refused)) },
		"start":  func() error { return errorOf(expenses.StartClaim(ctx, node, "desk", desk{}, cast, 3, refused)) },
		"serve":  func() error { return errorOf(expenses.ServeBank(ctx, node, "other", bank)) },
		"send":   func() error { return expenses.SendReject(ctx, node, "waiting", "desk") },
		"cancel": func() error { return node.Cancel(ctx, "waiting") },
		"open":   func() error { return errorOf(lccsqlite.NewNode(ctx, db)) },
	} {
		calls.Go(func() {
			if err := call(); !errors.Is(err, lccsqlite.ErrLocked) {
				t.Errorf("%s: got %v, want %v", name, err, lccsqlite.ErrLocked)
			}
		})
	}
	calls.Go(waiting.Wake)
	calls.Go(func() {
		if !node.Wake("waiting", "desk") {
			t.Error("Wake says that the conversation is not live")
		}
	})
	short, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := expenses.SubmitClaim(short, node, "desk", cast, 3, refused); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want %v", err, context.DeadlineExceeded)
	}
	calls.Wait()
	check(t, tx.Commit())

	check(t, errorOf(expenses.ServeBank(ctx, node, "other", bank)))
	check(t, expenses.SendApprove(ctx, node, "waiting", "desk", "finance"))
	for _, h := range []*lcc.Handle[expenses.ClaimResult]{paying, waiting} {
		result, err := h.Wait(ctx)
		if receipt, _ := result.Receipt(); err != nil || receipt != "sent" {
			t.Errorf("%s: got the receipt %q and %v", h.Conversation(), receipt, err)
		}
	}
	if _, err := node.Inspect(ctx, "refused"); !errors.Is(err, lcc.ErrNotFound) {
		t.Errorf("got %v, want no trace of the calls that failed", err)
	}
}
