package main

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// An order goes from the manager to a bidder: first the call with its task, then the verdict.
type order struct {
	task     string
	accepted bool
}

// An offer is a bid, with the way to answer it.
type offer struct {
	price  int64
	orders chan<- order
}

func award(offers []offer) {
	best := slices.MinFunc(offers, func(a, b offer) int { return cmp.Compare(a.price, b.price) })
	for _, o := range offers {
		o.orders <- order{accepted: o == best}
	}
}

// onChannels is the least that channels can do: it has no deadline and cannot be cancelled.
func (n contractNet) onChannels(context.Context) (side, error) {
	return repeat(func() error {
		bids := make(chan offer, n.bidders)
		results := make(chan int64, 1)
		for i := range n.bidders {
			orders := make(chan order, 1)
			go func() {
				call := <-orders
				n.sleep()
				bids <- offer{n.price(i), orders}
				if verdict := <-orders; verdict.accepted {
					results <- n.perform(call.task, n.price(i))
				}
			}()
			orders <- order{task: task}
		}
		offers := make([]offer, n.bidders)
		for i := range offers {
			offers[i] = <-bids
		}
		award(offers)
		return checkResult(<-results)
	}), nil
}

// onContextChannels selects only to receive, since a send always finds room.
// The deadline is so far off that to reach it is an error.
func (n contractNet) onContextChannels(ctx context.Context) (side, error) {
	return repeat(func() error {
		deadline := time.NewTimer(patience)
		defer deadline.Stop()
		bids := make(chan offer, n.bidders)
		results := make(chan int64, 1)
		for i := range n.bidders {
			orders := make(chan order, 1)
			go n.bid(ctx, n.price(i), orders, bids, results)
			orders <- order{task: task}
		}
		offers := make([]offer, n.bidders)
		for i := range offers {
			select {
			case offers[i] = <-bids:
			case <-deadline.C:
				return context.DeadlineExceeded
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		award(offers)
		result, err := receive(ctx, results)
		if err != nil {
			return err
		}
		return checkResult(result)
	}), nil
}

func (n contractNet) bid(ctx context.Context, price int64, orders chan order, bids chan<- offer, results chan<- int64) {
	call, err := receive(ctx, orders)
	if err != nil {
		return
	}
	n.sleep()
	bids <- offer{price, orders}
	if verdict, err := receive(ctx, orders); err == nil && verdict.accepted {
		results <- n.perform(call.task, price)
	}
}
