package main

import (
	"context"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

type bidder struct {
	cnet.BidderHooks
	price int64
}

func (b bidder) Consider(_ context.Context, s cnet.BidderConsider) (cnet.BidderConsiderMove, error) {
	return s.Propose(lcc.Int(b.price)), nil
}

// Work may be run again after a crash. Real work would be keyed by lcc.Info(ctx).CallKey().
func (bidder) Work(_ context.Context, s cnet.BidderWork) (cnet.BidderWorkMove, error) {
	return s.Inform(lcc.Compound("done", s.Task, s.Proposal)), nil
}

func (bidder) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

// runBidder answers calls for bids until ctx ends, also those made before it started.
func runBidder(ctx context.Context, url string, id lcc.ID, price int64) error {
	node, err := lccnats.Dial(ctx, url)
	if err != nil {
		return err
	}
	defer node.Close()
	if _, err := cnet.ServeBidder(ctx, node, id, bidder{price: price}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
