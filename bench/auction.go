package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/bench/protocols/englishauction"
)

const (
	item         = "vase"
	startPrice   = 100
	priceStep    = 10
	reservePrice = 120
)

// An auction is an English auction in which about one bidder drops out in each round.
// With 8 bidders it has 8 rounds.
type auction struct{ bidders int }

// limit is the most that a bidder will pay. The first bid of a round leads, so the winner depends on
// scheduling. The last two bidders share the highest limit, so that the price and the number of rounds do not.
func (a auction) limit(bidder int) int64 {
	return startPrice + priceStep*int64(min(bidder, a.bidders-2))
}

func (a auction) checkSale(winner int, price int64) error {
	if price > a.limit(winner) {
		return fmt.Errorf("bidder %d won at %d, above its limit", winner, price)
	}
	return expect(price, a.limit(a.bidders-1))
}

func (a auction) on(d driver) setup {
	return func(ctx context.Context) (side, error) {
		node := d.open(ctx)
		cast := englishauction.Cast{Bidder: family("bidder", a.bidders)}
		for i, id := range cast.Bidder {
			if _, err := englishauction.ServeBidder(ctx, node, id, &auctionBidder{limit: a.limit(i)}); err != nil {
				return nil, err
			}
		}
		return repeat(func() error {
			result, err := englishauction.RunAuctioneer(ctx, node, "auctioneer", englishauction.AuctioneerHooks{}, cast,
				item, startPrice, priceStep, reservePrice, patience)
			if err != nil {
				return err
			}
			if err := expect(result.Outcome, englishauction.AuctioneerOutcomeSold); err != nil {
				return err
			}
			winner, _ := result.Winner()
			price, _ := result.Price()
			return a.checkSale(slices.Index(cast.Bidder, winner), price)
		}), nil
	}
}

type auctionBidder struct {
	englishauction.BidderHooks
	limit int64
}

func (b *auctionBidder) Bids(_ context.Context, _ string, asking int64) (bool, error) {
	return asking <= b.limit, nil
}

func (*auctionBidder) Pay(context.Context, string, int64) error { return nil }
