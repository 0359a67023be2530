package lcc_test

import (
	"context"
	"slices"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// A queue holds the packets of one agent that have not been settled for good.
type queue struct {
	r       *fakeNetwork
	count   int // of all that it has ever held
	pending map[*queued]bool
	unheard []*queued     // that came while nobody listened
	moved   chan struct{} // is closed at the next change, if a Drain waits for one
}

// A queued is one copy of a packet.
type queued struct {
	queue  *queue
	number int
	packet lcc.Packet
	stored time.Time
	first  bool // until it is delivered
	holder *delivery
}

func (r *fakeNetwork) queue(at address) *queue {
	if r.queues[at] == nil {
		r.queues[at] = &queue{r: r, pending: make(map[*queued]bool)}
	}
	return r.queues[at]
}

func (q *queue) wakeDrains() {
	if q.moved != nil {
		close(q.moved)
		q.moved = nil
	}
}

// release offers again the packets that nobody was there to take.
func (q *queue) release() {
	for _, item := range q.unheard {
		item.deliverAfter(0, nil)
	}
	q.unheard = nil
}

// drained reports whether the first count packets, timers apart, are settled or have been given to m.
func (q *queue) drained(count int, m *member) bool {
	for item := range q.pending {
		given := item.holder != nil && item.holder.listener.member == m && item.holder.arrived
		if item.number <= count && item.packet.Due.IsZero() && !given {
			return false
		}
	}
	return true
}

func (r *fakeNetwork) enqueue(packet lcc.Packet, first bool) *queued {
	q := r.queue(address{packet.Protocol, packet.To})
	q.count++
	item := &queued{queue: q, number: q.count, packet: packet, stored: time.Now(), first: first}
	// A timer enters the queue when it falls due, as a scheduled message does on NATS.
	if packet.Due.After(item.stored) {
		item.stored = packet.Due
	}
	if r.durable {
		q.pending[item] = true
	}
	return item
}

// carry stores a packet now, and delivers it after a delay. The caller holds the lock.
func (r *fakeNetwork) carry(packet lcc.Packet, delay time.Duration) {
	r.enqueue(packet, false).deliverAfter(delay, nil)
}

// deliver stores a packet and delivers it at once.
func (r *fakeNetwork) deliver(packet lcc.Packet) {
	var item *queued
	r.locked(func() { item = r.enqueue(packet, false) })
	item.deliver(nil)
}

// inject delivers text as a packet.
func (r *fakeNetwork) inject(protocol string, from, to lcc.ID, text string) {
	r.deliver(lcc.Packet{Protocol: protocol, From: from, To: to, Data: []byte(text)})
	synctest.Wait()
}

func (item *queued) deliverAfter(delay time.Duration, to *member) {
	time.AfterFunc(delay, func() { item.deliver(to) })
}

// deliver gives the packet to a member, or to any process that listens if that one is nil or has gone.
func (item *queued) deliver(to *member) {
	var arrive func()
	item.queue.r.locked(func() { arrive = item.assign(to) })
	if arrive != nil {
		arrive()
	}
}

// assign chooses a process for the packet. It returns what hands the packet over, if that can be done now.
func (item *queued) assign(to *member) (arrive func()) {
	q, r := item.queue, item.queue.r
	if r.over || r.durable && !q.pending[item] {
		return nil
	}
	if to != nil && to.live() && to.process.listenerFor(to.at, to) == nil {
		// It is dead or closing. Any other member would at once forward the packet again.
		item.deliverAfter(time.Second, nil)
		return nil
	}
	at := address{item.packet.Protocol, item.packet.To}
	var able []*process
	for _, p := range r.processes {
		if p.listenerFor(at, nil) != nil && !p.lapsed {
			able = append(able, p)
		}
	}
	if to != nil && slices.Contains(able, to.process) {
		able = []*process{to.process}
	} else {
		to = nil
	}
	if able == nil {
		if r.durable {
			q.unheard = append(q.unheard, item)
		}
		return nil
	}
	p := able[r.random.IntN(len(able))]
	d := &delivery{process: p, listener: p.listenerFor(at, to), item: item, first: item.first}
	item.first = false
	item.holder = d
	p.held[d] = true
	r.unsettled++
	if r.onDeliver != nil {
		r.onDeliver(item.packet)
	}
	if p.outage != nil {
		p.outage.backlog = append(p.outage.backlog, d.arrive)
		d.takeBackUnlessOver(p.outage)
		return nil
	}
	return d.arrive
}

type delivery struct {
	process        *process
	listener       *listener
	item           *queued
	first, arrived bool
	settled        bool // by the node, although the backend may not have heard yet
}

func (d *delivery) arrive() {
	p := d.process
	var receive func(lcc.Delivery)
	p.r.locked(func() {
		if p.survives() {
			if slices.Contains(p.listeners, d.listener) {
				receive = d.listener.receive
			}
			d.tracef("is given")
		}
	})
	if receive == nil {
		d.Retry(0)
		return
	}
	receive(d)
	p.r.locked(func() {
		d.arrived = true
		d.item.queue.wakeDrains()
	})
}

func (d *delivery) tracef(what string) {
	if d.process.r.trace != nil {
		d.process.tracef("%s %s#%d", what, string(d.item.packet.To), d.item.number)
	}
}

// takeBack delivers the packet again, if the backend still counts it as held by this delivery.
func (d *delivery) takeBack() { d.passOn(0, nil) }

func (d *delivery) takeBackUnlessOver(o *outage) {
	d.process.r.after(redeliveryTime, func() {
		if d.process.outage == o {
			d.takeBack()
		}
	})
}

func (d *delivery) passOn(delay time.Duration, to *member) {
	if d.item.holder == d && d.process.r.durable {
		d.item.holder = nil
		d.item.deliverAfter(delay, to)
	}
}

func (d *delivery) Packet() lcc.Packet {
	stored := d.item.packet
	packet := lcc.Packet{Protocol: stored.Protocol, From: stored.From, To: stored.To, Headers: stored.Headers, Data: stored.Data}
	if d.process.r.durable {
		packet.First = d.first
		packet.Stored = d.item.stored.Add(d.process.skew)
	}
	return packet
}

// settle has the backend run then, as soon as the process can reach it.
func (d *delivery) settle(what string, then func()) {
	p := d.process
	apply := func() {
		if !p.survives() {
			return
		}
		d.tracef(what)
		delete(p.held, d)
		p.r.unsettled--
		then()
		d.item.queue.wakeDrains()
		p.survives()
	}
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	switch {
	case p.dead:
	case d.settled:
		p.r.t.Errorf("settled twice: %s", d.item.packet.Data)
	case p.outage != nil:
		p.outage.backlog = append(p.outage.backlog, func() { p.r.locked(apply) })
	default:
		apply()
	}
	d.settled = true
}

func (d *delivery) remove() { delete(d.item.queue.pending, d.item) }

func (d *delivery) Done() { d.settle("is done with", d.remove) }

func (d *delivery) Retry(after time.Duration) {
	d.settle("retries", func() { d.passOn(max(after, time.Millisecond), nil) })
}

func (d *delivery) Reject(reason error) {
	d.settle("rejects", func() {
		d.remove()
		d.process.r.rejected = append(d.process.r.rejected, reason)
	})
}

func (m *member) Forward(forwarded backend.Delivery, to backend.MemberID) {
	r := m.process.r
	d := forwarded.(*delivery)
	d.settle("forwards to "+string(to), func() {
		i := slices.IndexFunc(r.members[m.at], func(other *member) bool { return other.id == to })
		if i < 0 || to == m.id || d.process != m.process || d.item.queue != r.queue(m.at) {
			r.t.Errorf("%s forwards to %q: %s", m.id, to, d.item.packet.Data)
			return
		}
		// Time must pass, or else members that send a packet back and forth would stop the clock.
		d.passOn(time.Microsecond, r.members[m.at][i])
	})
}

func (m *member) Drain(ctx context.Context) error {
	p, r := m.process, m.process.r
	if err := p.travel(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	q := r.queue(m.at)
	count := q.count
	p.tracef("drains %s up to #%d", string(m.at.agent), count)
	for !p.dead && ctx.Err() == nil && !q.drained(count, m) {
		if q.moved == nil {
			q.moved = make(chan struct{})
		}
		moved := q.moved
		r.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
	p.tracef("stops draining %s", string(m.at.agent))
	r.mu.Unlock()
	return p.travel(ctx)
}

// A listener is one call of Listen. On a volatile network it has no member.
type listener struct {
	at      address
	member  *member
	receive func(lcc.Delivery)
}

// listenerFor returns that of a member or, for nil, the first at the address. It returns nil if there is none.
func (p *process) listenerFor(at address, m *member) *listener {
	for _, l := range p.listeners {
		if l.at == at && (m == nil || l.member == m) {
			return l
		}
	}
	return nil
}

func (p wiring) Listen(protocol string, agent lcc.ID, receive func(lcc.Delivery)) (func(), error) {
	r, at := p.r, address{protocol, agent}
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.dead {
		return nil, errCrashed
	}
	l := &listener{at: at, receive: receive}
	for _, m := range p.members {
		if m.at == at && !m.left {
			l.member = m
		}
	}
	if p.listenerFor(at, l.member) != nil {
		r.t.Errorf("%s listens twice for %v", p.name, at)
	}
	if r.durable && l.member == nil {
		r.t.Errorf("%s listens for %v, and has not joined", p.name, at)
	}
	p.listeners = append(p.listeners, l)
	r.queue(at).release()
	return func() {
		r.locked(func() { p.listeners = slices.DeleteFunc(p.listeners, func(other *listener) bool { return other == l }) })
	}, nil
}

func (p wiring) Publish(ctx context.Context, packets []lcc.Packet) error {
	var room chan struct{}
	p.r.locked(func() { room = p.r.room })
	if room != nil && packets[0].Due.IsZero() {
		select {
		case <-room:
		case <-ctx.Done():
		}
	}
	return p.call(ctx, func() error {
		for _, packet := range packets {
			if !p.survives() {
				return errCrashed
			}
			p.store(packet)
		}
		if !p.survives() {
			return errCrashed
		}
		return nil
	})
}

func (p *process) store(packet lcc.Packet) {
	r := p.r
	if len(packet.Data) > mostBytes {
		r.t.Errorf("a packet has %d bytes", len(packet.Data))
	}
	packet.Data = slices.Clone(packet.Data)
	if r.headers != nil {
		packet.Headers = r.headers(packet)
	}
	delays := []time.Duration{0}
	if packet.Due.IsZero() {
		r.sends++
		if r.delays != nil {
			delays = r.delays(packet)
		}
	} else {
		if !r.durable || packet.From != packet.To {
			r.t.Errorf("a packet from %q to %q has a due time: %s", packet.From, packet.To, packet.Data)
		}
		r.timers++
		packet.Due = packet.Due.Add(-p.skew)
		delays[0] = time.Until(packet.Due)
	}
	if r.keepsLog {
		r.log = append(r.log, packet)
	}
	if r.onStore != nil {
		r.onStore(packet)
	}
	// A network that repeats a packet at once is not sure which delivery is the first, since they may overlap.
	first := packet.First && len(delays) == 1
	for _, delay := range delays {
		item := r.enqueue(packet, first)
		item.deliverAfter(delay, nil)
		if r.trace != nil {
			p.tracef("publishes %s#%d from %s, to come in %v: %s", string(packet.To), item.number, string(packet.From), delay, packet.Data)
		}
	}
}
