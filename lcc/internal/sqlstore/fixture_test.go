package sqlstore_test

import (
	"context"
	"os"
	"testing"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// The files in testdata are dumps of the first schema, as a process left it that died. They stand for the
// data of users who upgrade, so never record them again. Their limits and retention are a century, and
// each claim was approved before its timer was due, so they do not age.
func TestConversationsOfTheFirstSchemaGoOn(t *testing.T) {
	onBoth(t, func(s site) {
		dump, err := os.ReadFile("testdata/schema1_" + s.kind + ".sql")
		s.check(err)
		s.exec(string(dump))

		p := s.open()
		node := s.newNode(p)
		comments := s.hostDesk(node)
		for _, id := range []lcc.ID{"bank", "unserved", "failing"} {
			s.ok(expenses.ServeBank(s.Context(), node, id, bank{}))
		}
		ctx, cancel := context.WithTimeout(s.Context(), backendtest.Patience)
		defer cancel()
		for _, id := range []string{
			"ended",
			"mail",      // A comment and the approval wait for the claim.
			"submitted", // The claim has never had a turn, and its approval waits.
			"unserved",  // The payment waits for a bank that has never been served.
			"parked",    // The bank's handler has failed, and its journal has the payment.
		} {
			result, err := expenses.AwaitClaim(ctx, node, id, "desk")
			receipt, _ := result.Receipt()
			if err != nil || receipt != "120 sent" {
				s.Fatalf("%s: got the receipt %q and %v", id, receipt, err)
			}
		}
		if len(comments) != 1 || <-comments != "a taxi" {
			s.Error("the comment did not arrive once")
		}
		page, err := p.Rejected(ctx, sqlstore.RejectedFilter{})
		if err != nil || len(page.Rejections) > 0 {
			s.Errorf("got %v and the rejections %+v", err, page.Rejections)
		}
	})
}
