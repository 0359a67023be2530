package lccnats

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
)

// NATS charges by the message, so packets from one agent to another share a message if they
// come while the last one is still being sent. No packet waits for company.

const (
	// separator stands between the envelopes of one message. JSON cannot hold it.
	separator = 0x1e
	// A shared message has at most this many packets and bytes.
	maxShared      = 64
	maxSharedBytes = 64 << 10
)

// unload returns the envelopes of a message. Any beyond the limit stay with the last, which is then malformed.
func unload(data []byte) [][]byte {
	between := []byte{separator}
	return bytes.SplitN(data, between, min(bytes.Count(data, between)+1, maxShared))
}

// A pair is the way from one agent to another.
type pair struct {
	protocol string
	from, to lcc.ID
}

func (p pair) packet(data []byte) lcc.Packet {
	return lcc.Packet{Protocol: p.protocol, From: p.from, To: p.to, Data: data}
}

// A cargo is one message that is being filled.
type cargo struct {
	pair
	data    []byte
	packets int
}

var spareCargoes = sync.Pool{New: func() any { return new(cargo) }}

// A trip is the messages that are sent together.
type trip struct {
	cargoes []*cargo
	bytes   int
	done    chan struct{}
	err     error
}

// A courier sends packets in the background, one trip at a time in each lane.
type courier struct {
	root string // of the subjects
	room int    // the bytes in a shared message
	// apart gives each pair a lane of its own, so that one whose messages are refused holds up no other.
	apart bool
	send  func(...*nats.Msg) error

	mu      sync.Mutex
	lanes   map[pair]*lane // that have a goroutine
	filling map[pair]*cargo
}

type lane struct{ current, next *trip }

func newCourier(root string, room int, apart bool, send func(...*nats.Msg) error) *courier {
	return &courier{root: root, room: room, apart: apart, send: send, lanes: map[pair]*lane{}, filling: map[pair]*cargo{}}
}

// take copies a packet, and returns the trip that it is on and the bytes of that so far.
func (c *courier) take(p *lcc.Packet) (*trip, int) {
	way, key := pair{p.Protocol, p.From, p.To}, pair{}
	if c.apart {
		key = way
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	in := c.lanes[key]
	if in == nil {
		in = new(lane)
		c.lanes[key] = in
		go c.serve(key, in)
	}
	if in.next == nil {
		in.next = &trip{done: make(chan struct{})}
	}
	l := c.filling[way]
	if l != nil && l.packets < maxShared && len(l.data)+len(p.Data) < c.room {
		l.data = append(l.data, separator)
	} else {
		l = spareCargoes.Get().(*cargo)
		l.pair, l.data, l.packets = way, l.data[:0], 0
		c.filling[way], in.next.cargoes = l, append(in.next.cargoes, l)
	}
	l.data = append(l.data, p.Data...)
	l.packets++
	in.next.bytes += len(p.Data)
	return in.next, in.next.bytes
}

// serve makes the trips of a lane until there are none.
func (c *courier) serve(key pair, in *lane) {
	for t := c.depart(key, in); t != nil; t = c.depart(key, in) {
		msgs := make([]*nats.Msg, len(t.cargoes))
		for i, l := range t.cargoes {
			subject, header := address(route(c.root, l.protocol, l.to), l.from)
			msgs[i] = &nats.Msg{Subject: subject, Header: header, Data: l.data}
		}
		t.err = c.send(msgs...)
		for _, l := range t.cargoes {
			// After a failure the client may still hold the message.
			if t.err == nil && cap(l.data) <= 2*maxSharedBytes {
				spareCargoes.Put(l)
			}
		}
		t.cargoes = nil
		close(t.done)
	}
}

// depart returns the next trip of a lane, or gives the lane up.
func (c *courier) depart(key pair, in *lane) *trip {
	c.mu.Lock()
	defer c.mu.Unlock()
	if in.current, in.next = in.next, nil; in.current == nil {
		delete(c.lanes, key)
		return nil
	}
	for _, l := range in.current.cargoes {
		delete(c.filling, l.pair)
	}
	return in.current
}

// wait returns once the trips are over.
func wait(ctx context.Context, trips ...*trip) error {
	for _, t := range slices.Compact(trips) {
		select {
		case <-t.done:
			if t.err != nil {
				return t.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// flush waits, for a limited time, until all that has been taken is sent.
func (c *courier) flush(limit time.Duration) error {
	var trips []*trip
	c.mu.Lock()
	for _, in := range c.lanes {
		trips = append(trips, in.current, in.next)
	}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return wait(ctx, slices.DeleteFunc(trips, func(t *trip) bool { return t == nil })...)
}
