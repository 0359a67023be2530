package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lccgen/lccgen/bench/protocols/contractnet"
	"github.com/lccgen/lccgen/lcc"
)

const (
	task      = "parcel"
	patience  = time.Hour // how far off the deadline is
	bestPrice = 100
)

// A contractNet is a call for bids in which every bidder proposes, and the cheapest wins and informs.
// With 8 bidders it has 25 messages.
type contractNet struct {
	bidders int
	pause   time.Duration // how long a bidder sleeps to estimate, and again to work
}

// price makes the bidder in the middle the cheapest.
func (n contractNet) price(bidder int) int64 {
	return int64(bestPrice + (bidder+n.bidders/2)%n.bidders)
}

func (n contractNet) sleep() {
	if n.pause > 0 {
		time.Sleep(n.pause)
	}
}

func (n contractNet) perform(task string, price int64) int64 {
	n.sleep()
	return price + int64(len(task))
}

func checkResult(result int64) error { return expect(result, int64(bestPrice+len(task))) }

func checkReports(reports []contractnet.Report) error {
	if len(reports) != 1 {
		return expect(len(reports), 1)
	}
	return checkResult(reports[0].Result)
}

func (n contractNet) on(d driver) setup {
	return func(ctx context.Context) (side, error) {
		node := d.open(ctx)
		cast := contractnet.Cast{Bidder: family("bidder", n.bidders)}
		for i, id := range cast.Bidder {
			if _, err := contractnet.ServeBidder(ctx, node, id, &bidder{net: n, price: n.price(i)}); err != nil {
				return nil, err
			}
		}
		deadline := time.Now().Add(patience)
		return repeat(func() error {
			result, err := contractnet.RunManager(ctx, node, "manager", manager{}, cast, task, deadline)
			if err != nil {
				return err
			}
			return checkReports(result.Reports)
		}), nil
	}
}

type manager struct{ contractnet.ManagerHooks }

func (manager) Choose(_ context.Context, _ string, bids []contractnet.Bid) ([]lcc.ID, error) {
	best := slices.MinFunc(bids, func(a, b contractnet.Bid) int { return cmp.Compare(a.Proposal, b.Proposal) })
	return []lcc.ID{best.Bidder}, nil
}

func (manager) WantsToCancel(context.Context) (bool, error) { return false, nil }

type bidder struct {
	contractnet.BidderHooks
	net   contractNet
	price int64
}

func (b *bidder) Consider(_ context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	b.net.sleep()
	return s.Propose(b.price), nil
}

func (b *bidder) Work(_ context.Context, s contractnet.BidderWork) (contractnet.BidderWorkMove, error) {
	return s.Inform(b.net.perform(s.Task, s.Proposal)), nil
}

func (*bidder) Abandon(context.Context, string) (bool, error) { return true, nil }
