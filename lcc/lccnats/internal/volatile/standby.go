package volatile

import (
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/group"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/value"
)

// A volatile machine lives in one process, so all messages for its agent must go there. Of the
// processes that serve an endpoint, one is active and subscribes. The others stand by.

const (
	// activeOffer is what the active member offers.
	activeOffer = "active"
	// activeQueue gives each message to one process, even while two believe that they are active.
	activeQueue = "lcc"
)

// A listener is one process's part in serving an endpoint.
type listener struct {
	endpoint backend.Endpoint
	network  *Network
	group    *group.Group
	receive  func(backend.Delivery)

	mu     sync.Mutex
	sub    *nats.Subscription // nil unless it is active
	logged bool
}

// Listen implements [backend.Network].
func (n *Network) Listen(protocol string, agent value.ID, receive func(backend.Delivery)) (func(), error) {
	l := &listener{endpoint: backend.Endpoint{Protocol: protocol, Agent: agent}, network: n, receive: receive}
	changes := make(chan struct{}, 1)
	l.group = group.New(n.link, group.Volatile, l.endpoint, func() { link.Signal(changes) }, func(*nats.Msg) {})
	if err := l.group.Join(true); err != nil {
		return nil, err
	}
	n.mu.Lock()
	n.listeners[l] = struct{}{}
	n.mu.Unlock()
	if err := errors.Join(l.takeRole(), n.link.RoundTrip(n.link.Life), n.link.Refusal(l.route()+"*"), n.link.Refusal(l.route()+`*" using queue "`+activeQueue)); err != nil {
		l.stop()
		return nil, err
	}
	go l.follow(changes)
	return l.stop, nil
}

func (l *listener) route() string {
	return names.Route(l.network.root, l.endpoint.Protocol, l.endpoint.Agent)
}

func (l *listener) follow(changes <-chan struct{}) {
	for {
		select {
		case <-l.group.Left():
			return
		case <-changes:
		}
		if err := l.takeRole(); err != nil {
			l.network.link.Warn("take over from another process", err)
		}
	}
}

// shouldBeActive lets an active member stay so unless an older one is active too. If none is, the oldest takes over.
func (l *listener) shouldBeActive() bool {
	g := l.group
	rival := g.Find(activeOffer)
	if l.sub != nil {
		return rival == "" || g.ID() < rival
	}
	oldest := g.Oldest()
	return rival == "" && (oldest == "" || g.ID() < oldest)
}

func (l *listener) takeRole() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case link.IsClosed(l.group.Left()):
	case !l.shouldBeActive():
		l.standBy()
	case l.sub == nil:
		return l.activate()
	}
	return nil
}

func (l *listener) activate() error {
	n, route := l.network, l.route()
	sub, err := n.link.Conn.QueueSubscribe(route+"*", activeQueue, func(msg *nats.Msg) { n.deliver(l.endpoint, route, msg, l.receive) })
	if err != nil {
		return fmt.Errorf("lccnats: subscribe: %w", err)
	}
	l.sub = sub
	n.setStandby(l.endpoint, false)
	l.group.Offer([]string{activeOffer})
	return sub.SetPendingLimits(-1, link.MaxHeldBytes)
}

func (l *listener) standBy() {
	n := l.network
	n.setStandby(l.endpoint, true)
	if l.sub != nil {
		n.link.Unsubscribe(l.sub)
		l.sub = nil
		l.group.Offer(nil)
	}
	if !l.logged {
		l.logged = true
		n.link.Logger.Warn("lccnats: another process serves this agent, so this one stands by until that has gone", "protocol", l.endpoint.Protocol, "agent", l.endpoint.Agent)
	}
}

func (l *listener) stop() {
	n := l.network
	l.mu.Lock()
	defer l.mu.Unlock()
	if link.IsClosed(l.group.Left()) {
		return
	}
	if l.sub != nil {
		n.link.Unsubscribe(l.sub)
	}
	l.group.Leave()
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.listeners, l)
	delete(n.standbys, l.endpoint)
}

func (n *Network) setStandby(e backend.Endpoint, standby bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if standby {
		n.standbys[e] = struct{}{}
	} else {
		delete(n.standbys, e)
	}
}

// checkActive refuses frames from an agent that stands by, since the answers would go to another process.
func (n *Network) checkActive(all []frames.Frame) error {
	n.mu.RLock()
	defer n.mu.RUnlock()
	for i := range all {
		f := &all[i]
		if _, standby := n.standbys[backend.Endpoint{Protocol: f.Protocol, Agent: f.From}]; standby {
			return fmt.Errorf("lccnats: %w: another process serves the agent %q of %s on a volatile node, so this one stands by", lcc.ErrDuplicate, f.From, f.Protocol)
		}
	}
	return nil
}
