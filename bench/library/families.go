package library

import (
	"context"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/brokering"
	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/generated/fipa/dutchauction"
	"github.com/lccgen/lccgen/generated/fipa/englishauction"
	"github.com/lccgen/lccgen/generated/fipa/iteratedcontractnet"
	"github.com/lccgen/lccgen/generated/fipa/recruiting"
	"github.com/lccgen/lccgen/lcc"
)

type netManager struct {
	contractnet.ManagerHooks
	neverCancels
}

func (netManager) Choose(_ context.Context, _ lcc.Term, bids []contractnet.Bid) ([]lcc.ID, error) {
	return []lcc.ID{bids[0].Bidder}, nil
}

type netBidder struct {
	contractnet.BidderHooks
	neverCancels
}

func (netBidder) Consider(_ context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	return s.Propose(subject), nil
}

func (netBidder) Work(_ context.Context, s contractnet.BidderWork) (contractnet.BidderWorkMove, error) {
	return s.Inform(subject), nil
}

func serveContractNet(ctx context.Context, node *lcc.Node) (Conversation, error) {
	err := serveFamily[contractnet.BidderHandler](ctx, node, contractnet.ServeBidder, netBidder{})
	cast := contractnet.Cast{Bidder: family}
	return func() error {
		result, err := contractnet.RunManager(ctx, node, "ann", netManager{}, cast, subject, time.Now().Add(patience))
		return ended(result.Outcome, contractnet.ManagerOutcomeCompleted, err)
	}, err
}

type iteratedManager struct {
	iteratedcontractnet.ManagerHooks
	neverCancels
}

func (iteratedManager) Choose(_ context.Context, _ lcc.Term, bids []iteratedcontractnet.Bid) ([]lcc.ID, error) {
	return []lcc.ID{bids[0].Bidder}, nil
}

func (iteratedManager) Revise(context.Context, lcc.Term, []iteratedcontractnet.Bid) (lcc.Term, time.Time, []lcc.ID, bool, error) {
	return lcc.Term{}, time.Time{}, nil, false, nil
}

type iteratedBidder struct {
	iteratedcontractnet.BidderHooks
	neverCancels
}

func (iteratedBidder) Consider(_ context.Context, s iteratedcontractnet.BidderConsider) (iteratedcontractnet.BidderConsiderMove, error) {
	return s.Propose(subject), nil
}

func (iteratedBidder) Work(_ context.Context, s iteratedcontractnet.BidderWork) (iteratedcontractnet.BidderWorkMove, error) {
	return s.Inform(subject), nil
}

func serveIteratedContractNet(ctx context.Context, node *lcc.Node) (Conversation, error) {
	err := serveFamily[iteratedcontractnet.BidderHandler](ctx, node, iteratedcontractnet.ServeBidder, iteratedBidder{})
	cast := iteratedcontractnet.Cast{Bidder: family}
	return func() error {
		result, err := iteratedcontractnet.RunManager(ctx, node, "ann", iteratedManager{}, cast, subject, time.Now().Add(patience))
		return ended(result.Outcome, iteratedcontractnet.ManagerOutcomeCompleted, err)
	}, err
}

type brokeringInitiator struct {
	brokering.InitiatorHooks
	neverCancels
}

type brokeringBroker struct {
	brokering.BrokerHooks
}

func (brokeringBroker) Mediate(_ context.Context, s brokering.BrokerMediate) (brokering.BrokerMediateMove, error) {
	return s.Agree(), nil
}

func (brokeringBroker) Match(context.Context, lcc.Term, []lcc.ID) ([]lcc.ID, error) {
	return family, nil
}

type brokeringTarget struct {
	brokering.TargetHooks
	neverCancels
}

func (brokeringTarget) Work(_ context.Context, s brokering.TargetWork) (brokering.TargetWorkMove, error) {
	return s.Inform(subject), nil
}

func serveBrokering(ctx context.Context, node *lcc.Node) (Conversation, error) {
	if _, err := brokering.ServeBroker(ctx, node, "bob", brokeringBroker{}); err != nil {
		return nil, err
	}
	err := serveFamily[brokering.TargetHandler](ctx, node, brokering.ServeTarget, brokeringTarget{})
	cast := brokering.Cast{Broker: "bob", Target: family}
	return func() error {
		result, err := brokering.RunInitiator(ctx, node, "ann", brokeringInitiator{}, cast, subject)
		return ended(result.Outcome, brokering.InitiatorOutcomeCompleted, err)
	}, err
}

type recruitingInitiator struct {
	recruiting.InitiatorHooks
	neverCancels
}

type recruitingBroker struct {
	recruiting.BrokerHooks
}

func (recruitingBroker) Mediate(_ context.Context, s recruiting.BrokerMediate) (recruiting.BrokerMediateMove, error) {
	return s.Agree(), nil
}

func (recruitingBroker) Match(context.Context, lcc.Term, []lcc.ID) ([]lcc.ID, error) {
	return family, nil
}

type recruitingTarget struct {
	recruiting.TargetHooks
	neverCancels
}

func (recruitingTarget) Work(_ context.Context, s recruiting.TargetWork) (recruiting.TargetWorkMove, error) {
	return s.Inform(subject), nil
}

func serveRecruiting(ctx context.Context, node *lcc.Node) (Conversation, error) {
	if _, err := recruiting.ServeBroker(ctx, node, "bob", recruitingBroker{}); err != nil {
		return nil, err
	}
	err := serveFamily[recruiting.TargetHandler](ctx, node, recruiting.ServeTarget, recruitingTarget{})
	cast := recruiting.Cast{Broker: "bob", Target: family}
	return func() error {
		result, err := recruiting.RunInitiator(ctx, node, "ann", recruitingInitiator{}, cast, subject)
		return ended(result.Outcome, recruiting.InitiatorOutcomeCompleted, err)
	}, err
}

type dutchBidder struct {
	dutchauction.BidderHooks
}

func (dutchBidder) Bids(_ context.Context, _ lcc.Term, asking int64) (bool, error) {
	return asking <= 60, nil
}

func serveDutchAuction(ctx context.Context, node *lcc.Node) (Conversation, error) {
	const start = 100
	const step = 10
	const reserve = 40
	err := serveFamily[dutchauction.BidderHandler](ctx, node, dutchauction.ServeBidder, dutchBidder{})
	cast := dutchauction.Cast{Bidder: family}
	return func() error {
		result, err := dutchauction.RunAuctioneer(ctx, node, "ann", dutchauction.AuctioneerHooks{}, cast, subject, start, step, reserve, patience)
		return ended(result.Outcome, dutchauction.AuctioneerOutcomeSold, err)
	}, err
}

type englishBidder struct {
	englishauction.BidderHooks
}

func (englishBidder) Bids(_ context.Context, _ lcc.Term, asking int64) (bool, error) {
	return asking <= 60, nil
}

func (englishBidder) Pay(context.Context, lcc.Term, int64) error {
	return nil
}

func serveEnglishAuction(ctx context.Context, node *lcc.Node) (Conversation, error) {
	const start = 20
	const step = 10
	const reserve = 40
	err := serveFamily[englishauction.BidderHandler](ctx, node, englishauction.ServeBidder, englishBidder{})
	cast := englishauction.Cast{Bidder: family}
	return func() error {
		result, err := englishauction.RunAuctioneer(ctx, node, "ann", englishauction.AuctioneerHooks{}, cast, subject, start, step, reserve, patience)
		return ended(result.Outcome, englishauction.AuctioneerOutcomeSold, err)
	}, err
}
