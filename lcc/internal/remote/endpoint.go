package remote

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// An endpoint receives the packets of one agent in one protocol, and hands them to its sessions.
type endpoint struct {
	*Node
	protocol *machine.Protocol
	agent    value.ID

	lastRead, lastWritten atomic.Pointer[wire.Opening] // most conversations have the cast of the last
	contested             atomic.Int64                 // until this instant, another process is thought to share the agent

	services []atomic.Pointer[driver.Service] // by role; a stopped one still serves its live conversations

	spareRecords sync.Pool // of *record

	mu       sync.Mutex
	state    endpointState
	unlisten func()
	waiting  []*arrival // that came while the endpoint was opening
	sessions map[string]*session
	closed   closedSet
	sweeper  *time.Timer // nil unless a sweep is due
}

type endpointState uint8

const (
	endpointOpening endpointState = iota
	endpointOpen
	endpointShut
)

// An arrival is a packet that has been parsed.
type arrival struct {
	wire.Envelope
	from     value.ID
	data     []byte
	delivery backend.Delivery // nil once settled
}

func (a *arrival) done() {
	if a.delivery != nil {
		a.delivery.Done()
		a.delivery = nil
	}
}

func (a *arrival) retry(after time.Duration) {
	if a.delivery != nil {
		a.delivery.Retry(after)
		a.delivery = nil
	}
}

func newEndpoint(r *Node, p *machine.Protocol, agent value.ID) *endpoint {
	return &endpoint{
		Node: r, protocol: p, agent: agent,
		services: make([]atomic.Pointer[driver.Service], len(p.Roles)), sessions: make(map[string]*session),
	}
}

func (p *endpoint) listen() (err error) {
	p.unlisten, err = p.network.Listen(p.protocol.Name, p.agent, p.receive)
	return err
}

// open lets packets through, now that the endpoint has what it was opened for.
func (p *endpoint) open() {
	p.mu.Lock()
	waiting := p.waiting
	p.state, p.waiting = endpointOpen, nil
	p.sweepLater()
	p.mu.Unlock()
	for _, a := range waiting {
		p.route(a)
	}
}

func (p *endpoint) receive(d backend.Delivery) {
	packet := d.Packet()
	a := spareArrivals.Get().(*arrival)
	a.from, a.data, a.delivery = packet.From, packet.Data, d
	if limit := p.network.MaxPacket(); len(a.data) > limit {
		p.setAside(a, fmt.Errorf("it has %d bytes, and the limit is %d", len(a.data), limit))
	} else if err := a.Parse(a.data); err != nil {
		p.setAside(a, err)
	} else if a.ToSelf() && (a.from != p.agent || a.Seq != 0) {
		p.setAside(a, errors.New("a timer or a wake must come alone, and from the agent itself"))
	} else {
		p.route(a)
	}
}

func (p *endpoint) route(a *arrival) {
	var then func()
	p.mu.Lock()
	s := p.sessions[a.Conversation]
	switch {
	case p.state == endpointOpening:
		p.waiting = append(p.waiting, a)
	case p.state == endpointShut:
		then = func() { a.retry(0) }
	case s == nil && p.closed.holds(a.Conversation, a.Began, !p.durable()):
		if then = a.done; a.Ask || a.Probe {
			p.workers.add(jobFunc(func() { p.answerForClosed(a) }))
			then = nil
		}
	case s == nil:
		then = p.sessionFor(a.Conversation).enqueue(a)
	default:
		then = s.enqueue(a)
	}
	p.mu.Unlock()
	if then != nil {
		then()
	}
}

// sessionFor needs the lock.
func (p *endpoint) sessionFor(conversation string) *session {
	s := p.sessions[conversation]
	if s == nil {
		s = &session{endpoint: p, name: conversation}
		p.sessions[conversation] = s
	}
	return s
}

// answerForClosed settles a packet for a machine that has ended, and keeps its sender from waiting.
func (p *endpoint) answerForClosed(a *arrival) {
	if (a.Ask || a.Probe) && p.reply(a, a.from, wire.Envelope{Closed: true}) != nil {
		a.retry(time.Second)
	}
	a.done()
}

// reply sends an envelope that no machine accounts for.
func (p *endpoint) reply(a *arrival, to value.ID, e wire.Envelope) error {
	return p.network.Publish(p.ctx, []backend.Packet{p.packet(to, wire.Enclose(nil, a.Conversation, a.Began, nil, e.AppendBody(nil)))})
}

func (p *endpoint) packet(to value.ID, data []byte) backend.Packet {
	return backend.Packet{Protocol: p.protocol.Name, From: p.agent, To: to, Data: data}
}

func (p *endpoint) packetKey(from, to value.ID, data []byte) string {
	b := make([]byte, 0, 512)
	for _, part := range [...]string{p.protocol.Name, string(from), string(to)} {
		b = append(append(b, part...), 0xff)
	}
	sum := sha256.Sum256(append(b, data...))
	return hex.EncodeToString(sum[:12])
}

