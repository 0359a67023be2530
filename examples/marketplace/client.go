package main

import (
	"context"
	"fmt"
	"time"

	"github.com/lccgen/lccgen/generated/swsa/activity"
	"github.com/lccgen/lccgen/generated/swsa/discover"
	"github.com/lccgen/lccgen/generated/swsa/engage"
	"github.com/lccgen/lccgen/generated/swsa/negotiate"
	"github.com/lccgen/lccgen/lcc"
)

// A client opens each negotiation at one price, and pays up to its budget.
type client struct {
	id, matchmaker  lcc.ID
	node            *lcc.Node
	opening, budget int64
}

// buy has a job done by the first provider that it can agree a price with.
func (c client) buy(ctx context.Context, job lcc.Term) error {
	search, err := discover.RunClient(ctx, c.node, c.id, seeker{}, discover.Cast{Matchmaker: c.matchmaker}, job)
	if err != nil {
		return err
	}
	providers, _ := search.Providers()
	fmt.Printf("%s looks for %s: %s %v\n", c.id, job, search.Outcome, providers)

	for _, provider := range providers {
		cast := negotiate.Cast{Service: provider}
		deal, err := negotiate.RunClient(ctx, c.node, c.id, haggler{budget: c.budget}, cast, lcc.Int(c.opening))
		if err != nil {
			return err
		}
		fmt.Printf("%s negotiates with %s: %s\n", c.id, provider, deal.Outcome)
		if price, ok := deal.Terms(); ok {
			return c.hire(ctx, provider, job, price)
		}
	}
	return nil
}

// hire engages a provider, and follows the job to its end.
func (c client) hire(ctx context.Context, provider lcc.ID, job, price lcc.Term) error {
	engagement, err := engage.RunClient(ctx, c.node, c.id, hirer{}, engage.Cast{Service: provider}, job, price)
	if err != nil {
		return err
	}
	contract, ok := engagement.Details()
	if !ok {
		return fmt.Errorf("could not engage %s: %s", provider, engagement.Outcome)
	}
	fmt.Printf("%s engages %s: %s\n", c.id, provider, contract)

	deadline := time.Now().Add(time.Hour)
	work, err := activity.RunClient(ctx, c.node, c.id, follower{}, activity.Cast{Service: provider}, job, deadline)
	if err != nil {
		return err
	}
	result, ok := work.Result()
	if !ok {
		return fmt.Errorf("%s did not finish: %s", provider, work.Outcome)
	}
	fmt.Println(provider, "completes:", result)
	return nil
}

// A seeker is the client's part in discover.
type seeker struct{ discover.ClientHooks }

func (seeker) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

// A haggler is the client's part in negotiate.
type haggler struct {
	negotiate.ClientHooks
	budget int64
}

func (h haggler) Weigh(_ context.Context, s negotiate.ClientWeigh) (negotiate.ClientWeighMove, error) {
	fmt.Println(s.Service, "counters", s.Proposal, "with", s.Offer)
	if price, ok := lcc.As[int64](s.Offer); ok && price <= h.budget {
		return s.AcceptOffer(), nil
	}
	return s.CancelProposal(), nil
}

func (haggler) Clarify(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

func (haggler) WantsToCancel(context.Context) (bool, error) { return false, nil }

// A hirer is the client's part in engage.
type hirer struct{ engage.ClientHooks }

func (hirer) WantsToCancel(context.Context) (lcc.Term, bool, error) { return lcc.Term{}, false, nil }

// A follower is the client's part in activity.
type follower struct{ activity.ClientHooks }

func (follower) OnRequestStatus(_ context.Context, from lcc.ID, msg activity.RequestStatus) error {
	fmt.Println(from, "reports", msg.Status)
	return nil
}

func (follower) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

func (follower) WantsToCancel(context.Context) (bool, error) { return false, nil }
