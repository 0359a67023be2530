package main

import (
	"context"
	"fmt"

	"github.com/lccgen/lccgen/lcc"

	hello "scratch/lsc_hello"
	trust "scratch/lsc_trustgame_simple"
	ultimatum "scratch/lsc_ultimategame"
)

// players holds, for each recording, a function that runs its conversation.
var players = map[string]func(context.Context, *lcc.Node, data){
	"lsc_hello": func(ctx context.Context, node *lcc.Node, d data) {
		h, g := d.agents["host"], d.agents["guest"]
		must(hello.ServeGuest(ctx, node, g.id, guest{}))
		must(hello.RunHost(ctx, node, h.id, host{agent: h}, hello.Cast{Guest: g.id}))
	},
	"lsc_trustgame_simple": func(ctx context.Context, node *lcc.Node, d data) {
		i, t := d.agents["investor"], d.agents["trustee"]
		must(trust.ServeTrustee(ctx, node, t.id, trustee{agent: t}, as[int64](t.args[0])))
		must(trust.RunInvestor(ctx, node, i.id, investor{agent: i}, trust.Cast{Trustee: t.id}, as[int64](i.args[0]), i.args[1]))
	},
	"lsc_ultimategame": func(ctx context.Context, node *lcc.Node, d data) {
		p, r := d.agents["proposer"], d.agents["responder"]
		must(ultimatum.ServeResponder(ctx, node, r.id, responder{agent: r}, r.args[0]))
		must(ultimatum.RunProposer(ctx, node, p.id, proposer{agent: p}, ultimatum.Cast{Responder: r.id}, p.args[0]))
	},
}

// K is LSC's way to store what an agent has learnt, which no recording shows.
func (agent) K(context.Context, lcc.Term) error { return nil }

// answer returns the first argument of a fact whose second argument is given.
func (a agent) answer(name string, given lcc.Term) (lcc.Term, error) {
	fact := a.knows[name]
	if !fact[1].Equal(given) {
		return lcc.Term{}, fmt.Errorf("%s knows no %s(_, %v)", a.id, name, given)
	}
	return fact[0], nil
}

type host struct {
	hello.HostHooks
	agent
}

func (h host) Friend(context.Context) (lcc.ID, error) { return as[lcc.ID](h.knows["friend"][0]), nil }

type guest struct{ hello.GuestHooks }

// Nice holds for anyone: the inputs have no such fact, and yet the recorded guest replies.
func (guest) Nice(context.Context, lcc.ID) error { return nil }

type investor struct {
	trust.InvestorHooks
	agent
}

func (h investor) Invest(context.Context) (int64, lcc.ID, error) {
	fact := h.knows["invest"]
	return as[int64](fact[0]), as[lcc.ID](fact[1]), nil
}

type trustee struct {
	trust.TrusteeHooks
	agent
}

func (h trustee) Repay(_ context.Context, to lcc.ID) (int64, error) {
	amount, err := h.answer("repay", lcc.TermOf(to))
	if err != nil {
		return 0, err
	}
	return as[int64](amount), nil
}

type proposer struct {
	ultimatum.ProposerHooks
	agent
}

func (h proposer) Offernum(context.Context) (lcc.Term, lcc.ID, error) {
	fact := h.knows["offernum"]
	return fact[0], as[lcc.ID](fact[1]), nil
}

type responder struct {
	ultimatum.ResponderHooks
	agent
}

func (h responder) Acceptornot(_ context.Context, offer lcc.Term) (lcc.Term, error) {
	return h.answer("acceptornot", offer)
}
