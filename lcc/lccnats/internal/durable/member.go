package durable

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/group"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/mail"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/store"
	"github.com/lccgen/lccgen/lcc/value"
)

// A member is one process's access to the machines of an endpoint.
type member struct {
	*store.Member
	backend  *Backend
	endpoint backend.Endpoint
	group    *group.Group
	changed  func()
	listener atomic.Pointer[mail.Listener] // nil until the node listens
}

// Join implements [backend.Store].
func (b *Backend) Join(protocol string, agent value.ID, changed func()) (backend.Member, error) {
	m := &member{backend: b, endpoint: backend.Endpoint{Protocol: protocol, Agent: agent}, changed: changed}
	m.group = group.New(b.Client.Link, group.Durable, m.endpoint, changed, m.onForwarded)
	var err error
	m.Member, err = b.store.Join(m.endpoint, m.group)
	if err != nil {
		return nil, err
	}
	if err := b.Client.ReadClock(b.Client.Life); err != nil {
		return nil, err
	}
	if err := m.group.Join(false); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.members[m.endpoint] = append(b.members[m.endpoint], m)
	return m, nil
}

func (b *Backend) allMembers() []*member {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(b.members))...)
}

// reportLoss tells the members of an agent that its stream has been made anew.
func (b *Backend) reportLoss(agent value.ID) {
	for _, m := range b.allMembers() {
		if m.endpoint.Agent == agent {
			m.changed()
		}
	}
}

func (m *member) Offer(kinds []string)              { m.group.Offer(kinds) }
func (m *member) Find(kind string) backend.MemberID { return m.group.Find(kind) }

func (m *member) Drain(ctx context.Context) error {
	l := m.listener.Load()
	if l == nil {
		return errors.New("lccnats: drain: the agent is not listening")
	}
	return l.Drain(ctx)
}

func (m *member) Leave() {
	m.group.Leave()
	b := m.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	b.members[m.endpoint] = slices.DeleteFunc(b.members[m.endpoint], func(other *member) bool { return other == m })
	if len(b.members[m.endpoint]) == 0 {
		delete(b.members, m.endpoint)
	}
}
