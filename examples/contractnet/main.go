// Contractnet runs a manager and three bidders, and prints their conversation.
// Package protocol is generated from contractnet.lcc.
package main

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen -o protocol contractnet.lcc

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/examples/contractnet/protocol"
	"github.com/lccgen/lccgen/lcc"
)

// A bidder bids for the tasks that it has a price for.
type bidder struct {
	protocol.BidderHooks
	id     lcc.ID
	prices map[string]int64
}

func (b bidder) Estimate(_ context.Context, task string) (price int64, ok bool, err error) {
	price, ok = b.prices[task]
	return price, ok, nil
}

func (b bidder) Perform(_ context.Context, task string) (report string, err error) {
	return fmt.Sprintf("%s will %s today", b.id, task), nil
}

var bidders = []bidder{
	{id: "ada", prices: map[string]int64{"paint the fence": 120, "mow the lawn": 30}},
	{id: "ben", prices: map[string]int64{"mow the lawn": 45}},
	{id: "cy", prices: map[string]int64{"paint the fence": 95}},
}

// tender offers a task to the bidders, and returns how it went for the manager.
func tender(ctx context.Context, node *lcc.Node, task string) (protocol.ManagerResult, error) {
	var cast protocol.Cast
	for _, b := range bidders {
		service, err := protocol.ServeBidder(ctx, node, b.id, b)
		if err != nil {
			return protocol.ManagerResult{}, err
		}
		defer service.Stop()
		cast.Bidder = append(cast.Bidder, b.id)
	}
	// The spec makes all the manager's choices, so hooks that do nothing are a whole handler.
	return protocol.RunManager(ctx, node, "manager", protocol.ManagerHooks{}, cast, task)
}

func main() {
	// An inline node gives the same order on every run. lcc.NewNode runs the agents concurrently.
	node := lcc.NewInline(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	result, err := tender(context.Background(), node, "paint the fence")
	if err != nil {
		log.Fatal(err)
	}
	if report, ok := result.Report(); ok {
		fmt.Println("awarded:", report)
	} else {
		fmt.Println("nobody bid")
	}
}
