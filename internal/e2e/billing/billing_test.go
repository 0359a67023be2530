// Package billing_test deploys a renamed Go field over a conversation, and rolls that back.
package billing_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/e2e/billing/after"
	"github.com/lccgen/lccgen/internal/e2e/billing/before"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
)

type oldTill struct {
	before.TillHooks
	charged chan int
}

func (t oldTill) Charge(_ context.Context, bill before.Invoice) error {
	t.charged <- bill.Lines[0].Total
	return nil
}

// A newTill must never see the bill, so it reports that as a charge too.
type newTill struct {
	after.TillHooks
	charged chan int
}

func (t newTill) OnBill(ctx context.Context, _ lcc.ID, msg after.Bill) error {
	return t.Charge(ctx, msg.Bill)
}

func (t newTill) Charge(_ context.Context, bill after.Invoice) error {
	t.charged <- bill.Lines[0].Gross
	return nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// awaitTill returns the till's machine once it has a status.
func awaitTill(t *testing.T, node *lcc.Node, status lcc.Status) lcc.MachineInfo {
	for ; ; time.Sleep(5 * time.Millisecond) {
		machines, err := node.Inspect(t.Context(), "bill-1", "till")
		if err != nil && !errors.Is(err, lcc.ErrNotFound) {
			t.Fatal(err)
		}
		if len(machines) == 1 && machines[0].Status == status {
			return machines[0]
		}
	}
}

// complaints receives the first few errors that a node logs.
type complaints chan string

func (c complaints) note(_ []string, attr slog.Attr) slog.Attr {
	if err, ok := attr.Value.Any().(error); ok {
		select {
		case c <- err.Error():
		default:
		}
	}
	return attr
}

var quiet = lcc.WithLogger(slog.New(slog.DiscardHandler))

type newNode func(lcc.Option) *lcc.Node

func TestARenamedFieldWaitsForAProcessThatCanReadIt(t *testing.T) {
	stores := map[string]func(*testing.T) newNode{
		"SQLite": func(t *testing.T) newNode {
			path := filepath.Join(t.TempDir(), "lcc.db")
			return func(opt lcc.Option) *lcc.Node {
				return must(lccsqlite.Open(t.Context(), path, lccsqlite.WithNodeOptions(opt)))
			}
		},
		"NATS": func(t *testing.T) newNode {
			server := natstest.Start(t)
			return func(opt lcc.Option) *lcc.Node {
				return must(lccnats.NewNode(t.Context(), server.Connect(t), lccnats.WithNodeOptions(opt)))
			}
		},
	}
	for name, start := range stores {
		t.Run(name+"/in a message", func(t *testing.T) { renameAndRollBack(t, start(t), false) })
		t.Run(name+"/in a snapshot", func(t *testing.T) { renameAndRollBack(t, start(t), true) })
	}
}

func renameAndRollBack(t *testing.T, open newNode, billIsTaken bool) {
	ctx, charged := t.Context(), make(chan int, 8)
	shop := open(quiet)
	defer shop.Close()
	approve := func() {
		if err := before.SendApprove(ctx, shop, "bill-1", "till"); err != nil {
			t.Fatal(err)
		}
	}
	bill := before.Invoice{Lines: []before.Line{{Total: 1990}}}
	must(before.StartBuyer(ctx, shop, "buyer", before.BuyerHooks{}, before.Cast{Till: "till"}, bill, lcc.WithConversation("bill-1")))
	if billIsTaken {
		node := open(quiet)
		must(before.ServeTill(ctx, node, "till", oldTill{charged: charged}))
		awaitTill(t, shop, lcc.Waiting)
		node.Close()
		approve()
	}

	logged := make(complaints, 8)
	renamed := open(lcc.WithLogger(slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: logged.note}))))
	must(after.ServeTill(ctx, renamed, "till", newTill{charged: charged}))
	const cause = `at Lines[0]: after.Line has no field for the key "Total"`
	select {
	case got := <-charged:
		t.Fatalf("a bill of 1990 was charged as %d", got)
	case complaint := <-logged:
		if !strings.Contains(complaint, cause) {
			t.Errorf("the node logs %q, want %q", complaint, cause)
		}
	}
	if billIsTaken {
		if parked := awaitTill(t, shop, lcc.Parked); !strings.Contains(parked.Error, cause) {
			t.Errorf("it is parked with %q, want %q", parked.Error, cause)
		}
	}
	renamed.Close()

	rolledBack := open(quiet)
	defer rolledBack.Close()
	must(before.ServeTill(ctx, rolledBack, "till", oldTill{charged: charged}))
	if !billIsTaken {
		awaitTill(t, shop, lcc.Waiting)
		approve()
	}
	must(before.AwaitBuyer(ctx, shop, "bill-1", "buyer"))
	if got := <-charged; got != 1990 {
		t.Errorf("a bill of 1990 was charged as %d", got)
	}
}
