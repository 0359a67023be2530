package library

import (
	"context"
	"time"

	"github.com/lccgen/lccgen/generated/swsa/activity"
	"github.com/lccgen/lccgen/generated/swsa/discover"
	"github.com/lccgen/lccgen/generated/swsa/engage"
	"github.com/lccgen/lccgen/generated/swsa/negotiate"
	"github.com/lccgen/lccgen/generated/swsa/publish"
	"github.com/lccgen/lccgen/lcc"
)

type activityClient struct {
	activity.ClientHooks
	neverCancels
}

func (activityClient) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

type activityService struct {
	activity.ServiceHooks
}

func (activityService) Consider(_ context.Context, s activity.ServiceConsider) (activity.ServiceConsiderMove, error) {
	return s.AcceptRequest(), nil
}

func (activityService) Work(_ context.Context, s activity.ServiceWork) (activity.ServiceWorkMove, error) {
	return s.CompletedRequest(subject), nil
}

func serveActivity(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := activity.ServeService(ctx, node, "bob", activityService{})
	cast := activity.Cast{Service: "bob"}
	return func() error {
		result, err := activity.RunClient(ctx, node, "ann", activityClient{}, cast, subject, time.Now().Add(patience))
		return ended(result.Outcome, activity.ClientOutcomeCompleted, err)
	}, err
}

type discoverClient struct {
	discover.ClientHooks
}

func (discoverClient) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

type discoverMatchmaker struct {
	discover.MatchmakerHooks
}

func (discoverMatchmaker) Search(_ context.Context, s discover.MatchmakerSearch) (discover.MatchmakerSearchMove, error) {
	return s.FoundProviders(family), nil
}

func serveDiscover(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := discover.ServeMatchmaker(ctx, node, "bob", discoverMatchmaker{})
	cast := discover.Cast{Matchmaker: "bob"}
	return func() error {
		result, err := discover.RunClient(ctx, node, "ann", discoverClient{}, cast, subject)
		return ended(result.Outcome, discover.ClientOutcomeFound, err)
	}, err
}

type engageClient struct {
	engage.ClientHooks
	neverCancelsWithTerm
}

type engageService struct {
	engage.ServiceHooks
}

func (engageService) Consider(_ context.Context, s engage.ServiceConsider) (engage.ServiceConsiderMove, error) {
	return s.AgreeToServiceRequest(subject), nil
}

func serveEngage(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := engage.ServeService(ctx, node, "bob", engageService{})
	cast := engage.Cast{Service: "bob"}
	return func() error {
		result, err := engage.RunClient(ctx, node, "ann", engageClient{}, cast, subject, subject)
		return ended(result.Outcome, engage.ClientOutcomeEngaged, err)
	}, err
}

type negotiateClient struct {
	negotiate.ClientHooks
	neverCancels
}

func (negotiateClient) Weigh(_ context.Context, s negotiate.ClientWeigh) (negotiate.ClientWeighMove, error) {
	return s.AcceptOffer(), nil
}

func (negotiateClient) Clarify(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

type negotiateService struct {
	negotiate.ServiceHooks
}

func (negotiateService) Consider(_ context.Context, s negotiate.ServiceConsider) (negotiate.ServiceConsiderMove, error) {
	return s.AcceptProposal(subject), nil
}

func serveNegotiate(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := negotiate.ServeService(ctx, node, "bob", negotiateService{})
	cast := negotiate.Cast{Service: "bob"}
	return func() error {
		result, err := negotiate.RunClient(ctx, node, "ann", negotiateClient{}, cast, subject)
		return ended(result.Outcome, negotiate.ClientOutcomeAgreed, err)
	}, err
}

type publishService struct {
	publish.ServiceHooks
	neverCancelsWithTerm
}

func (publishService) Maintain(_ context.Context, s publish.ServiceMaintain) (publish.ServiceMaintainMove, error) {
	return s.Published(), nil
}

func (publishService) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

type publishMatchmaker struct {
	publish.MatchmakerHooks
}

func (publishMatchmaker) Consider(_ context.Context, s publish.MatchmakerConsider) (publish.MatchmakerConsiderMove, error) {
	return s.AcceptAdvert(), nil
}

func (publishMatchmaker) Install(context.Context, lcc.ID, lcc.Term) error {
	return nil
}

func (publishMatchmaker) Remove(context.Context, lcc.ID, lcc.Term) error {
	return nil
}

func servePublish(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := publish.ServeMatchmaker(ctx, node, "bob", publishMatchmaker{})
	cast := publish.Cast{Matchmaker: "bob"}
	return func() error {
		result, err := publish.RunService(ctx, node, "ann", publishService{}, cast, subject)
		return ended(result.Outcome, publish.ServiceOutcomePublished, err)
	}, err
}
