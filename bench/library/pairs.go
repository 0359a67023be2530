package library

import (
	"context"

	"github.com/lccgen/lccgen/generated/fipa/propose"
	"github.com/lccgen/lccgen/generated/fipa/query"
	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/generated/fipa/requestwhen"
	"github.com/lccgen/lccgen/generated/fipa/subscribe"
	"github.com/lccgen/lccgen/lcc"
)

type requestInitiator struct {
	request.InitiatorHooks
	neverCancels
}

type requestParticipant struct {
	request.ParticipantHooks
	neverCancels
}

func (requestParticipant) Consider(_ context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

func (requestParticipant) Work(_ context.Context, s request.ParticipantWork) (request.ParticipantWorkMove, error) {
	return s.Inform(subject), nil
}

func serveRequest(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := request.ServeParticipant(ctx, node, "bob", requestParticipant{})
	cast := request.Cast{Participant: "bob"}
	return func() error {
		result, err := request.RunInitiator(ctx, node, "ann", requestInitiator{}, cast, subject)
		return ended(result.Outcome, request.InitiatorOutcomeCompleted, err)
	}, err
}

type requestWhenInitiator struct {
	requestwhen.InitiatorHooks
	neverCancels
}

type requestWhenParticipant struct {
	requestwhen.ParticipantHooks
	neverCancels
}

func (requestWhenParticipant) Consider(_ context.Context, s requestwhen.ParticipantConsider) (requestwhen.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

func (requestWhenParticipant) Holds(context.Context, lcc.Term) (bool, error) {
	return true, nil
}

func (requestWhenParticipant) Work(_ context.Context, s requestwhen.ParticipantWork) (requestwhen.ParticipantWorkMove, error) {
	return s.Inform(subject), nil
}

func serveRequestWhen(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := requestwhen.ServeParticipant(ctx, node, "bob", requestWhenParticipant{})
	cast := requestwhen.Cast{Participant: "bob"}
	return func() error {
		result, err := requestwhen.RunInitiator(ctx, node, "ann", requestWhenInitiator{}, cast, subject, subject)
		return ended(result.Outcome, requestwhen.InitiatorOutcomeCompleted, err)
	}, err
}

type queryInitiator struct {
	query.InitiatorHooks
	neverCancels
}

type queryParticipant struct {
	query.ParticipantHooks
	neverCancels
}

func (queryParticipant) Consider(_ context.Context, s query.ParticipantConsider) (query.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

func (queryParticipant) Work(_ context.Context, s query.ParticipantWork) (query.ParticipantWorkMove, error) {
	return s.Inform(subject), nil
}

func serveQuery(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := query.ServeParticipant(ctx, node, "bob", queryParticipant{})
	cast := query.Cast{Participant: "bob"}
	return func() error {
		result, err := query.RunInitiator(ctx, node, "ann", queryInitiator{}, cast, subject, false)
		return ended(result.Outcome, query.InitiatorOutcomeAnswered, err)
	}, err
}

type proposeInitiator struct {
	propose.InitiatorHooks
	neverCancels
}

type proposeParticipant struct {
	propose.ParticipantHooks
}

func (proposeParticipant) Consider(_ context.Context, s propose.ParticipantConsider) (propose.ParticipantConsiderMove, error) {
	return s.AcceptProposal(), nil
}

func servePropose(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := propose.ServeParticipant(ctx, node, "bob", proposeParticipant{})
	cast := propose.Cast{Participant: "bob"}
	return func() error {
		result, err := propose.RunInitiator(ctx, node, "ann", proposeInitiator{}, cast, subject)
		return ended(result.Outcome, propose.InitiatorOutcomeAccepted, err)
	}, err
}

// A subscriber cancels after its first update.
type subscriber struct {
	subscribe.InitiatorHooks
	informed bool
}

func (s *subscriber) OnInform(context.Context, lcc.ID, subscribe.Inform) error {
	s.informed = true
	return nil
}

func (s *subscriber) WantsToCancel(context.Context) (bool, error) {
	return s.informed, nil
}

// A publisher has one update.
type publisher struct {
	subscribe.ParticipantHooks
	published bool
}

func (*publisher) Consider(_ context.Context, s subscribe.ParticipantConsider) (subscribe.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

func (p *publisher) Publish(_ context.Context, s subscribe.ParticipantPublish) (subscribe.ParticipantPublishMove, error) {
	if p.published {
		return s.Wait(), nil
	}
	p.published = true
	return s.Inform(subject), nil
}

func serveSubscribe(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := subscribe.ServeParticipantFunc(ctx, node, "bob", func(context.Context) (subscribe.ParticipantHandler, error) {
		return new(publisher), nil
	})
	cast := subscribe.Cast{Participant: "bob"}
	return func() error {
		result, err := subscribe.RunInitiator(ctx, node, "ann", new(subscriber), cast, subject)
		return ended(result.Outcome, subscribe.InitiatorOutcomeCancelled, err)
	}, err
}
