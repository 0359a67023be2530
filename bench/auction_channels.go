package main

import (
	"context"
	"errors"
	"time"
)

type noticeKind int

const (
	noticeAnnounce noticeKind = iota
	noticeCall
	noticeAccept
	noticeReject
	noticeSold
	noticeUnsold
	noticePay
)

// A notice goes from the auctioneer to a bidder.
type notice struct {
	kind   noticeKind
	item   string
	price  int64
	winner int
}

// A reply says whether a bidder bids the price that was called.
type reply struct {
	bidder int
	bids   bool
}

const nobody = -1

// onContextChannels selects only to receive, since a send always finds room.
func (a auction) onContextChannels(ctx context.Context) (side, error) {
	// A bidder is furthest behind when it has yet to read a verdict, the sale and the request to pay.
	const mostUnread = 3
	return repeat(func() error {
		notices := make([]chan notice, a.bidders)
		replies := make(chan reply, a.bidders)
		for i := range notices {
			notices[i] = make(chan notice, mostUnread)
			go attendAuction(ctx, i, a.limit(i), notices[i], replies)
		}
		broadcast(notices, notice{kind: noticeAnnounce, item: item})
		winner, price, err := raisePrice(ctx, notices, replies)
		if err != nil {
			return err
		}
		if winner == nobody || price < reservePrice {
			broadcast(notices, notice{kind: noticeUnsold})
			return errors.New("the item was not sold")
		}
		broadcast(notices, notice{kind: noticeSold, winner: winner, price: price})
		notices[winner] <- notice{kind: noticePay, item: item, price: price}
		return a.checkSale(winner, price)
	}), nil
}

func broadcast[T any](channels []chan T, message T) {
	for _, c := range channels {
		c <- message
	}
}

// raisePrice holds rounds until nobody bids. Each round calls the bidders that are still in, apart from
// the leader. The deadline of a round is so far off that to reach it is an error.
func raisePrice(ctx context.Context, notices []chan notice, replies <-chan reply) (leader int, price int64, err error) {
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	rivals := make([]int, len(notices))
	for i := range rivals {
		rivals[i] = i
	}
	leader = nobody
	for asking := int64(startPrice); ; asking += priceStep {
		for _, bidder := range rivals {
			notices[bidder] <- notice{kind: noticeCall, price: asking}
		}
		called := len(rivals)
		rivals = rivals[:0]
		if leader != nobody {
			rivals = append(rivals, leader)
		}
		first := nobody
		for range called {
			var r reply
			select {
			case r = <-replies:
			case <-deadline.C:
				return nobody, 0, context.DeadlineExceeded
			case <-ctx.Done():
				return nobody, 0, ctx.Err()
			}
			switch {
			case r.bids && first == nobody:
				first = r.bidder
				notices[r.bidder] <- notice{kind: noticeAccept, price: asking}
			case r.bids:
				rivals = append(rivals, r.bidder)
				notices[r.bidder] <- notice{kind: noticeReject}
			}
		}
		if first == nobody {
			return leader, price, nil
		}
		leader = first
		price = asking
		deadline.Reset(patience)
	}
}

func attendAuction(ctx context.Context, self int, limit int64, notices <-chan notice, replies chan<- reply) {
	for {
		n, err := receive(ctx, notices)
		if err != nil {
			return
		}
		switch n.kind {
		case noticeCall:
			replies <- reply{bidder: self, bids: n.price <= limit}
		case noticeSold:
			if n.winner != self {
				return
			}
		case noticeUnsold, noticePay:
			return
		}
	}
}
