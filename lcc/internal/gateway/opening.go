package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Call is a foreign agent's first message to an agent that is served here.
type Call struct {
	From, To value.ID
	Act      string
	// Token, unless it is empty, is the token or the name of the protocol.
	Token string
	// Headers are added to those of the node, for the conversation.
	Headers map[string]string
}

// A Joiner is given a new link and the messages that could open its conversation. It must offer one.
type Joiner func(*Link, []MessageSpec) (Foreigner, error)

// Accept begins the conversation that a call opens. If there is none, its error is [rules.ErrNotServed].
func (g *Gateway) Accept(call Call, join Joiner) error {
	var found []opening
	for _, s := range g.Node.Services.Of(call.To) {
		if o, ok := openingOf(s, call); ok {
			found = append(found, o)
		}
	}
	switch len(found) {
	case 0:
		return fmt.Errorf("%w: %s with the protocol %q opens no conversation with %q", rules.ErrNotServed, call.Act, call.Token, string(call.To))
	case 1:
		return g.start(found[0], call, join)
	}
	return fmt.Errorf("%w: %s opens more than one protocol with %q: name the protocol", rules.ErrNotServed, call.Act, string(call.To))
}

// An opening is a way for a foreign agent in some role to begin a conversation with a service.
type opening struct {
	service  *driver.Service
	role     machine.Role
	messages []MessageSpec
}

func openingOf(s *driver.Service, call Call) (opening, bool) {
	p := s.Protocol
	if call.Token != "" && !strings.EqualFold(call.Token, p.Token) && !strings.EqualFold(call.Token, p.Name) {
		return opening{}, false
	}
	for _, role := range p.Roles[s.Role].Hears {
		messages := slices.DeleteFunc(between(p, role, s.Role), func(m MessageSpec) bool {
			return m.Act != call.Act || !slices.Contains(p.Roles[s.Role].Opens, m.Kind)
		})
		if len(messages) > 0 {
			return opening{s, role, messages}, true
		}
	}
	return opening{}, false
}

func (g *Gateway) start(o opening, call Call, join Joiner) error {
	parts := make([]machine.Part, o.service.Role+1)
	parts[o.service.Role].One = o.service.ID
	cast, err := o.service.Protocol.Cast(o.role, call.From, parts)
	if err != nil {
		return err
	}
	config := *g.Node.Config
	config.Headers = map[string]string{}
	maps.Copy(config.Headers, g.Node.Config.Headers)
	maps.Copy(config.Headers, call.Headers)
	link := newLink(cast, cast.Number(o.service.ID), cast.Starter, &config)
	foreigner, err := join(link, o.messages)
	if err != nil {
		return err
	}
	handle, err := g.Node.Driver.Start(driver.Request{
		Ctx: context.WithoutCancel(o.service.Ctx), Cast: cast, Config: &config,
		Build: func(core *machine.Core) (machine.Logic, error) {
			return &proxy{Core: core, routes: []*route{{link: link, foreigner: foreigner}}}, nil
		},
	})
	if err == nil {
		link.attach(handle.Wake)
		handle.Wake() // for what was offered before the link was attached
	}
	return err
}
