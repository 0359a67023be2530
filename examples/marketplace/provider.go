package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/lccgen/lccgen/generated/swsa/activity"
	"github.com/lccgen/lccgen/generated/swsa/engage"
	"github.com/lccgen/lccgen/generated/swsa/negotiate"
	"github.com/lccgen/lccgen/generated/swsa/publish"
	"github.com/lccgen/lccgen/lcc"
)

// A provider sells one skill. It has one id, and a handler for each of four protocols.
type provider struct {
	id    lcc.ID
	skill lcc.Term
	price int64

	advert  *lcc.Handle[publish.ServiceResult]
	closing atomic.Bool
	engaged sync.Map // the ids of the clients that it owes a job
}

// open serves clients, and returns once the matchmaker has installed the advert.
func (p *provider) open(ctx context.Context, node *lcc.Node, matchmaker lcc.ID) error {
	if _, err := negotiate.ServeService(ctx, node, p.id, seller{provider: p}); err != nil {
		return err
	}
	if _, err := engage.ServeService(ctx, node, p.id, contractor{provider: p}); err != nil {
		return err
	}
	newWorker := func(context.Context) (activity.ServiceHandler, error) { return &worker{provider: p}, nil }
	if _, err := activity.ServeServiceFunc(ctx, node, p.id, newWorker); err != nil {
		return err
	}

	a := advertiser{provider: p, installed: make(chan struct{})}
	advert, err := publish.StartService(ctx, node, p.id, a, publish.Cast{Matchmaker: matchmaker}, p.skill)
	if err != nil {
		return err
	}
	select {
	case <-a.installed:
		p.advert = advert
		return nil
	case <-advert.Done():
		result, err := advert.Wait(ctx)
		if err != nil {
			return err
		}
		return fmt.Errorf("%s could not advertise: %s", p.id, result.Outcome)
	}
}

// withdraw ends the publish conversation that open began.
func (p *provider) withdraw(ctx context.Context) (publish.ServiceOutcome, error) {
	p.closing.Store(true)
	p.advert.Wake()
	result, err := p.advert.Wait(ctx)
	return result.Outcome, err
}

// An advertiser is the provider's part in publish.
type advertiser struct {
	publish.ServiceHooks
	*provider
	installed chan struct{}
}

func (a advertiser) OnAdvertInstalled(context.Context, lcc.ID, publish.AdvertInstalled) error {
	close(a.installed)
	return nil
}

func (a advertiser) Maintain(_ context.Context, s publish.ServiceMaintain) (publish.ServiceMaintainMove, error) {
	if a.closing.Load() {
		return s.CancelAdvertise(lcc.Atom("closing")), nil
	}
	return s.Wait(), nil
}

func (advertiser) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

func (advertiser) WantsToCancel(context.Context) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

// pays reports whether an offer is a sum that meets the provider's price.
func (p *provider) pays(offer lcc.Term) bool {
	sum, ok := lcc.As[int64](offer)
	return ok && sum >= p.price
}

// A seller is the provider's part in negotiate.
type seller struct {
	negotiate.ServiceHooks
	*provider
}

func (p seller) Consider(_ context.Context, s negotiate.ServiceConsider) (negotiate.ServiceConsiderMove, error) {
	if p.pays(s.Proposal) {
		return s.AcceptProposal(p.skill), nil
	}
	return s.OfferCounterproposal(lcc.Int(p.price)), nil
}

// A contractor is the provider's part in engage.
type contractor struct {
	engage.ServiceHooks
	*provider
}

func (c contractor) Consider(_ context.Context, s engage.ServiceConsider) (engage.ServiceConsiderMove, error) {
	if !s.Goal.Equal(c.skill) || !c.pays(s.Params) {
		return s.RefuseServiceRequest(lcc.Atom("not_on_offer")), nil
	}
	c.engaged.Store(s.Client, struct{}{})
	return s.AgreeToServiceRequest(lcc.Compound("contract", s.Goal, s.Params)), nil
}

// A worker is the provider's part in activity. Each job has its own.
type worker struct {
	activity.ServiceHooks
	*provider
	percent int64
}

func (w *worker) Consider(_ context.Context, s activity.ServiceConsider) (activity.ServiceConsiderMove, error) {
	if _, ok := w.engaged.LoadAndDelete(s.Client); !ok {
		return s.RefuseRequest(lcc.Atom("not_engaged")), nil
	}
	return s.AcceptRequest(), nil
}

func (w *worker) Work(_ context.Context, s activity.ServiceWork) (activity.ServiceWorkMove, error) {
	if w.percent += 40; w.percent < 100 {
		return s.RequestStatus(lcc.Compound("percent", lcc.Int(w.percent))), nil
	}
	return s.CompletedRequest(lcc.Compound("delivered", s.Activity)), nil
}
