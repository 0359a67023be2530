package mail

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
	"github.com/lccgen/lccgen/lcc/value"
)

// A batch is a message from JetStream, which is acknowledged when all its packets are done. That
// does not wait for the server: if the word is lost, they come again and the node knows them for repeats.
type batch struct {
	pair     frames.Pair
	listener *Listener
	msg      jetstream.Msg
	size     int // of the message's data
	meta     *jetstream.MsgMetadata
	order    *order // nil for a timer
	stored   time.Time
	first    bool
	headers  frames.Headers

	deliveries []delivery
	unsettled  int         // the window's lock guards it
	noted      atomic.Bool // there may be a note of its progress

	mu      sync.Mutex
	retried bool
	delay   time.Duration // the shortest that a retry has asked for
}

func (l *Listener) newBatch(msg jetstream.Msg, meta *jetstream.MsgMetadata, from value.ID, envelopes ...[]byte) *batch {
	p := &batch{
		pair: frames.Pair{Protocol: l.endpoint.Protocol, From: from, To: l.endpoint.Agent}, listener: l, msg: msg, size: len(msg.Data()), meta: meta,
		stored:     l.client.Clock.ToLocal(meta.Timestamp),
		deliveries: make([]delivery, len(envelopes)), unsettled: len(envelopes),
	}
	for i, data := range envelopes {
		p.deliveries[i].batch = p
		p.deliveries[i].data = data
		p.deliveries[i].place = i
	}
	return p
}

// settle counts one packet less. After the last, it acknowledges the message or has it delivered again.
func (p *batch) settle() {
	if !p.listener.window.settle(p) {
		return
	}
	p.mu.Lock()
	retried, delay := p.retried, p.delay
	p.mu.Unlock()
	if retried {
		p.redeliver(delay)
		return
	}
	p.report(p.msg.Ack())
	if p.noted.Load() {
		p.noteProgress(spentNoteLife)
	}
}

// handBack has the message delivered again, without waiting for its unsettled packets.
func (p *batch) handBack(after time.Duration) {
	if p.listener.window.remove(p) {
		p.redeliver(after)
	}
}

func (p *batch) redeliver(after time.Duration) {
	p.passOn()
	note, needed := p.note(noteLife)
	if !needed {
		p.report(p.msg.NakWithDelay(after))
		return
	}
	c := p.listener.client
	c.InBackground(func() {
		// One attempt is enough, since all that a missing note costs is some repeats.
		p.report(c.Attempt(c.Life, []streams.Write{note}))
		p.report(p.msg.NakWithDelay(after))
	})
}

// passOn records that a packet of the message is unsettled, and no longer with this process's node.
func (p *batch) passOn() {
	if p.order != nil {
		p.order.passOn(p.meta.Sequence.Stream)
	}
}

// PassOn records that a delivery stays unsettled while another process deals with it.
func PassOn(d backend.Delivery) {
	if own, ok := d.(*delivery); ok {
		own.batch.passOn()
	}
}

func (p *batch) report(err error) { p.listener.report(err) }

func (l *Listener) report(err error) {
	if err != nil && !errors.Is(err, jetstream.ErrMsgAlreadyAckd) {
		l.client.Warn("acknowledge", err)
	}
}

// A delivery is one packet of a batch.
type delivery struct {
	batch   *batch
	data    []byte
	place   int // in the batch
	settled atomic.Bool
	done    atomic.Bool
}

func (d *delivery) Packet() backend.Packet {
	p := d.batch.pair.Packet(d.data)
	p.First = d.batch.first
	p.Stored = d.batch.stored
	p.Headers = d.batch.headers.At(d.place)
	return p
}

func (d *delivery) Done() {
	if !d.settled.Swap(true) {
		d.done.Store(true)
		d.batch.settle()
	}
}

func (d *delivery) Retry(after time.Duration) {
	if d.settled.Swap(true) {
		return
	}
	p := d.batch
	p.passOn()
	p.mu.Lock()
	if !p.retried || after < p.delay {
		p.delay = after
	}
	p.retried = true
	p.mu.Unlock()
	p.settle()
}

// Reject lets go of the packet once a copy of it is stored.
func (d *delivery) Reject(reason error) {
	c := d.batch.listener.client
	rejection := []streams.Write{{Msg: frames.Rejection(c.Names, d.Packet(), reason, c.Link.MaxPacket())}}
	c.InBackground(func() {
		if err := c.Store(c.Life, "set a message aside", rejection); err != nil {
			c.Warn("set a message aside", err)
			d.Retry(streams.AckWait)
			return
		}
		d.Done()
	})
}
