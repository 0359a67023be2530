package main

import (
	"context"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/generated/swsa/discover"
	"github.com/lccgen/lccgen/generated/swsa/publish"
	"github.com/lccgen/lccgen/lcc"
)

// A matchmaker keeps adverts, and answers searches from them.
type matchmaker struct {
	mu       sync.Mutex // conversations run concurrently
	listings []listing
}

type listing struct {
	provider lcc.ID
	skill    lcc.Term
}

func (m *matchmaker) serve(ctx context.Context, node *lcc.Node, id lcc.ID) error {
	if _, err := publish.ServeMatchmaker(ctx, node, id, registrar{matchmaker: m}); err != nil {
		return err
	}
	_, err := discover.ServeMatchmaker(ctx, node, id, finder{matchmaker: m})
	return err
}

// A registrar is the matchmaker's part in publish.
type registrar struct {
	publish.MatchmakerHooks
	*matchmaker
}

func (registrar) Consider(_ context.Context, s publish.MatchmakerConsider) (publish.MatchmakerConsiderMove, error) {
	return s.AcceptAdvert(), nil
}

func (r registrar) Install(_ context.Context, provider lcc.ID, skill lcc.Term) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listings = append(r.listings, listing{provider, skill})
	return nil
}

func (r registrar) Remove(_ context.Context, provider lcc.ID, skill lcc.Term) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listings = slices.DeleteFunc(r.listings, func(l listing) bool {
		return l.provider == provider && l.skill.Equal(skill)
	})
	return nil
}

// A finder is the matchmaker's part in discover.
type finder struct {
	discover.MatchmakerHooks
	*matchmaker
}

func (f finder) Search(_ context.Context, s discover.MatchmakerSearch) (discover.MatchmakerSearchMove, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var providers []lcc.ID
	for _, l := range f.listings {
		if l.skill.Equal(s.ServiceType) {
			providers = append(providers, l.provider)
		}
	}
	if len(providers) == 0 {
		return s.NotFound(), nil
	}
	return s.FoundProviders(providers), nil
}
