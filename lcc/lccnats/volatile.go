package lccnats

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// A volatile is the network on core NATS, which has no acknowledgements. What paces a
// sender is the node's flow control between each pair of agents.
type volatile struct {
	*link
	batcher       *batcher
	subscriptions sync.Map // the set of *nats.Subscription
}

// newVolatile takes over l, and releases it on failure.
func newVolatile(ctx context.Context, l *link) (*volatile, error) {
	v := &volatile{link: l}
	if err := v.roundTrip(ctx); err != nil {
		l.release()
		return nil, err
	}
	v.batcher = newBatcher(l.names.live(), min(maxSharedBytes, l.MaxPacket()), false, v.send)
	return v, nil
}

// roundTrip returns once the server has seen all that was sent before.
func (v *volatile) roundTrip(ctx context.Context) error {
	return v.setUp(ctx, "reach the server", func(ctx context.Context) error {
		err := v.conn.FlushWithContext(ctx)
		if errors.Is(err, nats.ErrConnectionClosed) && !v.conn.IsClosed() {
			return nats.ErrDisconnected
		}
		return err
	})
}

func (v *volatile) Listen(protocol string, agent lcc.ID, receive func(backend.Delivery)) (func(), error) {
	inbound := route(v.names.live(), protocol, agent)
	sub, err := v.conn.Subscribe(inbound+"*", func(msg *nats.Msg) {
		from, err := sender(inbound, msg.Subject, msg.Header)
		shared := &volatileMessage{v, pair{protocol, from, agent}}
		if err != nil {
			v.warn("read a message", err)
			(&volatileDelivery{shared, msg.Data}).Reject(err)
			return
		}
		envelopes := split(msg.Data)
		deliveries := make([]volatileDelivery, len(envelopes))
		for i, data := range envelopes {
			deliveries[i] = volatileDelivery{shared, data}
			receive(&deliveries[i])
		}
	})
	if err != nil {
		return nil, fmt.Errorf("lccnats: subscribe: %w", err)
	}
	v.subscriptions.Store(sub, struct{}{})
	stop := func() { v.unsubscribe(sub) }
	if err := errors.Join(sub.SetPendingLimits(-1, maxHeldBytes), v.roundTrip(v.life), v.refusal(sub.Subject)); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func (v *volatile) unsubscribe(sub *nats.Subscription) {
	if _, live := v.subscriptions.LoadAndDelete(sub); live && sub.IsValid() {
		if err := sub.Unsubscribe(); err != nil {
			v.warn("unsubscribe", err)
		}
	}
}

// Publish waits only for packets that are final or may well be refused, or when they pile up.
func (v *volatile) Publish(ctx context.Context, packets []backend.Packet) error {
	doubtful := !v.conn.IsConnected()
	receipts := make([]*receipt, 0, 16)
	for i := range packets {
		p := &packets[i]
		receipts = append(receipts, v.batcher.take(p, p.Final || doubtful || len(p.Data) > v.batcher.room))
	}
	return wait(ctx, receipts...)
}

func (v *volatile) send(round []*outgoing) {
	for _, c := range round {
		err := v.persist(v.life, "publish", func() error { return v.conn.PublishMsg(&c.msg) })
		if err != nil && c.receipt == nil {
			v.warn("publish", err)
		}
		c.finish(err)
	}
}

func (v *volatile) Close() error {
	if v.conn.IsConnected() {
		if err := v.batcher.flush(requestTimeout); err != nil {
			v.warn("flush", err)
		}
	}
	for sub := range v.subscriptions.Range {
		v.unsubscribe(sub.(*nats.Subscription))
	}
	v.release()
	return nil
}

// A volatileMessage is what the packets of one message have in common.
type volatileMessage struct {
	network *volatile
	pair
}

type volatileDelivery struct {
	*volatileMessage
	data []byte
}

func (d *volatileDelivery) Packet() backend.Packet { return d.packet(d.data) }
func (d *volatileDelivery) Done()                  {}
func (d *volatileDelivery) Retry(time.Duration)    {}

func (d *volatileDelivery) Reject(reason error) {
	if err := d.network.conn.PublishMsg(d.network.rejection(d.Packet(), reason)); err != nil {
		d.network.warn("set a message aside", err)
	}
}
