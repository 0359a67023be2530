package lccnats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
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
	receive  func(backend.Delivery)
	window   *window
	pulls    []jetstream.ConsumeContext
	// replacing counts the packets whose copies are being stored.
	replacing atomic.Int32
}

func (d *durable) Listen(protocol string, agent lcc.ID, receive func(backend.Delivery)) (func(), error) {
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
	if err != nil {
		l.reject(msg, "read a message", err)
		return
	}
	p := newBatch(l, msg, from, split(msg.Data())...)
	digits, err := p.settledBefore()
	if err != nil {
		l.network.warn("read how far a message has been dealt with", err)
		p.report(msg.NakWithDelay(tick))
		return
	}
	if !l.admit(p) {
		return
	}
	p.movable.Store(true)
	for i := range p.deliveries {
		if i < len(digits) && digits[i] == settledDigit {
			p.deliveries[i].Done()
		} else {
			l.receive(&p.deliveries[i])
		}
	}
}

func (l *listener) onTimer(msg jetstream.Msg) {
	from, due, err := readTimer(msg.Headers())
	if err != nil {
		l.reject(msg, "read a timer", err)
		return
	}
	switch p := newBatch(l, msg, cmp.Or(from, l.agent), msg.Data()); {
	case !l.admit(p):
	case time.Until(due) > 2*timerLead:
		// The clocks of the server and this process disagree.
		p.handBack(time.Until(due) - timerLead)
	default:
		time.AfterFunc(time.Until(due), func() {
			if l.window.isClosed() {
				p.handBack(0)
			} else {
				l.receive(&p.deliveries[0])
			}
		})
	}
}

// reject sets aside a message whose sender is not known.
func (l *listener) reject(msg jetstream.Msg, doing string, reason error) {
	if p := newBatch(l, msg, "", msg.Data()); l.admit(p) {
		l.network.warn(doing, reason)
		p.deliveries[0].Reject(reason)
	}
}

// admit waits for room in the window. If the listener has stopped, it hands p back and returns false.
func (l *listener) admit(p *batch) bool {
	admitted := l.window.admit(p)
	if !admitted {
		p.report(p.msg.Nak())
	}
	return admitted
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
	for l.replacing.Load() > 0 && l.network.conn.IsConnected() {
		select {
		case <-time.After(time.Millisecond):
		case <-timeout:
			return
		}
	}
	for _, p := range l.window.all() {
		p.handBack(0)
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
					held.noteProgress(noteLife)
				}
			}
		}
	}
}
