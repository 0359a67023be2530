package mail

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// A Listener passes the messages and timers of one agent of a protocol to the node.
type Listener struct {
	endpoint backend.Endpoint
	client   *streams.Client
	route    string
	receive  func(backend.Delivery)
	window   *window
	home     atomic.Pointer[streams.Home]
	order    atomic.Pointer[order]

	life    context.Context
	end     context.CancelFunc
	trouble chan struct{}

	mu               sync.Mutex
	messages, timers pull
}

func (l *Listener) onMessage(o *order, msg jetstream.Msg) {
	meta, err := msg.Metadata()
	if err != nil {
		l.client.Warn("read a message", err)
		return
	}
	defer o.received(meta)
	if frames.IsMarker(msg.Headers(), msg.Data()) {
		l.report(msg.Ack())
		return
	}
	from, err := names.Sender(l.route, msg.Subject(), msg.Headers())
	if err != nil {
		l.reject(msg, meta, "read a message", err)
		return
	}
	p := l.newBatch(msg, meta, from, frames.Split(msg.Data())...)
	p.order = o
	p.headers = frames.ReadHeaders(msg.Headers())
	p.first = meta.NumDelivered == 1 && frames.IsFirst(msg.Headers())
	digits, err := p.doneBefore()
	if err != nil {
		l.client.Warn("read how far a message has been dealt with", err)
		p.redeliver(tick)
		return
	}
	if !l.admit(p) {
		return
	}
	for i := range p.deliveries {
		if i < len(digits) && digits[i] == doneDigit {
			p.deliveries[i].Done()
		} else {
			l.receive(&p.deliveries[i])
		}
	}
}

func (l *Listener) onTimer(msg jetstream.Msg) {
	meta, err := msg.Metadata()
	if err != nil {
		l.client.Warn("read a timer", err)
		return
	}
	from, due, err := readTimer(msg.Headers())
	if err != nil {
		l.reject(msg, meta, "read a timer", err)
		return
	}
	p := l.newBatch(msg, meta, cmp.Or(from, l.endpoint.Agent), msg.Data())
	if !l.admit(p) {
		return
	}
	wait := time.Until(l.client.Clock.ToLocal(due))
	if wait > 2*TimerLead {
		// A clock has been set since the server's was last read.
		p.handBack(wait - TimerLead)
		return
	}
	time.AfterFunc(wait, func() {
		if !l.Receive(&p.deliveries[0]) {
			p.handBack(0)
		}
	})
}

// reject sets aside a message whose sender is not known.
func (l *Listener) reject(msg jetstream.Msg, meta *jetstream.MsgMetadata, doing string, reason error) {
	if p := l.newBatch(msg, meta, "", msg.Data()); l.admit(p) {
		l.client.Warn(doing, reason)
		p.deliveries[0].Reject(reason)
	}
}

// admit waits for room in the window. If the listener has stopped, it hands p back and returns false.
func (l *Listener) admit(p *batch) bool {
	admitted := l.window.admit(p)
	if !admitted {
		p.redeliver(0)
	}
	return admitted
}

// Receive passes the node a delivery that has come some other way. It returns false if the listener has stopped.
func (l *Listener) Receive(d backend.Delivery) bool {
	if l.window.isClosed() {
		return false
	}
	l.receive(d)
	return true
}

// Stop hands back what was fetched ahead. The deliveries that the node has are still kept alive.
func (l *Listener) Stop() {
	l.end()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.messages.stop()
	l.timers.stop()
	l.window.close()
}

func (l *Listener) isPulling() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.messages.isOpen() || l.timers.isOpen()
}
