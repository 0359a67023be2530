package lccnats

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// NATS charges by the message, so packets from one agent to another share a message if they
// come while the last one is still being sent. Batching never delays a message.

const (
	// separator stands between the envelopes of one message. JSON cannot hold it.
	separator = 0x1e
	// A shared message has at most this many packets and bytes.
	maxShared      = 64
	maxSharedBytes = 64 << 10
)

// split returns the envelopes of a message. Any beyond the limit stay with the last, which is then malformed.
func split(data []byte) [][]byte {
	between := []byte{separator}
	return bytes.SplitN(data, between, min(bytes.Count(data, between)+1, maxShared))
}

// A pair is the way from one agent to another.
type pair struct {
	protocol string
	from, to lcc.ID
}

func (p pair) packet(data []byte) backend.Packet {
	return backend.Packet{Protocol: p.protocol, From: p.from, To: p.to, Data: data}
}

// An outgoing is a NATS message that is being filled or sent.
type outgoing struct {
	pair
	msg     nats.Msg
	packets int
	receipt *receipt // nil unless a sender waits
}

var spareOutgoing = sync.Pool{New: func() any { return new(outgoing) }}

// finish tells the senders what has come of an outgoing message, and ends its use.
func (c *outgoing) finish(err error) {
	if r := c.receipt; r != nil {
		r.err = err
		close(r.done)
	}
	// After a failure the client may still hold the message.
	if err == nil && cap(c.msg.Data) <= 2*maxSharedBytes {
		*c = outgoing{msg: nats.Msg{Data: c.msg.Data[:0]}}
		spareOutgoing.Put(c)
	}
}

// A receipt says whether an outgoing message was sent.
type receipt struct {
	done chan struct{}
	err  error
}

// wait returns once all the receipts that are not nil are in.
func wait(ctx context.Context, receipts ...*receipt) error {
	for _, r := range receipts {
		if r == nil {
			continue
		}
		select {
		case <-r.done:
			if r.err != nil {
				return r.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// A batcher sends packets in the background. Each lane sends in rounds: all that has come since the last goes out together.
type batcher struct {
	root string // of the subjects
	room int    // the bytes in a shared message
	// apart gives each pair a lane of its own, so that one whose messages time out holds up no other.
	apart bool
	// send must see to it that each message is finished.
	send func([]*outgoing)

	mu      sync.Mutex
	lanes   map[pair]*lane // that have a goroutine
	filling map[pair]*outgoing
}

type lane struct {
	waiting []*outgoing
	bytes   int
	gone    receipt
}

// maxUnsent is the bytes that may wait in a lane before every sender has to wait too.
const maxUnsent = 1 << 20

func newBatcher(root string, room int, apart bool, send func([]*outgoing)) *batcher {
	return &batcher{root: root, room: room, apart: apart, send: send, lanes: map[pair]*lane{}, filling: map[pair]*outgoing{}}
}

// take copies a packet. It returns a receipt if one is wanted, or if packets are piling up.
func (c *batcher) take(p *backend.Packet, wanted bool) *receipt {
	way, key := pair{p.Protocol, p.From, p.To}, pair{}
	if c.apart {
		key = way
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	in := c.lanes[key]
	if in == nil {
		in = &lane{gone: receipt{done: make(chan struct{})}}
		c.lanes[key] = in
		go c.serve(key, in)
	}
	l := c.filling[way]
	if l != nil && l.packets < maxShared && len(l.msg.Data)+len(p.Data) < c.room {
		l.msg.Data = append(l.msg.Data, separator)
	} else {
		l = spareOutgoing.Get().(*outgoing)
		l.pair, c.filling[way], in.waiting = way, l, append(in.waiting, l)
	}
	l.msg.Data = append(l.msg.Data, p.Data...)
	l.packets++
	if in.bytes += len(p.Data); !wanted && in.bytes <= maxUnsent {
		return nil
	}
	if l.receipt == nil {
		l.receipt = &receipt{done: make(chan struct{})}
	}
	return l.receipt
}

// serve sends the rounds of a lane until there are none.
func (c *batcher) serve(key pair, in *lane) {
	defer close(in.gone.done)
	for round := c.takeRound(key, in); round != nil; round = c.takeRound(key, in) {
		for _, l := range round {
			l.msg.Subject, l.msg.Header = address(route(c.root, l.protocol, l.to), l.from)
		}
		c.send(round)
	}
}

// takeRound returns what waits in a lane, or gives the lane up.
func (c *batcher) takeRound(key pair, in *lane) (round []*outgoing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if round, in.waiting, in.bytes = in.waiting, nil, 0; round == nil {
		delete(c.lanes, key)
	}
	for _, l := range round {
		delete(c.filling, l.pair)
	}
	return round
}

// flush waits, for a limited time, until the lanes are empty.
func (c *batcher) flush(limit time.Duration) error {
	var lanes []*receipt
	c.mu.Lock()
	for _, in := range c.lanes {
		lanes = append(lanes, &in.gone)
	}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return wait(ctx, lanes...)
}
