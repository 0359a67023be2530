// Package gateway lets a node in one process talk to agents that lccgen did not make, and that
// know nothing of casts or end notices. In each conversation every such agent gets a proxy: a
// machine that passes messages both ways, over one link for each local agent that it talks to.
package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/local"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Transport reaches foreign agents.
type Transport interface {
	// Admit is asked about each link before its conversation starts.
	Admit(*Link) error
	// Connect joins a link to its foreign agent.
	Connect(*Link) Foreigner
}

// A Foreigner is the foreign agent at the end of one link. Its methods are called one at a time.
type Foreigner interface {
	// Send passes on a message. An error fails the proxy, and so ends every wait for the agent.
	// One that matches [rules.ErrNotPortable] fails the sender too.
	Send(ctx context.Context, m MessageSpec, fields []machine.Field) error
	// Unread says that the local agent will never take a message that the link was offered.
	Unread(ctx context.Context, m MessageSpec)
	// Close says that the link has ended, and whether that is because the local agent or the proxy failed.
	Close(ctx context.Context, abandoned bool)
}

// A Gateway is a node in real time on which each member of a cast that is not served is taken to be foreign.
type Gateway struct {
	Node      *driver.Node
	transport Transport
}

// New returns a gateway whose node has the given options.
func New(t Transport, opts []driver.Option) *Gateway {
	g := &Gateway{transport: t}
	g.Node = local.NewRealTime(opts, g)
	return g
}

// Services implements [local.Foreign].
func (g *Gateway) Services(cast *machine.Cast, cfg *driver.Config) ([]*driver.Service, error) {
	services := make([]*driver.Service, len(cast.IDs))
	var locals, foreigners []int
	spellings := map[string]value.ID{}
	for agent, id := range cast.IDs {
		folded := strings.ToLower(string(id))
		if other, twice := spellings[folded]; twice {
			return nil, fmt.Errorf("%w: %q is in the cast twice, also as %q: case does not matter in a name", rules.ErrCast, string(id), string(other))
		}
		spellings[folded] = id
		if agent != cast.Starter {
			services[agent] = g.served(driver.Key{Protocol: cast.Protocol, Role: cast.RoleOf[agent], ID: id})
		}
		if agent == cast.Starter || services[agent] != nil {
			locals = append(locals, agent)
		} else {
			foreigners = append(foreigners, agent)
		}
	}
	for _, foreign := range foreigners {
		var links []*Link
		for _, local := range locals {
			if local != cast.Starter && !talkTo(cast, local, foreign) {
				continue
			}
			link := newLink(cast, local, foreign, cfg)
			if err := g.transport.Admit(link); err != nil {
				return nil, fmt.Errorf("%w: %w", rules.ErrNotServed, err)
			}
			links = append(links, link)
		}
		services[foreign] = &driver.Service{Config: &driver.Defaults, Build: g.proxyFactory(links), Proxy: true}
	}
	return services, nil
}

// served returns the service for a member of a cast, or nil.
func (g *Gateway) served(key driver.Key) *driver.Service {
	found := g.Node.Services.Find(key)
	if found == nil {
		others := g.Node.Services.Of(key.ID)
		if i := slices.IndexFunc(others, func(s *driver.Service) bool { return s.Protocol == key.Protocol && s.Role == key.Role }); i >= 0 {
			found = others[i]
		}
	}
	if found != nil && found.StarterOnly {
		return nil
	}
	return found
}

func (g *Gateway) proxyFactory(links []*Link) machine.Factory {
	return func(core *machine.Core) (machine.Logic, error) {
		conversation := machine.Info(core.BeginCall()).Conversation
		p := &proxy{Core: core}
		for _, link := range links {
			link.Conversation = conversation
			link.attach(func() { g.Node.Driver.Wake(conversation, link.Foreign) })
			p.routes = append(p.routes, &route{link: link, foreigner: g.transport.Connect(link)})
		}
		return p, core.EndCall(nil)
	}
}
