package contractnet_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
)

// A shipper gives its task to the cheapest bidder.
type shipper struct{ contractnet.ManagerHooks }

func (shipper) Choose(_ context.Context, _ lcc.Term, bids []contractnet.Bid) ([]lcc.ID, error) {
	if len(bids) == 0 {
		return nil, nil
	}
	cheapest := slices.MinFunc(bids, func(a, b contractnet.Bid) int { return a.Proposal.Compare(b.Proposal) })
	return []lcc.ID{cheapest.Bidder}, nil
}

func (shipper) WantsToCancel(context.Context) (bool, error) { return false, nil }

// A carrier bids its price for any task.
type carrier struct {
	contractnet.BidderHooks
	price int64
}

func (c carrier) Consider(_ context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	return s.Propose(lcc.Int(c.price)), nil
}

func (carrier) Work(_ context.Context, s contractnet.BidderWork) (contractnet.BidderWorkMove, error) {
	return s.Inform(lcc.Compound("delivered", s.Task, s.Proposal)), nil
}

// Abandon is asked on a cancel, and says whether the work could still be stopped.
func (carrier) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	for id, price := range map[lcc.ID]int64{"road": 12, "rail": 9, "air": 30} {
		if _, err := contractnet.ServeBidder(ctx, node, id, carrier{price: price}); err != nil {
			log.Fatal(err)
		}
	}

	cast := contractnet.Cast{Bidder: []lcc.ID{"road", "rail", "air"}}
	result, err := contractnet.RunManager(ctx, node, "ann", shipper{}, cast, lcc.Atom("parcel"), time.Now().Add(time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	for _, report := range result.Reports {
		fmt.Println(report.Bidder, report.Result)
	}
	// Output:
	// completed
	// rail delivered(parcel, 9)
}
