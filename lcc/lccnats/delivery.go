package lccnats

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
)

// A delivery is a message from JetStream. Settling one does not wait for the server:
// if the word is lost, the message comes again and the node knows it for a repeat.
type delivery struct {
	listener *listener
	msg      jetstream.Msg
	packet   lcc.Packet
	// movable is set while a sound message takes up room in the shared stream.
	movable atomic.Bool
}

func (d *delivery) Packet() lcc.Packet { return d.packet }

func (d *delivery) Done() {
	if d.listener.window.remove(d) {
		d.report(d.msg.Ack())
	}
}

func (d *delivery) Retry(after time.Duration) {
	if d.listener.window.remove(d) {
		d.report(d.msg.NakWithDelay(after))
	}
}

// Reject removes the message only once its copy is stored.
func (d *delivery) Reject(reason error) {
	network := d.listener.network
	go func() {
		if err := network.store(network.life, network.rejection(d.packet, reason)); err != nil {
			network.warn("set a message aside", err)
			d.Retry(ackWait)
			return
		}
		d.Done()
	}()
}

func (d *delivery) report(err error) {
	if err != nil && !errors.Is(err, jetstream.ErrMsgAlreadyAckd) {
		d.listener.network.warn("acknowledge", err)
	}
}
