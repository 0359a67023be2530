// Package gateway lets a node in one process talk to agents that lccgen did not make, and that
// know nothing of casts or end notices. In each conversation every such agent gets a proxy: a
// machine that passes messages both ways.
package gateway

import (
	"context"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/local"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Transport reaches foreign agents.
type Transport interface {
	// Admit is asked, before a conversation starts, about each agent of the cast that may be foreign.
	Admit(foreign value.ID, messages []MessageSpec) error
	// Connect joins a proxy to its agent.
	Connect(*Link) Foreigner
}

// A Foreigner is a foreign agent in one conversation. Its methods are called one at a time.
type Foreigner interface {
	// Send passes on a message. An error fails the proxy, and so ends every wait for the agent.
	Send(ctx context.Context, m MessageSpec, fields []machine.Field) error
	// Unread says that the local agent will never take a message that the link was offered.
	Unread(ctx context.Context, m MessageSpec)
	// Close says that the link has ended, and whether that is because the local agent failed or was cancelled.
	Close(ctx context.Context, abandoned bool)
}

// A MessageSpec describes a message of a protocol.
type MessageSpec struct {
	Kind machine.Kind
	Name string // with its arity, as in offer/1
	Act  string // empty if it has no performative
}

func describe(p *machine.Protocol, kinds ...machine.Kind) []MessageSpec {
	specs := make([]MessageSpec, len(kinds))
	for i, kind := range kinds {
		specs[i] = MessageSpec{Kind: kind, Name: p.Messages[kind]}
		if m, ok := p.Sample(kind).Message(kind).(interface{ Act() string }); ok {
			specs[i].Act = m.Act()
		}
	}
	return specs
}

// A Gateway is a node in real time on which a cast may also name foreign agents. If any
// member is not served on the node, all but the starter are taken to be foreign.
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
	for agent, id := range cast.IDs {
		if agent == cast.Starter {
			continue
		}
		spoken := slices.Concat(cast.Spec(cast.Starter).Sends, cast.Spec(agent).Sends)
		if err := g.transport.Admit(id, describe(cast.Protocol, spoken...)); err != nil {
			return nil, fmt.Errorf("%w: %w", rules.ErrNotServed, err)
		}
		build := func(core *machine.Core) (machine.Logic, error) {
			link := newLink(cast, cast.Starter, agent, &cfg.Limits)
			link.Conversation = machine.Info(core.BeginCall()).Conversation
			link.attach(func() { g.Node.Driver.Wake(link.Conversation, id) })
			foreigner := g.transport.Connect(link)
			return &proxy{Core: core, link: link, foreigner: foreigner}, core.EndCall(nil)
		}
		services[agent] = &driver.Service{Config: &driver.Defaults, Build: build, FailureText: "lcc: contact with a foreign agent was lost"}
	}
	return services, nil
}

// Unread implements [local.Foreign].
func (g *Gateway) Unread(sender machine.Logic, kind machine.Kind) {
	if p, ok := sender.(*proxy); ok {
		p.unread = append(p.unread, kind)
	}
}

// A Joiner is given a new link and the messages that could open its conversation. It must offer one.
type Joiner func(*Link, []MessageSpec) (Foreigner, error)

// Accept begins a conversation that a foreign agent opens with a message of the given performative
// to an agent that is served here. With a token, only a protocol of that token or name is considered.
func (g *Gateway) Accept(served, foreign value.ID, token, act string, join Joiner) error {
	var found []opening
	for _, s := range g.Node.Services.Of(served) {
		if o, ok := openingOf(s, token, act); ok {
			found = append(found, o)
		}
	}
	switch len(found) {
	case 0:
		return fmt.Errorf("%w: %s with the protocol %q opens no conversation with %q", rules.ErrNotServed, act, token, string(served))
	case 1:
		return g.start(found[0], foreign, join)
	}
	return fmt.Errorf("%w: %s opens more than one protocol with %q: name the protocol", rules.ErrNotServed, act, string(served))
}

// An opening is a way for a foreign agent in some role to begin a conversation with a service.
type opening struct {
	service  *driver.Service
	role     machine.Role
	messages []MessageSpec
}

func openingOf(s *driver.Service, token, act string) (opening, bool) {
	p := s.Protocol
	messages := slices.DeleteFunc(describe(p, p.Roles[s.Role].Opens...), func(m MessageSpec) bool { return m.Act != act })
	if len(messages) == 0 || token != "" && token != p.Token && token != p.Name {
		return opening{}, false
	}
	role := slices.IndexFunc(p.Roles, func(r machine.RoleSpec) bool { return slices.Contains(r.Sends, messages[0].Kind) })
	return opening{s, machine.Role(role), messages}, role >= 0
}

func (g *Gateway) start(o opening, foreign value.ID, join Joiner) error {
	parts := make([]machine.Part, o.service.Role+1)
	parts[o.service.Role].One = o.service.ID
	cast, err := o.service.Protocol.Cast(o.role, foreign, parts)
	if err != nil {
		return err
	}
	link := newLink(cast, cast.Number(o.service.ID), cast.Starter, &g.Node.Config.Limits)
	foreigner, err := join(link, o.messages)
	if err != nil {
		return err
	}
	handle, err := g.Node.Driver.Start(driver.Request{
		Ctx: context.WithoutCancel(o.service.Ctx), Cast: cast, Config: g.Node.Config,
		Build: func(core *machine.Core) (machine.Logic, error) {
			return &proxy{Core: core, link: link, foreigner: foreigner}, nil
		},
	})
	if err == nil {
		link.attach(handle.Wake)
		handle.Wake() // for what was offered before the link was attached
	}
	return err
}
