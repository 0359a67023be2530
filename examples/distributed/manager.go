package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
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

// runManager puts a job out to tender, or rejoins the tender if the job already has one.
func runManager(ctx context.Context, url, job string, bidders []lcc.ID) error {
	node, err := lccnats.Dial(ctx, url)
	if err != nil {
		return err
	}
	defer node.Close()
	cast, deadline := cnet.Cast{Bidder: bidders}, time.Now().Add(time.Minute)
	result, err := cnet.RunManager(ctx, node, "ann", manager{}, cast, lcc.Atom(job), deadline,
		lcc.WithConversation(job), lcc.WithAttach())
	if err != nil {
		return err
	}
	fmt.Println(result.Outcome, result.Reports)
	return nil
}
