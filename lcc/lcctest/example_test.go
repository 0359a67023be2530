package lcctest_test

import (
	"context"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lcctest"
	"github.com/lccgen/lccgen/lcc/lcctest/internal/sale"
)

type bidder struct {
	sale.BidderHooks
	price int64
}

func (b bidder) Valuation(context.Context) (int64, error) { return b.price, nil }

type seller struct {
	sale.SellerHooks
	best int64
}

func (s *seller) OnBid(_ context.Context, _ lcc.ID, bid sale.Bid) error {
	s.best = max(s.best, bid.Price)
	return nil
}

func sell(t testing.TB, node *lcc.Node, h sale.SellerHandler, ann, bob sale.BidderHandler) (sale.SellerResult, error) {
	if _, err := sale.ServeBidder(t.Context(), node, "ann", ann); err != nil {
		t.Fatal(err)
	}
	if _, err := sale.ServeBidder(t.Context(), node, "bob", bob); err != nil {
		t.Fatal(err)
	}
	return sale.RunSeller(t.Context(), node, "sam", h, sale.Cast{Bidder: []lcc.ID{"ann", "bob"}})
}

func bestBidWins(t testing.TB, node *lcc.Node) {
	h := new(seller)
	result, err := sell(t, node, h, bidder{price: 10}, bidder{price: 20})
	if err != nil {
		t.Fatal(err)
	}
	if result.Outcome == sale.SellerOutcomeDone && h.best != 20 {
		t.Errorf("sold for %d, want 20", h.best)
	}
}

func TestBestBidWins(t *testing.T) {
	report := lcctest.Explore(t, bestBidWins, lcctest.WithDelays(time.Second))
	if len(report.Unreached) > 0 {
		t.Error(report)
	}
}

func TestTranscript(t *testing.T) {
	lcctest.Golden(t, "testdata/sale.txt", bestBidWins)
}