// setAside refuses a packet for good.
func (p *endpoint) setAside(a *arrival, reason error) {
	reason = fmt.Errorf("%w: %w", rules.ErrBadPacket, reason)
	p.complain("lcc: a packet was set aside", a.Conversation, a.from, reason)
	if a.delivery != nil {
		a.delivery.Reject(reason)
		a.delivery = nil
	}
}

// complain reports input that the agent does not take.
func (p *endpoint) complain(what, conversation string, peer value.ID, reason error) {
	p.warn(what, conversation, reason, slog.String("peer", string(peer)))
	for _, o := range p.node.Config.Observers {
		o.Observe(machine.Event{Kind: machine.SetAside, Protocol: p.protocol.Name, Conversation: conversation, Agent: p.agent, Peer: peer, Err: reason})
	}
}

func (p *endpoint) warn(what, conversation string, reason error, attrs ...slog.Attr) {
	p.logger().LogAttrs(p.ctx, slog.LevelWarn, what, append(attrs, slog.String("protocol", p.protocol.Name),
		slog.String("conversation", conversation), slog.String("agent", string(p.agent)), slog.Any("error", reason))...)
}

func (p *endpoint) readOpening(text []byte) (*wire.Opening, error) {
	if c := p.lastRead.Load(); c != nil && bytes.Equal(c.Text, text) {
		return c, nil
	}
	c, err := wire.ParseOpening(p.protocol, text)
	if err != nil {
		return nil, err
	}
	if c.Number(p.agent) < 0 {
		return nil, fmt.Errorf("%w: the receiver is not in it", rules.ErrCast)
	}
	p.lastRead.Store(c)
	return c, nil
}

func (p *endpoint) service(role machine.Role) *driver.Service { return p.services[role].Load() }

func (p *endpoint) snapshotKey(conversation string) backend.SnapshotKey {
	return backend.SnapshotKey{Protocol: p.protocol.Name, Agent: p.agent, Conversation: conversation}
}

func (p *endpoint) wake(conversation string) bool {
	p.mu.Lock()
	s := p.sessions[conversation]
	known := s != nil && s.view.record != nil && !s.view.ended
	var began wire.Instant
	if known {
		began = s.view.began
	}
	if s != nil && !p.durable() {
		s.request(requestWake)
	}
	p.mu.Unlock()
	if !p.durable() {
		return known
	}
	var err error
	if !known {
		began, err = p.storedBeginning(conversation)
	}
	if began != 0 {
		err = p.reply(&arrival{Envelope: wire.Envelope{Conversation: conversation, Began: began}}, p.agent, wire.Envelope{Wake: driver.UniqueID()})
	}
	if err != nil {
		p.warn("lcc: a wake failed", conversation, err)
	}
	return began != 0 && err == nil
}

// storedBeginning returns when a stored conversation began, unless its machine has ended.
func (p *endpoint) storedBeginning(conversation string) (wire.Instant, error) {
	data, revision, err := p.store.Load(p.ctx, p.snapshotKey(conversation))
	if err != nil || revision == 0 {
		return 0, err
	}
	stored, err := wire.ParseSnapshot(data)
	if err != nil || stored.End != nil {
		return 0, err
	}
	return stored.Began, nil
}

// sweepLater needs the lock.
func (p *endpoint) sweepLater() {
	if p.sweeper == nil && p.state == endpointOpen {
		p.sweeper = time.AfterFunc(p.patience(), p.sweep)
	}
}

// sweep forgets conversations that closed long ago, and closes an endpoint that has had no use for a while.
func (p *endpoint) sweep() {
	p.mu.Lock()
	p.sweeper = nil
	p.closed.age()
	empty := p.closed.empty()
	if !empty {
		p.sweepLater()
	}
	unused := empty && !p.needed()
	p.mu.Unlock()
	if unused {
		p.closeEndpoints(p.agent, p)
	}
}

// needed needs the lock.
func (p *endpoint) needed() bool {
	for role := range p.services {
		if s := p.services[role].Load(); s != nil && s.Serving() {
			return true
		}
	}
	return len(p.sessions) > 0
}

func (p *endpoint) shut(force bool) bool {
	p.mu.Lock()
	// Without its closed set a volatile endpoint could take a late packet for a new conversation.
	if !force && (p.needed() || !p.durable() && !p.closed.empty()) {
		p.mu.Unlock()
		return false
	}
	p.state = endpointShut
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	p.mu.Unlock()
	p.unlisten()
	return true
}

func (p *endpoint) halt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sessions {
		s.interrupt(rules.ErrNodeClosed)
	}
}

func (p *endpoint) abandon() {
	p.mu.Lock()
	sessions := slices.Collect(maps.Values(p.sessions))
	p.mu.Unlock()
	for _, s := range sessions {
		s.giveUp()
		p.mu.Lock()
		s.remove()
		p.mu.Unlock()
	}
}
