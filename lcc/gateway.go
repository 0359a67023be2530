package lcc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// A Gateway reaches agents that lccgen did not make, and that know nothing of casts, sequence
// numbers or end notices. In each conversation the node gives every such agent a stand-in,
// which passes messages both ways. Adapters implement it, and applications have no need to.
type Gateway interface {
	// Admit is asked, before a conversation starts, about each agent of the cast that may be foreign.
	Admit(foreign ID, messages []MessageSpec) error
	// Connect joins a stand-in to its agent.
	Connect(*Link) Foreigner
}

// A Foreigner is a foreign agent in one conversation. Its methods are called one at a time.
type Foreigner interface {
	// Send passes on a message. An error fails the stand-in, and so ends every wait for the agent.
	Send(ctx context.Context, m MessageSpec, fields []Field) error
	// Unread says that the local agent will never take a message that the link was offered.
	Unread(ctx context.Context, m MessageSpec)
	// Close says that the link has ended, and whether that is because the local agent failed or was cancelled.
	Close(ctx context.Context, abandoned bool)
}

// A MessageSpec describes a message of a protocol.
type MessageSpec struct {
	Kind Kind
	Name string // with its arity, as in offer/1
	Act  string // empty if it has no performative
}

// A Field is an argument of a message: its name in the spec, and a pointer to its value.
type Field struct {
	Name    string
	Pointer any
}

// NewGatewayNode returns a node like that of [NewNode], on which a cast may also name foreign
// agents. If any member is not served on the node, all but the starter are taken to be foreign.
func NewGatewayNode(g Gateway, opts ...Option) *Node {
	n := NewNode(opts...)
	n.gateway = g
	return n
}

// A Link is the tie between a local and a foreign agent in one conversation. It is safe for concurrent use.
type Link struct {
	Local, Foreign ID
	Conversation   string // empty if the foreign agent began it
	Token          string // of the protocol
	// Accepts lists the messages that the foreign agent's role can send.
	Accepts []MessageSpec

	offer func(Kind, func([]Field) error) error

	mu      sync.Mutex
	wake    func() // nil until the conversation is live
	offered []func() error
	unread  []Kind
	failure error
	closed  bool
}

// ErrLinkClosed is returned by [Link.Offer] when the local agent has ended.
var ErrLinkClosed = errors.New("the conversation is over")

// Offer gives the local agent a message of the foreign one, whose fields are set by fill.
func (l *Link) Offer(kind Kind, fill func([]Field) error) error { return l.offer(kind, fill) }

// Fail says that the foreign agent is gone.
func (l *Link) Fail(cause error) {
	l.update(func() error {
		l.failure = cause
		return nil
	})
}

// update changes the link and tells its stand-in.
func (l *Link) update(change func() error) error {
	l.mu.Lock()
	err, wake := ErrLinkClosed, l.wake
	if !l.closed {
		err = change()
	}
	l.mu.Unlock()
	if err == nil && wake != nil {
		wake()
	}
	return err
}

func (p *Protocol[M]) describe(kinds []Kind) []MessageSpec {
	specs := make([]MessageSpec, len(kinds))
	for i, kind := range kinds {
		specs[i] = MessageSpec{Kind: kind, Name: p.Messages[kind]}
		if m, ok := p.Unpack(kind, new(M)).(interface{ Act() string }); ok {
			specs[i].Act = m.Act()
		}
	}
	return specs
}

func (p *Protocol[M]) fields(kind Kind, body *M) (fields []Field) {
	p.Visit(kind, body, func(name string, pointer any) { fields = append(fields, Field{name, pointer}) })
	return fields
}

// foreignServices returns a service that makes stand-ins for each agent but the starter.
func foreignServices[M any](n *Node, p *Protocol[M], r *roster) ([]*Service, error) {
	services := make([]*Service, len(r.ids))
	starter := r.ids[r.starter]
	for agent, id := range r.ids {
		if agent == r.starter {
			continue
		}
		spoken := slices.Concat(p.Roles[r.roleOf[r.starter]].Sends, p.Roles[r.roleOf[agent]].Sends)
		if err := n.gateway.Admit(id, p.describe(spoken)); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNotServed, err)
		}
		services[agent] = &Service{node: n, config: &defaultConfig, factory: factory[M](func(_ context.Context, c *Core[M]) (machine, error) {
			m := newStandIn(p, c.role, starter, id, c.stage.limits.Mailbox)
			m.link.Conversation, m.Core = c.agent.scope.id(), c
			m.attach()
			m.foreigner = n.gateway.Connect(m.link)
			return m, nil
		})}
		services[agent].stopped.Store(true) // so that the next conversation looks its cast up again
	}
	return services, nil
}

// Accept begins a conversation that a foreign agent opens with a message of the given performative to
// an agent served here. With a token, only a protocol of that token or name is considered. The function
// join is given the link and the messages that could open, and must offer one. Gateways call this.
func (n *Node) Accept(local, foreign ID, token, act string, join func(*Link, []MessageSpec) (Foreigner, error)) error {
	n.mu.Lock()
	var services []*Service
	for key, s := range n.services {
		if key.id == local && s.serving() {
			services = append(services, s)
		}
	}
	n.mu.Unlock()
	var starts []func() error
	for _, s := range services {
		if start := s.opener(foreign, token, act, join); start != nil {
			starts = append(starts, start)
		}
	}
	switch len(starts) {
	case 0:
		return fmt.Errorf("%w: %s with the protocol %q opens no conversation with %q", ErrNotServed, act, token, string(local))
	case 1:
		return starts[0]()
	}
	return fmt.Errorf("%w: %s opens more than one protocol with %q: name the protocol", ErrNotServed, act, string(local))
}

// An opener returns the function that starts a conversation of a service for a foreign agent, or nil if the message opens none.
type opener func(foreign ID, token, act string, join func(*Link, []MessageSpec) (Foreigner, error)) func() error

func openerOf[M any](s *Service, p *Protocol[M]) opener {
	return func(foreign ID, token, act string, join func(*Link, []MessageSpec) (Foreigner, error)) func() error {
		opening := slices.DeleteFunc(p.describe(p.Roles[s.key.role].Opens), func(m MessageSpec) bool { return m.Act != act })
		if len(opening) == 0 || token != "" && token != p.Token && token != p.Name {
			return nil
		}
		role := Role(slices.IndexFunc(p.Roles, func(r RoleSpec) bool { return slices.Contains(r.Sends, opening[0].Kind) }))
		if role < 0 {
			return nil
		}
		return func() error {
			m := newStandIn(p, role, s.key.id, foreign, s.node.config.limits.Mailbox)
			var err error
			if m.foreigner, err = join(m.link, opening); err != nil {
				return err
			}
			cast := make([]Part, s.key.role+1)
			cast[s.key.role].One = s.key.id
			c, _, _, err := open(context.WithoutCancel(s.ctx), s.node, p, role, foreign, cast, func(c *Core[M]) Machine[struct{}] {
				m.Core = c
				return m
			}, nil, true)
			if err == nil {
				m.attach()
				go c.worker()
			}
			return err
		}
	}
}
