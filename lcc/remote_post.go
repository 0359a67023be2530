package lcc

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
)

// A post receives the packets of one agent in one protocol, and hands them to its seats.
type post[M any] struct {
	*remote
	protocol *Protocol[M]
	agent    ID

	lastRead, lastWritten atomic.Pointer[charter] // most conversations have the cast of the last
	contested             atomic.Int64            // until this instant, another process is thought to share the agent

	services []atomic.Pointer[Service] // by role; a stopped one still serves its live conversations

	spareDesks, spareRecords sync.Pool // of *desk[M] and *record[M]

	_        cacheLine
	mu       sync.Mutex
	state    postState
	unlisten func()
	waiting  []*arrival // that came while the post was opening
	seats    map[string]*seat[M]
	graves   graveyard
	sweeper  *time.Timer // nil unless a sweep is due
	_        cacheLine
}

type postState uint8

const (
	postOpening postState = iota
	postOpen
	postShut
)

// An arrival is a packet that has been parsed.
type arrival struct {
	letter
	from     ID
	data     []byte
	delivery Delivery // nil once settled
}

func (a *arrival) done() {
	if a.delivery != nil {
		a.delivery.Done()
		a.delivery = nil
	}
}

var spareArrivals = sync.Pool{New: func() any { return new(arrival) }}

// recycle ends the use of an arrival that has been taken in and settled.
func (a *arrival) recycle() {
	if !a.probe { // which another goroutine may be answering
		*a = arrival{}
		spareArrivals.Put(a)
	}
}

func (a *arrival) retry(after time.Duration) {
	if a.delivery != nil {
		a.delivery.Retry(after)
		a.delivery = nil
	}
}

func newPost[M any](r *remote, p *Protocol[M], agent ID) *post[M] {
	return &post[M]{
		remote: r, protocol: p, agent: agent,
		services: make([]atomic.Pointer[Service], len(p.Roles)), seats: make(map[string]*seat[M]),
	}
}

func (p *post[M]) listen() (err error) {
	p.unlisten, err = p.network.Listen(p.protocol.Name, p.agent, p.receive)
	return err
}

// open lets packets through, now that the post has what it was opened for.
func (p *post[M]) open() {
	p.mu.Lock()
	waiting := p.waiting
	p.state, p.waiting = postOpen, nil
	p.sweepLater()
	p.mu.Unlock()
	for _, a := range waiting {
		p.route(a)
	}
}

func (p *post[M]) receive(d Delivery) {
	packet := d.Packet()
	a := spareArrivals.Get().(*arrival)
	a.from, a.data, a.delivery = packet.From, packet.Data, d
	if limit := p.network.MaxPacket(); len(a.data) > limit {
		p.setAside(a, fmt.Errorf("it has %d bytes, and the limit is %d", len(a.data), limit))
	} else if err := a.parse(a.data); err != nil {
		p.setAside(a, err)
	} else if a.own() && (a.from != p.agent || a.seq != 0) {
		p.setAside(a, errors.New("a timer or a wake must come alone, and from the agent itself"))
	} else {
		p.route(a)
	}
}

func (p *post[M]) route(a *arrival) {
	var then func()
	p.mu.Lock()
	s := p.seats[a.conversation]
	switch {
	case p.state == postOpening:
		p.waiting = append(p.waiting, a)
	case p.state == postShut:
		then = func() { a.retry(0) }
	case s == nil && p.graves.holds(a.conversation, a.began, !p.durable()):
		if then = a.done; a.ask || a.probe {
			p.crew.add(jobFunc(func() { p.answerForClosed(a) }))
			then = nil
		}
	case s == nil:
		then = p.seatFor(a.conversation).enqueue(a)
	default:
		then = s.enqueue(a)
	}
	p.mu.Unlock()
	if then != nil {
		then()
	}
}

// seatFor needs the lock.
func (p *post[M]) seatFor(conversation string) *seat[M] {
	s := p.seats[conversation]
	if s == nil {
		s = &seat[M]{post: p, name: conversation}
		s.queue, s.pending, s.hand = s.slots[0:0:1], s.slots[1:1:2], s.slots[2:2:3]
		p.seats[conversation] = s
	}
	return s
}

// answerForClosed settles a packet for a machine that has ended, and keeps its sender from waiting.
func (p *post[M]) answerForClosed(a *arrival) {
	if (a.ask || a.probe) && p.reply(a, a.from, letter{closed: true}) != nil {
		a.retry(time.Second)
	}
	a.done()
}

// reply sends a letter that no machine accounts for.
func (p *post[M]) reply(a *arrival, to ID, l letter) error {
	return p.network.Publish(p.ctx, []Packet{p.packet(to, appendLetter(nil, a.conversation, a.began, nil, l.appendBody(nil)))})
}

