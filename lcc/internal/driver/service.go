package driver

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Key names one agent in one role of one protocol.
type Key struct {
	Protocol *machine.Protocol
	Role     machine.Role
	ID       value.ID
}

// A Service plays a role in the conversations that others begin.
type Service struct {
	Key
	Ctx    context.Context
	Config *Config
	Build  machine.Factory
	// StarterOnly is set if Build gives no inputs, so that it serves only conversations that the agent has begun.
	StarterOnly bool
	// Proxy is set if its machines stand for a foreign agent. They are built at once, since that agent may speak first.
	Proxy bool

	serving atomic.Bool
	unwatch func() bool
}

// Serving reports whether the service is registered and takes part in new conversations.
// It asks the context too, as the end of that stops the service only a little later.
func (s *Service) Serving() bool { return s.serving.Load() && s.Ctx.Err() == nil }

// Serve registers a service, until its context ends or it is stopped.
func (n *Node) Serve(s *Service) error {
	if s.Ctx.Err() != nil {
		return rules.ContextError(s.Ctx)
	}
	if err := n.Services.add(s, func() { n.Stop(s) }); err != nil {
		return err
	}
	err := n.Driver.Serve(s)
	if err != nil {
		n.Stop(s)
	}
	return err
}

// Stop keeps a service out of new conversations.
func (n *Node) Stop(s *Service) {
	n.Services.mu.Lock()
	n.Services.remove(s)
	n.Services.mu.Unlock()
	n.Driver.Unserve(s)
}

// A Registry holds the services of a node. No other lock is taken while its own is held.
type Registry struct {
	mu       sync.Mutex
	services map[Key]*Service
	refusing bool
}

func (r *Registry) add(s *Service, stop func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch old := r.services[s.Key]; {
	case s.ID == "":
		return fmt.Errorf("%w: the id is empty: give the agent a name", rules.ErrCast)
	case r.refusing:
		return rules.ErrClosed
	case old != nil && old.Serving():
		return fmt.Errorf("the id is %w in this role: choose another, or stop that service first", rules.ErrDuplicate)
	case r.services == nil:
		r.services = make(map[Key]*Service)
	}
	r.services[s.Key] = s
	s.serving.Store(true)
	s.unwatch = context.AfterFunc(s.Ctx, stop)
	return nil
}

func (r *Registry) remove(s *Service) {
	s.serving.Store(false)
	s.unwatch()
	if r.services[s.Key] == s {
		delete(r.services, s.Key)
	}
}

// RefuseMore makes every later Serve and LookUp fail, as the node is closing.
func (r *Registry) RefuseMore() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusing = true
}

// RemoveAll stops all services, once the node has no conversation left.
func (r *Registry) RemoveAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.services {
		r.remove(s)
	}
}

// LookUp returns the service of each agent of a cast, and nil for the starter.
func (r *Registry) LookUp(cast *machine.Cast) ([]*Service, error) {
	services := make([]*Service, len(cast.IDs))
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusing {
		return nil, rules.ErrClosed
	}
	for agent, id := range cast.IDs {
		if agent == cast.Starter {
			continue
		}
		s := r.services[Key{cast.Protocol, cast.RoleOf[agent], id}]
		if s == nil || !s.Serving() || s.StarterOnly {
			return nil, fmt.Errorf("%w: serve %q as %s of %s on this node first, or correct the cast",
				rules.ErrNotServed, string(id), cast.Spec(agent).Name, cast.Protocol.Name)
		}
		services[agent] = s
	}
	return services, nil
}

// Find returns the service that has a key, or nil.
func (r *Registry) Find(key Key) *Service {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.services[key]; s != nil && s.Serving() {
		return s
	}
	return nil
}

// Serves reports whether an agent is served in any role of a protocol.
func (r *Registry) Serves(p *machine.Protocol, agent value.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for role := range machine.Role(len(p.Roles)) {
		if r.services[Key{p, role, agent}] != nil {
			return true
		}
	}
	return false
}

// Of returns the services of one agent, whatever the case of its name.
func (r *Registry) Of(agent value.ID) (services []*Service) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, s := range r.services {
		if strings.EqualFold(string(key.ID), string(agent)) && s.Serving() {
			services = append(services, s)
		}
	}
	return services
}
