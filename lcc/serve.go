package lcc

import (
	"context"
	"fmt"
	"sync/atomic"
)

// A Service is one agent, served in one role of one protocol.
type Service struct {
	node    *Node
	key     serviceKey
	config  *config
	factory any // a factory[M], for the M of the protocol
	opener  opener
	stopped atomic.Bool
	ctx     context.Context
	mortal  bool // ctx can end
	unwatch func() bool
}

type serviceKey struct {
	protocol any // a *Protocol[M]
	role     Role
	id       ID
}

type factory[M any] func(context.Context, *Core[M]) (machine, error)

// Serve makes the agent id available in a role, until ctx ends or the service
// is stopped. Each conversation gets a machine of its own from build, which is
// called with that machine's context. Generated Serve functions call this.
func Serve[M, R any](ctx context.Context, node *Node, p *Protocol[M], role Role, id ID,
	build func(context.Context, *Core[M]) (Machine[R], error), opts []Option) (*Service, error) {
	s := &Service{node: node, key: serviceKey{p, role, id}}
	s.opener = openerOf(s, p)
	s.factory = factory[M](func(ctx context.Context, c *Core[M]) (machine, error) { return build(ctx, c) })
	err := s.register(ctx, opts)
	if err == nil && node.remote != nil {
		if err = serveRemote(node.remote, p, s); err != nil {
			s.Stop()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("lcc: cannot serve %s %q: %w", p.Roles[role].Name, string(id), err)
	}
	return s, nil
}

func (s *Service) register(ctx context.Context, opts []Option) (err error) {
	n := s.node
	if err := n.usable(); err != nil {
		return err
	}
	if s.config, err = defaultConfig.with(opts, onServe); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	switch old := n.services[s.key]; {
	case s.key.id == "":
		return fmt.Errorf("%w: the id is empty: give the agent a name", ErrCast)
	case n.drained != nil:
		return ErrClosed
	case old != nil && old.serving():
		return fmt.Errorf("the id is %w in this role: choose another, or stop that service first", ErrDuplicate)
	}
	n.services[s.key] = s
	s.ctx, s.mortal, s.unwatch = ctx, ctx.Done() != nil, context.AfterFunc(ctx, s.Stop)
	return nil
}

// Stop keeps the agent out of new conversations, and frees its id. Those that
// have started go on.
func (s *Service) Stop() {
	s.node.mu.Lock()
	s.withdraw()
	s.node.mu.Unlock()
	if s.node.remote != nil {
		s.node.remote.serviceStopped(s.key.id)
	}
}

// withdraw is Stop with the node locked.
func (s *Service) withdraw() {
	s.stopped.Store(true)
	s.unwatch()
	if s.node.services[s.key] == s {
		delete(s.node.services, s.key)
	}
}

// serving asks the context too, as its end calls Stop only a little later.
func (s *Service) serving() bool { return !s.stopped.Load() && (!s.mortal || s.ctx.Err() == nil) }

// lookUp returns the service of each agent of a cast, and nil for the starter.
func (n *Node) lookUp(protocol any, r *roster) ([]*Service, error) {
	services := make([]*Service, len(r.ids))
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.drained != nil {
		return nil, ErrClosed
	}
	for agent, id := range r.ids {
		if agent == r.starter {
			continue
		}
		s := n.services[serviceKey{protocol, r.roleOf[agent], id}]
		if s == nil || !s.serving() {
			return nil, fmt.Errorf("%w: serve %q as %s of %s on this node first, or correct the cast",
				ErrNotServed, string(id), r.roleName(agent), r.protocol)
		}
		services[agent] = s
	}
	return services, nil
}

// stillServes reports whether the result of an earlier lookUp holds on n.
func (n *Node) stillServes(services []*Service) bool {
	for _, s := range services {
		if s != nil && (s.node != n || !s.serving()) {
			return false
		}
	}
	return true
}
