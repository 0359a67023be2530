// Distributed runs a contract net between processes, over NATS.
//
//	go run ./examples/distributed [-url URL]
//
// starts three bidders and a manager, each as a process of its own, and a NATS server
// unless it is given one. To start them by hand, on one machine or several:
//
//	go run ./examples/distributed -url URL -price 95 bidder cy
//	go run ./examples/distributed -url URL -job paint manager ada ben cy
//
// Kill any of them and start it again: the conversation goes on where it was.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"

	"github.com/lccgen/lccgen/lcc"
)

func main() {
	url := flag.String("url", "", "the NATS servers, with commas between")
	price := flag.Int64("price", 100, "what a bidder asks")
	job := flag.String("job", "paint", "what a manager wants done; it also names the conversation")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	var ids []lcc.ID
	for i := 1; i < flag.NArg(); i++ {
		ids = append(ids, lcc.ID(flag.Arg(i)))
	}
	var err error
	switch role := flag.Arg(0); {
	case role == "":
		err = launch(ctx, *url, *job)
	case role == "bidder" && len(ids) == 1:
		err = runBidder(ctx, *url, ids[0], *price)
	case role == "manager" && len(ids) > 0:
		err = runManager(ctx, *url, *job, ids)
	default:
		err = errors.New("usage: distributed [flags] [bidder ID | manager BIDDER...]")
	}
	if err != nil {
		log.Fatal(err)
	}
}
