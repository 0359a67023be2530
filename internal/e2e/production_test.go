package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
)

// This file holds the code of docs/production.md.

type payments struct{}

func (payments) Send(_ context.Context, _ string, amount int64) (string, error) {
	return fmt.Sprintf("%d sent", amount), nil
}

func (payments) Annotate(context.Context, string, string) error { return nil }

func submit(ctx context.Context, node *lcc.Node, id string, amount int64) error {
	_, err := approval.SubmitClaim(ctx, node, "desk", approval.Cast{Bank: "bank"}, amount, lcc.WithConversation(id))
	if errors.Is(err, lcc.ErrDuplicate) {
		return nil // an earlier request has stored it
	}
	return err
}

func approve(ctx context.Context, node *lcc.Node, id, user, requestID string) error {
	err := approval.SendApprove(ctx, node, id, "desk", user, lcc.WithIdempotencyKey(requestID))
	if errors.Is(err, lcc.ErrOver) || errors.Is(err, lcc.ErrNeverRead) {
		return fmt.Errorf("it is too late to approve: %w", err)
	}
	return err
}

func show(ctx context.Context, node *lcc.Node, id string) error {
	machines, err := node.Inspect(ctx, id, "desk", "bank")
	for _, m := range machines {
		fmt.Println(m.Role, "is", m.Status)
		for _, awaited := range m.Awaits {
			fmt.Println("  waits for", awaited.Message, "from", awaited.Role, "at", m.Places[0].Line)
		}
	}
	return err
}

func resumeAll(ctx context.Context, node *lcc.Node) error {
	filter := lcc.Filter{Agent: "bank", Parked: true}
	for {
		page, err := node.List(ctx, filter)
		if err != nil {
			return err
		}
		for _, m := range page.Machines {
			if err := node.Resume(ctx, m.Conversation, m.Agent); err != nil && !errors.Is(err, lcc.ErrOver) {
				return err
			}
		}
		if page.Next == "" {
			return nil
		}
		filter.Cursor = page.Next
	}
}

func timeCalls(ctx context.Context, call lcc.Call, next func(context.Context) error) error {
	began := time.Now()
	err := next(ctx)
	if took := time.Since(began); took > time.Minute {
		log.Printf("%s took %v in %s", call.Method, took, call.Conversation)
	}
	return err
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example_production() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "claims")
	check(err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "claims.db")

	// A web server needs no handler.
	node, err := lccsqlite.Open(ctx, path)
	check(err)
	defer node.Close()

	worker, err := lccsqlite.Open(ctx, path, lccsqlite.WithNodeOptions(lcc.WithInterceptor(lcc.InterceptorFunc(timeCalls))))
	check(err)
	defer worker.Close()
	check(approval.StartWorker(ctx, worker, payments{}))
	check(submit(ctx, node, "claim-7", 120))
	check(submit(ctx, node, "claim-7", 120))

	for waiting := false; !waiting; {
		view, err := approval.InspectClaim(ctx, node, "claim-7", "desk")
		check(err)
		waiting = view.State == approval.ClaimStateStart && view.Info.Status == lcc.Waiting
	}
	check(show(ctx, node, "claim-7"))
	check(resumeAll(ctx, node))

	check(approve(ctx, node, "claim-7", "finance", "request-1"))
	result, err := approval.AwaitClaim(ctx, node, "claim-7", "desk")
	check(err)
	fmt.Println(result.Receipt())
	// Output:
	// claim is waiting
	//   waits for approve/1 from approver at expenses.lcc:11
	//   waits for comment/1 from approver at expenses.lcc:11
	//   waits for reject/0 from approver at expenses.lcc:11
	// 120 sent true
}