func (p *post[M]) packet(to ID, data []byte) Packet {
	return Packet{Protocol: p.protocol.Name, From: p.agent, To: to, Data: data}
}

func (p *post[M]) packetKey(from, to ID, data []byte) string {
	b := make([]byte, 0, 512)
	for _, part := range [...]string{p.protocol.Name, string(from), string(to)} {
		b = append(append(b, part...), 0xff)
	}
	sum := sha256.Sum256(append(b, data...))
	return hex.EncodeToString(sum[:12])
}

// setAside refuses a packet for good.
func (p *post[M]) setAside(a *arrival, reason error) {
	reason = fmt.Errorf("%w: %w", ErrBadPacket, reason)
	p.complain("lcc: a packet was set aside", a.conversation, a.from, reason)
	if a.delivery != nil {
		a.delivery.Reject(reason)
		a.delivery = nil
	}
}

// complain reports input that the agent does not take.
func (p *post[M]) complain(what, conversation string, peer ID, reason error) {
	p.warn(what, conversation, reason, slog.String("peer", string(peer)))
	for _, o := range p.node.config.observers {
		o.Observe(Event{Kind: SetAside, Protocol: p.protocol.Name, Conversation: conversation, Agent: p.agent, Peer: peer, Err: reason})
	}
}

func (p *post[M]) warn(what, conversation string, reason error, attrs ...slog.Attr) {
	p.logger().LogAttrs(p.ctx, slog.LevelWarn, what, append(attrs, slog.String("protocol", p.protocol.Name),
		slog.String("conversation", conversation), slog.String("agent", string(p.agent)), slog.Any("error", reason))...)
}

func (p *post[M]) readCharter(text []byte) (*charter, error) {
	if c := p.lastRead.Load(); c != nil && bytes.Equal(c.text, text) {
		return c, nil
	}
	c, err := parseCharter(p.protocol.Name, p.protocol.Roles, text)
	if err != nil {
		return nil, err
	}
	if c.search(p.agent) < 0 {
		return nil, fmt.Errorf("%w: the receiver is not in it", ErrCast)
	}
	p.lastRead.Store(c)
	return c, nil
}

func (p *post[M]) service(role Role) *Service { return p.services[role].Load() }

func (p *post[M]) snapshotKey(conversation string) SnapshotKey {
	return SnapshotKey{p.protocol.Name, p.agent, conversation}
}

func (p *post[M]) wake(conversation string) bool {
	p.mu.Lock()
	s := p.seats[conversation]
	known := s != nil && s.view.agent != nil && !s.view.ended
	var began instant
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
		err = p.reply(&arrival{letter: letter{conversation: conversation, began: began}}, p.agent, letter{wake: uniqueName()})
	}
	if err != nil {
		p.warn("lcc: a wake failed", conversation, err)
	}
	return began != 0 && err == nil
}

// storedBeginning returns when a stored conversation began, unless its machine has ended.
func (p *post[M]) storedBeginning(conversation string) (instant, error) {
	data, revision, err := p.store.Load(p.ctx, p.snapshotKey(conversation))
	if err != nil || revision == 0 {
		return 0, err
	}
	stored, err := parseSnapshot(data)
	if err != nil || stored.End != nil {
		return 0, err
	}
	return stored.Began, nil
}

// sweepLater needs the lock.
func (p *post[M]) sweepLater() {
	if p.sweeper == nil && p.state == postOpen {
		p.sweeper = time.AfterFunc(p.patience(), p.sweep)
	}
}

// sweep forgets old graves, and closes a post that has had no use for a while.
func (p *post[M]) sweep() {
	p.mu.Lock()
	p.sweeper = nil
	p.graves.age()
	empty := p.graves.empty()
	if !empty {
		p.sweepLater()
	}
	unused := empty && !p.needed()
	p.mu.Unlock()
	if unused {
		p.closePosts(p.agent, p)
	}
}

// needed needs the lock.
func (p *post[M]) needed() bool {
	for role := range p.services {
		if s := p.services[role].Load(); s != nil && s.serving() {
			return true
		}
	}
	return len(p.seats) > 0
}

func (p *post[M]) shut(force bool) bool {
	p.mu.Lock()
	// Without its graves a volatile post could take a late packet for a new conversation.
	if !force && (p.needed() || !p.durable() && !p.graves.empty()) {
		p.mu.Unlock()
		return false
	}
	p.state = postShut
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	p.mu.Unlock()
	p.unlisten()
	return true
}

func (p *post[M]) halt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.seats {
		s.interrupt(errNodeClosed)
	}
}

func (p *post[M]) abandon() {
	p.mu.Lock()
	seats := slices.Collect(maps.Values(p.seats))
	p.mu.Unlock()
	for _, s := range seats {
		s.giveUp()
		p.mu.Lock()
		s.remove()
		p.mu.Unlock()
	}
}
