package sqlstore_test

import (
	"context"
	"fmt"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
)

type bank struct {
	expenses.BankHooks
	failure error
}

func (b bank) Transfer(_ context.Context, amount int64) (string, error) {
	return fmt.Sprint(amount, " sent"), b.failure
}

func (bank) Record(context.Context, string, string) error { return nil }

// A claim passes its comments to the test.
type claim struct {
	expenses.ClaimHooks
	comments chan<- string
}

func (c claim) OnComment(_ context.Context, _ lcc.ID, msg expenses.Comment) error {
	c.comments <- msg.Text
	return nil
}

func (s site) hostDesk(node *lcc.Node) <-chan string {
	s.Helper()
	comments := make(chan string, 1<<10)
	s.ok(expenses.HostClaim(s.Context(), node, "desk", claim{comments: comments}))
	return comments
}

func (s site) submit(node *lcc.Node, id string, bank lcc.ID) {
	s.Helper()
	s.ok(expenses.SubmitClaim(s.Context(), node, "desk", expenses.Cast{Bank: bank}, 120, lcc.WithConversation(id)))
}
