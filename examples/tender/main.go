// Tender calls for bids on a job, and gives it to the cheapest bidder.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
)

type manager struct{ cnet.ManagerHooks }

func (manager) Choose(_ context.Context, _ lcc.Term, bids []cnet.Bid) ([]lcc.ID, error) {
	if len(bids) == 0 {
		return nil, nil
	}
	best := slices.MinFunc(bids, func(a, b cnet.Bid) int { return a.Proposal.Compare(b.Proposal) })
	return []lcc.ID{best.Bidder}, nil
}

func (manager) WantsToCancel(context.Context) (bool, error) { return false, nil }

type bidder struct {
	cnet.BidderHooks
	price int64
}

func (b bidder) Consider(_ context.Context, s cnet.BidderConsider) (cnet.BidderConsiderMove, error) {
	return s.Propose(lcc.Int(b.price)), nil
}

func (bidder) Work(_ context.Context, s cnet.BidderWork) (cnet.BidderWorkMove, error) {
	return s.Inform(lcc.Compound("done", s.Task, s.Proposal)), nil
}

func (bidder) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func main() {
	ctx, node := context.Background(), lcc.NewNode()
	defer node.Shutdown(ctx) // lets the other bidders read their rejections

	var cast cnet.Cast
	for id, price := range map[lcc.ID]int64{"ada": 120, "ben": 140, "cy": 95} {
		if _, err := cnet.ServeBidder(ctx, node, id, bidder{price: price}); err != nil {
			log.Fatal(err)
		}
		cast.Bidder = append(cast.Bidder, id)
	}
	deadline := time.Now().Add(time.Minute)
	result, err := cnet.RunManager(ctx, node, "ann", manager{}, cast, lcc.Atom("paint"), deadline)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, result.Reports) // completed [report(cy, done(paint, 95))]
}
