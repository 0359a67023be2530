// Package mail carries the packets and timers of durable nodes over JetStream. It publishes them,
// pulls them for the agents that listen, and keeps each delivery from other processes until it is settled.
package mail

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

const (
	// A held delivery is renewed every ticksPerRenewal ticks, well within [streams.AckWait].
	tick            = 500 * time.Millisecond
	ticksPerRenewal = 3
)

// A Network is one process's access to the mail of all agents.
type Network struct {
	client *streams.Client

	mu        sync.Mutex
	listeners map[*Listener]struct{}
}

// New returns a network that lasts as long as the client.
func New(client *streams.Client) *Network {
	n := &Network{client: client, listeners: map[*Listener]struct{}{}}
	client.Go(n.keepAlive)
	return n
}

// Listen makes the endpoint's stream and consumers if they are missing, and passes its packets to receive.
func (n *Network) Listen(e backend.Endpoint, receive func(backend.Delivery)) (*Listener, error) {
	l := &Listener{
		endpoint: e, client: n.client, receive: receive,
		route: names.Route(n.client.Names.Messages(), e.Protocol, e.Agent), window: newWindow(), trouble: make(chan struct{}, 1),
	}
	l.life, l.end = context.WithCancel(n.client.Life)
	if err := l.connect(); err != nil {
		l.Stop()
		return nil, err
	}
	go l.supervise()
	go l.watchOverdue()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[l] = struct{}{}
	return l, nil
}

// allListeners returns those that are listening or still hold something, and forgets the rest.
func (n *Network) allListeners() []*Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.listeners, func(l *Listener, _ struct{}) bool {
		return l.window.isClosed() && !l.isPulling() && len(l.window.all()) == 0
	})
	return slices.Collect(maps.Keys(n.listeners))
}

// keepAlive tells the server which deliveries this process is still working on.
func (n *Network) keepAlive() {
	for n.client.Sleep(n.client.Life, tick) == nil {
		for _, l := range n.allListeners() {
			for _, held := range l.window.age(ticksPerRenewal) {
				if n.client.Conn.IsConnected() {
					held.report(held.msg.InProgress())
					held.noteProgress(noteLife)
				}
			}
		}
	}
}

// Stop stops all listeners.
func (n *Network) Stop() {
	for _, l := range n.allListeners() {
		l.Stop()
	}
}

// HandBack follows Stop. It gives up the deliveries that are not settled, so that another process gets them at once.
func (n *Network) HandBack() {
	listeners := n.allListeners()
	// A pull that is still open would fetch the deliveries again.
	n.client.WaitBriefly(func() bool { return slices.ContainsFunc(listeners, (*Listener).isPulling) })
	for _, l := range listeners {
		for _, p := range l.window.all() {
			p.handBack(0)
		}
	}
}
