package iteratedcontractnet_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/iteratedcontractnet"
	"github.com/lccgen/lccgen/lcc"
)

// A shipper asks about slower delivery if express is too dear, and then takes the cheapest bid.
type shipper struct {
	iteratedcontractnet.ManagerHooks
}

// Revise calls for another round among the bidders that it keeps, or with ok false goes on to Choose.
func (shipper) Revise(_ context.Context, task lcc.Term, bids []iteratedcontractnet.Bid) (
	revised lcc.Term, deadline time.Time, kept []lcc.ID, ok bool, err error,
) {
	affordable := false
	for _, bid := range bids {
		affordable = affordable || bid.Proposal.Compare(lcc.Int(10)) <= 0
		kept = append(kept, bid.Bidder)
	}
	again := !affordable && task.Is("express", 0)
	return lcc.Atom("standard"), time.Now().Add(time.Minute), kept, again, nil
}

func (shipper) Choose(_ context.Context, _ lcc.Term, bids []iteratedcontractnet.Bid) ([]lcc.ID, error) {
	if len(bids) == 0 {
		return nil, nil
	}
	cheapest := slices.MinFunc(bids, func(a, b iteratedcontractnet.Bid) int { return a.Proposal.Compare(b.Proposal) })
	return []lcc.ID{cheapest.Bidder}, nil
}

func (shipper) WantsToCancel(context.Context) (bool, error) { return false, nil }

// A carrier bids its price, or double for express delivery.
type carrier struct {
	iteratedcontractnet.BidderHooks
	price int64
}

func (c carrier) Consider(_ context.Context, s iteratedcontractnet.BidderConsider) (iteratedcontractnet.BidderConsiderMove, error) {
	if s.Task.Is("express", 0) {
		return s.Propose(lcc.Int(2 * c.price)), nil
	}
	return s.Propose(lcc.Int(c.price)), nil
}

func (carrier) Work(_ context.Context, s iteratedcontractnet.BidderWork) (iteratedcontractnet.BidderWorkMove, error) {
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
		if _, err := iteratedcontractnet.ServeBidder(ctx, node, id, carrier{price: price}); err != nil {
			log.Fatal(err)
		}
	}

	cast := iteratedcontractnet.Cast{Bidder: []lcc.ID{"road", "rail", "air"}}
	result, err := iteratedcontractnet.RunManager(ctx, node, "ann", shipper{}, cast, lcc.Atom("express"), time.Now().Add(time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	for _, report := range result.Reports {
		fmt.Println(report.Bidder, report.Result)
	}
	// Output:
	// completed
	// rail delivered(standard, 9)
}
