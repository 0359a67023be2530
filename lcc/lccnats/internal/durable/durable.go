// Package durable joins the mail, the store and the groups into the backend of a durable node.
package durable

import (
	"context"
	"sync"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/mail"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/store"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Backend is the [backend.Network] and the [backend.Store] on JetStream.
type Backend struct {
	Client *streams.Client
	mail   *mail.Network
	store  *store.Store

	mu      sync.Mutex
	members map[backend.Endpoint][]*member // one for each version, oldest first
}

// Open makes the shared streams if they are missing. It takes over l, and releases it on failure.
func Open(ctx context.Context, l *link.Link, settings streams.Settings) (*Backend, error) {
	client, err := streams.Open(ctx, l, settings)
	if err != nil {
		return nil, err
	}
	if err := client.EnsureShared(ctx); err != nil {
		client.Close()
		return nil, err
	}
	b := &Backend{Client: client, mail: mail.New(client), store: store.New(client), members: map[backend.Endpoint][]*member{}}
	client.OnLoss = b.reportLoss
	client.Go(client.FollowClock)
	return b, nil
}

// MaxPacket implements [backend.Network].
func (b *Backend) MaxPacket() int   { return b.Client.MaxPacket() }
func (b *Backend) MaxSnapshot() int { return store.MaxSnapshot }

// Full implements [backend.Store].
func (b *Backend) Full() error { return b.Client.Full() }

// Publish implements [backend.Network].
func (b *Backend) Publish(ctx context.Context, packets []backend.Packet) error {
	return b.mail.Publish(ctx, packets)
}

// Open implements [backend.Store].
func (b *Backend) Open(protocol string, agent value.ID) backend.Machines {
	return b.store.Open(backend.Endpoint{Protocol: protocol, Agent: agent})
}

// Endpoints implements [backend.Store].
func (b *Backend) Endpoints(ctx context.Context, agent value.ID) ([]backend.Endpoint, error) {
	return b.store.Endpoints(ctx, agent)
}

// Listen implements [backend.Network].
func (b *Backend) Listen(protocol string, agent value.ID, receive func(backend.Delivery)) (func(), error) {
	e := backend.Endpoint{Protocol: protocol, Agent: agent}
	l, err := b.mail.Listen(e, receive)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if members := b.members[e]; len(members) > 0 {
		members[len(members)-1].listener.Store(l)
	}
	return l.Stop, nil
}

// Close lets the other processes know that this one has gone before it hands its deliveries back to them.
func (b *Backend) Close() error {
	b.mail.Stop()
	for _, m := range b.allMembers() {
		m.Leave()
	}
	b.mail.HandBack()
	b.Client.Close()
	return nil
}
