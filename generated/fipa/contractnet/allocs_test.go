//go:build !race

package contractnet_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
)

type pickNobody struct{ contractnet.ManagerHooks }

func (pickNobody) Choose(context.Context, lcc.Term, []contractnet.Bid) ([]lcc.ID, error) {
	return nil, nil
}
func (pickNobody) WantsToCancel(context.Context) (bool, error) { return false, nil }

type alwaysBids struct{ contractnet.BidderHandler }

func (alwaysBids) OnCFP(context.Context, lcc.ID, contractnet.CFP) error { return nil }
func (alwaysBids) OnRejectProposal(context.Context, lcc.ID, contractnet.RejectProposal) error {
	return nil
}
func (alwaysBids) OnEnd(context.Context, contractnet.BidderResult, error) {}
func (alwaysBids) Consider(_ context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	return s.Propose(lcc.Int(1)), nil
}

// Neither a served machine nor a message is allocated once the node is warm.
func TestAllocationsDoNotGrowWithTheBidders(t *testing.T) {
	ctx, node := t.Context(), lcc.NewInline()
	var cast contractnet.Cast
	for i := range 100 {
		cast.Bidder = append(cast.Bidder, lcc.ID(fmt.Sprint(i)))
		if _, err := contractnet.ServeBidder(ctx, node, cast.Bidder[i], alwaysBids{}); err != nil {
			t.Fatal(err)
		}
	}
	deadline := time.Now().Add(time.Hour)
	allocations := testing.AllocsPerRun(50, func() {
		if _, err := contractnet.RunManager(ctx, node, "boss", pickNobody{}, cast, lcc.Atom("paint"), deadline); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 20 {
		t.Errorf("300 messages among 100 bidders took %v allocations", allocations)
	}
}
