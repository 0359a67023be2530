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

type pickAll struct {
	pickNobody
	winners []lcc.ID
}

func (p pickAll) Choose(context.Context, lcc.Term, []contractnet.Bid) ([]lcc.ID, error) {
	return p.winners, nil
}

type worker struct{ contractnet.BidderHooks }

func (worker) Consider(_ context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	return s.Propose(lcc.Int(1)), nil
}

func (worker) Work(_ context.Context, s contractnet.BidderWork) (contractnet.BidderWorkMove, error) {
	return s.Inform(lcc.Int(1)), nil
}

func (worker) Abandon(context.Context, lcc.Term) (bool, error) { return false, nil }

// With one bidder as with eight, the lists cost one copy for Choose and one for the result.
func TestTheManagersListsKeepTheirMemory(t *testing.T) {
	allocations := func(bidders int) float64 {
		ctx, node := t.Context(), lcc.NewInline()
		var cast contractnet.Cast
		for i := range bidders {
			cast.Bidder = append(cast.Bidder, lcc.ID(fmt.Sprint(i)))
			if _, err := contractnet.ServeBidder(ctx, node, cast.Bidder[i], worker{}); err != nil {
				t.Fatal(err)
			}
		}
		var manager contractnet.ManagerHandler = pickAll{winners: cast.Bidder}
		deadline := time.Now().Add(time.Hour)
		return testing.AllocsPerRun(50, func() {
			result, err := contractnet.RunManager(ctx, node, "boss", manager, cast, lcc.Atom("paint"), deadline)
			if err != nil || len(result.Reports) != bidders {
				t.Fatal(result, err)
			}
		})
	}
	if one, eight := allocations(1), allocations(8); eight > one {
		t.Errorf("got %v allocations with one bidder, and %v with eight", one, eight)
	}
}
