package lccnats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
)

const (
	// A held delivery is renewed every ticksPerRenewal ticks, well within ackWait.
	tick            = 500 * time.Millisecond
	ticksPerRenewal = 3

	pullBatch = 256
	// A pull that a server has lost is made again after two missed heartbeats.
	pullHeartbeat = time.Second
	pullExpiry    = 10 * time.Second
)

// A listener passes the messages and timers of one agent of a protocol to the node.
type listener struct {
	network  *durable
	protocol string
	agent    lcc.ID
	route    string
	home     home
	receive  func(lcc.Delivery)
	window   *window
	pulls    []jetstream.ConsumeContext
}

func (d *durable) Listen(protocol string, agent lcc.ID, receive func(lcc.Delivery)) (func(), error) {
	h, err := d.ensureHome(d.life, agent)
	if err != nil {
		return nil, err
	}
	messages, timers, err := d.ensureConsumers(d.life, protocol, agent)
	if err != nil {
		return nil, err
	}
	l := &listener{
		network: d, protocol: protocol, agent: agent, receive: receive,
		route: route(d.names.messages(), protocol, agent), home: h, window: newWindow(),
	}
	if err := l.pull(messages, l.onMessage); err != nil {
		return nil, err
	}
	if err := l.pull(timers, l.onTimer); err != nil {
		l.close()
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listeners[l] = struct{}{}
	return l.stop, nil
}

func (l *listener) pull(consumer jetstream.Consumer, handle jetstream.MessageHandler) error {
	doing := "consume " + consumer.CachedInfo().Name
	pull, err := consumer.Consume(handle,
		jetstream.PullMaxMessages(pullBatch), jetstream.PullExpiry(pullExpiry), jetstream.PullHeartbeat(pullHeartbeat),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { l.network.warn(doing, err) }))
	if err != nil {
		return fmt.Errorf("lccnats: %s: %w", doing, err)
	}
	l.pulls = append(l.pulls, pull)
	return nil
}

func (l *listener) onMessage(msg jetstream.Msg) {
	from, err := sender(l.route, msg.Subject(), msg.Headers())
	switch d := l.admit(msg, from); {
	case d == nil:
	case err != nil:
		l.network.warn("read a message", err)
		d.Reject(err)
	default:
		d.movable.Store(true)
		l.receive(d)
	}
}

func (l *listener) onTimer(msg jetstream.Msg) {
	from, due, err := readTimer(msg.Headers())
	switch d := l.admit(msg, cmp.Or(from, l.agent)); {
	case d == nil:
	case err != nil:
		l.network.warn("read a timer", err)
		d.Reject(err)
	case time.Until(due) > 2*timerLead:
		// The clocks of the server and this process disagree.
		d.Retry(time.Until(due) - timerLead)
	default:
		time.AfterFunc(time.Until(due), func() {
			if l.window.isClosed() {
				d.Retry(0)
			} else {
				l.receive(d)
			}
		})
	}
}

// admit waits for room in the window. If the listener has stopped, it hands msg back and returns nil.
func (l *listener) admit(msg jetstream.Msg, from lcc.ID) *delivery {
	d := &delivery{listener: l, msg: msg, packet: lcc.Packet{Protocol: l.protocol, From: from, To: l.agent, Data: msg.Data()}}
	if !l.window.admit(d) {
		d.report(msg.Nak())
		return nil
	}
	return d
}

// stop hands back what was fetched ahead. The deliveries that the node has are still kept alive.
func (l *listener) stop() {
	for _, pull := range l.pulls {
		pull.Drain()
	}
	l.window.close()
}

// close stops the listener, and hands back every delivery.
func (l *listener) close() {
	l.stop()
	// A pull that is still open would fetch them again.
	timeout := time.After(requestTimeout)
	for _, pull := range l.pulls {
		if !l.network.conn.IsConnected() {
			break
		}
		select {
		case <-pull.Closed():
		case <-timeout:
			return
		}
	}
	for _, d := range l.window.all() {
		d.Retry(0)
	}
}

func (d *durable) allListeners() []*listener {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.listeners, func(l *listener, _ struct{}) bool { return l.spent() })
	return slices.Collect(maps.Keys(d.listeners))
}

// spent reports whether the listener has stopped and holds nothing.
func (l *listener) spent() bool {
	for _, pull := range l.pulls {
		select {
		case <-pull.Closed():
		default:
			return false
		}
	}
	return l.window.isClosed() && len(l.window.all()) == 0
}

// keepAlive tells the server which deliveries this process is still working on.
func (d *durable) keepAlive() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-d.life.Done():
			return
		case <-ticker.C:
		}
		for _, l := range d.allListeners() {
			for _, held := range l.window.age(ticksPerRenewal) {
				if d.conn.IsConnected() {
					held.report(held.msg.InProgress())
				}
			}
		}
	}
}
