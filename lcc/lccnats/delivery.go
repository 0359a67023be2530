package lccnats

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// A batch is a message from JetStream, which is acknowledged when all its packets are settled. That
// does not wait for the server: if the word is lost, they come again and the node knows them for repeats.
type batch struct {
	pair
	listener   *listener
	msg        jetstream.Msg
	deliveries []delivery
	unsettled  int         // the window's lock guards it
	noted      atomic.Bool // there may be a note of its progress
	// movable is set while a sound message takes up room in the shared stream.
	movable atomic.Bool
}

func newBatch(l *listener, msg jetstream.Msg, from lcc.ID, envelopes ...[]byte) *batch {
	p := &batch{pair: pair{l.protocol, from, l.agent}, listener: l, msg: msg, deliveries: make([]delivery, len(envelopes))}
	for i, data := range envelopes {
		p.deliveries[i].batch, p.deliveries[i].data = p, data
	}
	p.unsettled = len(envelopes)
	return p
}

func (p *batch) acknowledge() {
	p.report(p.msg.Ack())
	if p.noted.Load() {
		p.noteProgress(spentNoteLife)
	}
}

// handBack has the whole message delivered again.
func (p *batch) handBack(after time.Duration) {
	if p.listener.window.remove(p) {
		p.report(p.msg.NakWithDelay(after))
	}
}

func (p *batch) report(err error) {
	if err != nil && !errors.Is(err, jetstream.ErrMsgAlreadyAckd) {
		p.listener.network.warn("acknowledge", err)
	}
}

// A delivery is one packet of a batch.
type delivery struct {
	batch   *batch
	data    []byte
	settled atomic.Bool
}

func (d *delivery) Packet() backend.Packet { return d.batch.packet(d.data) }

func (d *delivery) Done() {
	if p := d.batch; !d.settled.Swap(true) && p.listener.window.settle(p) {
		p.acknowledge()
	}
}

// Retry parts a packet from those that it came with, which must not come again on its account.
func (d *delivery) Retry(after time.Duration) {
	if len(d.batch.deliveries) == 1 {
		d.batch.handBack(after)
		return
	}
	d.replaceBy("put a message off", d.asTimer(time.Now().Add(after)))
}

func (d *delivery) Reject(reason error) {
	d.replaceBy("set a message aside", d.batch.listener.network.rejection(d.Packet(), reason))
}

// replaceBy lets go of a packet once a copy of it is stored.
func (d *delivery) replaceBy(doing string, replacement *nats.Msg) {
	l := d.batch.listener
	l.replacing.Add(1)
	go func() {
		defer l.replacing.Add(-1)
		if err := l.network.store(l.network.life, replacement); err != nil {
			l.network.warn(doing, err)
			d.batch.handBack(ackWait)
			return
		}
		d.Done()
	}()
}

// asTimer returns a copy of the packet for the agent's own stream.
func (d *delivery) asTimer(due time.Time) *nats.Msg {
	packet := d.Packet()
	packet.Due = due
	msg := d.batch.listener.home.timerMsg(packet)
	msg.Header.Set(fromHeader, escape(string(packet.From)))
	return msg
}
