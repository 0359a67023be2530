package lccnats

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
)

// A volatile is the network on core NATS, which has no acknowledgements. What paces a
// sender is the node's flow control between each pair of agents.
type volatile struct {
	*link
	subscriptions sync.Map // the set of *nats.Subscription
}

// newVolatile takes over l, and releases it on failure.
func newVolatile(ctx context.Context, l *link) (*volatile, error) {
	v := &volatile{link: l}
	if err := v.roundTrip(ctx); err != nil {
		l.release()
		return nil, err
	}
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

func (v *volatile) Listen(protocol string, agent lcc.ID, receive func(lcc.Delivery)) (func(), error) {
	inbound := route(v.names.live(), protocol, agent)
	sub, err := v.conn.Subscribe(inbound+"*", func(msg *nats.Msg) {
		from, err := sender(inbound, msg.Subject, msg.Header)
		d := &volatileDelivery{v, lcc.Packet{Protocol: protocol, From: from, To: agent, Data: msg.Data}}
		if err != nil {
			v.warn("read a message", err)
			d.Reject(err)
			return
		}
		receive(d)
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

func (v *volatile) Publish(ctx context.Context, packets []lcc.Packet) error {
	root := v.names.live()
	return v.persist(ctx, "publish", func() error {
		for ; len(packets) > 0; packets = packets[1:] {
			p := packets[0]
			subject, header := address(route(root, p.Protocol, p.To), p.From)
			if err := v.conn.PublishMsg(&nats.Msg{Subject: subject, Header: header, Data: p.Data}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (v *volatile) Close() error {
	for sub := range v.subscriptions.Range {
		v.unsubscribe(sub.(*nats.Subscription))
	}
	v.release()
	return nil
}

type volatileDelivery struct {
	network *volatile
	packet  lcc.Packet
}

func (d *volatileDelivery) Packet() lcc.Packet  { return d.packet }
func (d *volatileDelivery) Done()               {}
func (d *volatileDelivery) Retry(time.Duration) {}

func (d *volatileDelivery) Reject(reason error) {
	if err := d.network.conn.PublishMsg(d.network.rejection(d.packet, reason)); err != nil {
		d.network.warn("set a message aside", err)
	}
}
