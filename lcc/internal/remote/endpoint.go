package remote

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/closed"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/loop"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// An endpoint receives the packets of one agent in one protocol, and hands them to its sessions.
type endpoint struct {
	node     *Node
	protocol *machine.Protocol
	version  wire.Headers // of every packet that it sends
	agent    value.ID
	mode     mode
	loop     *loop.Loop
	horizon  inbound.Horizon

	ctx    context.Context // ends when the endpoint stops listening
	cancel context.CancelFunc
	opened chan struct{} // closed when it listens, or has failed to

	lastRead, lastWritten atomic.Pointer[wire.Opening]     // most conversations have the cast of the last
	services              []atomic.Pointer[driver.Service] // by role; a stopped one still serves its live conversations

	mu       sync.Mutex
	state    endpointState
	openErr  error
	unlisten func()
	sessions map[string]*session
	spares   []*session // until the next sweep; a [sync.Pool] would lose them at each collection
	closed   closed.Set
	sweeper  *time.Timer // nil unless a sweep is due
}

type endpointState uint8

const (
	endpointOpening endpointState = iota
	endpointOpen
	endpointShut
)

func newEndpoint(n *Node, p *machine.Protocol, agent value.ID) *endpoint {
	e := &endpoint{
		node: n, protocol: p, version: wire.VersionOf(p).Headers(), agent: agent, opened: make(chan struct{}),
		services: make([]atomic.Pointer[driver.Service], len(p.Roles)), sessions: make(map[string]*session),
	}
	e.ctx, e.cancel = context.WithCancel(n.ctx)
	e.loop = loop.New(&n.jobs, n.store != nil) // each durable turn waits for the store
	if n.store == nil {
		e.mode = &volatile{endpoint: e}
	} else {
		e.mode = newDurable(e)
	}
	return e
}

// open begins to listen. Until then packets and callers wait with their sessions.
func (e *endpoint) open() {
	defer close(e.opened)
	e.awaitEarlierVersions()
	var unlisten func()
	err := e.mode.open()
	if err == nil {
		unlisten, err = e.mode.listen()
		if err != nil {
			e.mode.close()
		}
	}
	if err != nil {
		e.node.removeEndpoints(e.agent, func(other *endpoint) bool { return other == e })
		e.mu.Lock()
		e.openErr = fmt.Errorf("cannot listen: %w", err)
		e.mu.Unlock()
		e.stopListening()
		e.abandon()
		return
	}
	e.mu.Lock()
	wanted := e.state == endpointOpening
	if wanted {
		e.state = endpointOpen
		e.unlisten = sync.OnceFunc(unlisten)
		e.sweepLater()
		for _, s := range e.sessions {
			s.request(0)
		}
	}
	e.mu.Unlock()
	if !wanted {
		unlisten()
		e.mode.close()
		return
	}
	e.mode.servicesChanged()
}

func (e *endpoint) isOpen() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.state == endpointOpen
}

// openError says why the endpoint does not listen, if it has given up.
func (e *endpoint) openError() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.openErr == nil && e.state == endpointShut {
		return rules.ErrNodeClosed
	}
	return e.openErr
}

// parse sets a packet aside if it is malformed.
func (e *endpoint) parse(d backend.Delivery) (_ *inbound.Packet, ok bool) {
	a, err := inbound.Receive(d, e.agent, e.node.network.MaxPacket(), e.node.config.Clock)
	if err != nil {
		e.setAside(a, err)
	}
	return a, err == nil
}

func (e *endpoint) route(a *inbound.Packet) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.sessions[string(a.Conversation)]
	switch {
	case e.state == endpointShut:
		a.Retry(0)
	case s != nil:
		s.enqueue(a)
	case !e.closed.Holds(a.Conversation, a.Began, e.node.store == nil):
		e.sessionFor(string(a.Conversation)).enqueue(a)
	case a.Ask || a.Probe:
		e.loop.Add(loop.Func(func() {
			if e.answerForClosed(a) != nil {
				a.Retry(time.Second)
			}
			a.Done()
		}))
	default:
		a.Done()
	}
}

// sessionFor needs the lock.
func (e *endpoint) sessionFor(conversation string) *session {
	s := e.sessions[conversation]
	if s == nil {
		s = newSession(e, conversation)
		e.sessions[conversation] = s
	}
	return s
}

// eachSession calls f with the lock held.
func (e *endpoint) eachSession(f func(*session)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.sessions {
		f(s)
	}
}

// answerForClosed keeps the sender of a packet from waiting for a machine that has ended.
func (e *endpoint) answerForClosed(a *inbound.Packet) error {
	if !a.Ask && !a.Probe {
		return nil
	}
	return e.send(string(a.Conversation), a.Began, a.From, wire.Envelope{Closed: true})
}

// send publishes an envelope that no machine accounts for.
func (e *endpoint) send(conversation string, began wire.Instant, to value.ID, body wire.Envelope) error {
	return e.mode.publish(e.packet(to, body.Whole(conversation, began)))
}

