// Package volatile is the network on core NATS, which stores nothing and has no acknowledgements.
// What paces a sender is the node's flow control between each pair of agents.
package volatile

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
)

// A Network implements [backend.Network].
type Network struct {
	link *link.Link
	root string // of the subjects
	// maxPacket is a copy, since the connection's is behind a lock that is held during writes.
	maxPacket atomic.Int64

	mu        sync.RWMutex
	listeners map[*listener]struct{}
	standbys  map[backend.Endpoint]struct{}
}

// Open takes over l, and releases it on failure.
func Open(ctx context.Context, l *link.Link) (*Network, error) {
	if err := l.RoundTrip(ctx); err != nil {
		l.Release()
		return nil, err
	}
	n := &Network{link: l, root: l.Names.Live(), listeners: map[*listener]struct{}{}, standbys: map[backend.Endpoint]struct{}{}}
	reconnected := n.readMaxPacket()
	l.Go(func() {
		for {
			select {
			case <-l.Life.Done():
				return
			case <-reconnected:
				reconnected = n.readMaxPacket()
			}
		}
	})
	return n, nil
}

// readMaxPacket returns a channel that is closed when the limit may have changed.
func (n *Network) readMaxPacket() <-chan struct{} {
	reconnected := n.link.NextReconnect()
	n.maxPacket.Store(int64(n.link.MaxPacket()))
	return reconnected
}

// MaxPacket implements [backend.Network].
func (n *Network) MaxPacket() int { return int(n.maxPacket.Load()) }

// Publish implements [backend.Network].
func (n *Network) Publish(ctx context.Context, packets []backend.Packet) error {
	f := frames.NewFramer()
	defer f.Release()
	for i := range packets {
		f.Add(&packets[i], false, min(frames.MaxSharedBytes, n.MaxPacket()))
	}
	if err := n.checkActive(f.Frames()); err != nil {
		return err
	}
	left := f.Frames()
	return n.link.Persist(ctx, "publish", func() error {
		for ; len(left) > 0; left = left[1:] {
			msg := left[0].Message(n.root, n.MaxPacket()+link.HeaderRoom)
			if err := n.link.Conn.PublishMsg(&msg); err != nil {
				return err
			}
		}
		return nil
	})
}

// deliver passes on the packets of a message for an endpoint.
func (n *Network) deliver(to backend.Endpoint, route string, msg *nats.Msg, receive func(backend.Delivery)) {
	from, err := names.Sender(route, msg.Subject, msg.Header)
	shared := &message{n, frames.Pair{Protocol: to.Protocol, From: from, To: to.Agent}, time.Now(), frames.ReadHeaders(msg.Header)}
	if err != nil {
		n.link.Warn("read a message", err)
		(&delivery{shared, msg.Data, 0}).Reject(err)
		return
	}
	envelopes := frames.Split(msg.Data)
	deliveries := make([]delivery, len(envelopes))
	for i, data := range envelopes {
		deliveries[i] = delivery{shared, data, i}
		receive(&deliveries[i])
	}
}

// Close implements [backend.Network].
func (n *Network) Close() error {
	n.mu.RLock()
	listeners := slices.Collect(maps.Keys(n.listeners))
	n.mu.RUnlock()
	for _, l := range listeners {
		l.stop()
	}
	n.link.Release()
	return nil
}

// A message is what the packets of one message have in common.
type message struct {
	network *Network
	pair    frames.Pair
	came    time.Time
	headers frames.Headers
}

type delivery struct {
	*message
	data  []byte
	place int // in the message
}

func (d *delivery) Packet() backend.Packet {
	p := d.pair.Packet(d.data)
	p.Stored = d.came
	p.Headers = d.headers.At(d.place)
	return p
}

func (d *delivery) Done()               {}
func (d *delivery) Retry(time.Duration) {}

func (d *delivery) Reject(reason error) {
	l := d.network.link
	msg := frames.Rejection(l.Names, d.Packet(), reason, d.network.MaxPacket())
	if err := l.Conn.PublishMsg(&msg); err != nil {
		l.Warn("set a message aside", err)
	}
}
