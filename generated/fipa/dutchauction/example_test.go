package dutchauction_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/dutchauction"
	"github.com/lccgen/lccgen/lcc"
)

// A collector bids at any price up to its limit.
type collector struct {
	dutchauction.BidderHooks
	limit int64
}

func (c collector) Bids(_ context.Context, _ lcc.Term, asking int64) (bool, error) {
	return asking <= c.limit, nil
}

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	for id, limit := range map[lcc.ID]int64{"ann": 45, "bob": 70} {
		if _, err := dutchauction.ServeBidder(ctx, node, id, collector{limit: limit}); err != nil {
			log.Fatal(err)
		}
	}

	// The auctioneer has nothing to decide, so its hooks are a whole handler.
	const start, step, reserve, patience = 100, 10, 40, time.Minute
	cast := dutchauction.Cast{Bidder: []lcc.ID{"ann", "bob"}}
	result, err := dutchauction.RunAuctioneer(ctx, node, "house", dutchauction.AuctioneerHooks{}, cast,
		lcc.Atom("vase"), start, step, reserve, patience)
	if err != nil {
		log.Fatal(err)
	}
	if winner, ok := result.Winner(); ok {
		price, _ := result.Price()
		fmt.Println("sold to", winner, "for", price)
	}
	// Output:
	// sold to bob for 70
}