func (e *endpoint) packet(to value.ID, data []byte) backend.Packet {
	return backend.Packet{Protocol: e.protocol.Name, From: e.agent, To: to, Headers: e.version, Data: data}
}

// setAside refuses a packet for good. One from a journal has been reported before.
func (e *endpoint) setAside(a *inbound.Packet, reason error) {
	if reason != errTooLate {
		reason = fmt.Errorf("%w: %w", rules.ErrBadPacket, reason)
	}
	if a.Delivered() {
		e.complain("lcc: a packet was set aside", string(a.Conversation), a.From, reason)
	}
	a.Reject(reason)
}

// complain reports input that the agent does not take.
func (e *endpoint) complain(what, conversation string, peer value.ID, reason error) {
	if peer == "" || peer == e.agent {
		e.warn(what, conversation, reason)
	} else {
		e.warn(what, conversation, reason, slog.String("peer", string(peer)))
	}
	for _, o := range e.node.config.Observers {
		o.Observe(machine.Event{Kind: machine.SetAside, Protocol: e.protocol.Name, Conversation: conversation, Agent: e.agent, Peer: peer, Err: reason})
	}
}

func (e *endpoint) warn(what, conversation string, reason error, attrs ...slog.Attr) {
	e.node.logger().LogAttrs(e.node.ctx, slog.LevelWarn, what, append(attrs, slog.String("protocol", e.protocol.Name),
		slog.String("conversation", conversation), slog.String("agent", string(e.agent)), slog.Any("error", reason))...)
}

func (e *endpoint) readOpening(text []byte) (*wire.Opening, error) {
	if last := e.lastRead.Load(); last != nil && bytes.Equal(last.Text, text) {
		return last, nil
	}
	o, err := wire.ParseOpening(e.protocol, text)
	if err != nil {
		return nil, err
	}
	if o.Number(e.agent) < 0 {
		return nil, fmt.Errorf("%w: the receiver is not in it", rules.ErrCast)
	}
	e.lastRead.Store(o)
	return o, nil
}

func (e *endpoint) service(role machine.Role) *driver.Service { return e.services[role].Load() }

// serves reports whether machines are taken on in a role.
func (e *endpoint) serves(role machine.Role) bool {
	s := e.service(role)
	return s != nil && s.Serving()
}

// joins reports whether that includes new ones, in conversations that others have begun.
func (e *endpoint) joins(role machine.Role) bool {
	return e.serves(role) && !e.service(role).StarterOnly
}

// sweepLater needs the lock.
func (e *endpoint) sweepLater() {
	if e.sweeper == nil && e.state == endpointOpen {
		e.sweeper = time.AfterFunc(e.node.config.Patience, e.sweep)
	}
}

// sweep frees spare memory, forgets conversations that closed long ago, and closes an endpoint that has had no use for a while.
func (e *endpoint) sweep() {
	e.mu.Lock()
	e.sweeper = nil
	e.dropSpares()
	e.closed.Age()
	empty := e.closed.Empty()
	if !empty {
		e.sweepLater()
	}
	e.mu.Unlock()
	if empty {
		e.node.removeEndpoints(e.agent, func(other *endpoint) bool { return other == e && e.closeIfUnused() })
	}
}

// dropSpares needs the lock.
func (e *endpoint) dropSpares() {
	for _, s := range e.spares {
		s.timer.Stop()
	}
	e.spares = nil
}

// closeIfUnused reports whether it has closed the endpoint. The node must keep new users away meanwhile.
func (e *endpoint) closeIfUnused() bool {
	for role := range e.services {
		if e.serves(machine.Role(role)) {
			return false
		}
	}
	e.mu.Lock()
	// Without its closed set a volatile endpoint could take a late packet for a new conversation.
	unused := e.state != endpointShut && len(e.sessions) == 0 && (e.node.store != nil || e.closed.Empty())
	if unused {
		e.state = endpointShut
	}
	e.mu.Unlock()
	if unused {
		e.stopListening()
		e.abandon()
	}
	return unused
}

// stopListening also lets no further turn begin.
func (e *endpoint) stopListening() {
	e.mu.Lock()
	e.state = endpointShut
	if e.sweeper != nil {
		e.sweeper.Stop()
	}
	e.dropSpares()
	e.mu.Unlock()
	e.cancel()
	e.loop.Stop()
	e.refuseMail()
}

// refuseMail has the network deliver no more packets.
func (e *endpoint) refuseMail() {
	e.mu.Lock()
	unlisten := e.unlisten
	e.mu.Unlock()
	if unlisten != nil {
		unlisten()
	}
}

// abandon leaves the sessions, none of which is in a turn, to the next process.
func (e *endpoint) abandon() {
	var sessions []*session
	e.eachSession(func(s *session) { sessions = append(sessions, s) })
	for _, s := range sessions {
		e.mu.Lock()
		s.collect()
		s.remove()
		s.timer.Stop()
		e.mu.Unlock()
		s.giveUp(e.openError())
	}
	if e.unlisten != nil {
		e.mode.close()
	}
}
