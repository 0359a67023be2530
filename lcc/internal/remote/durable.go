package remote

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/ending"
	"github.com/lccgen/lccgen/lcc/internal/remote/group"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/loop"
	"github.com/lccgen/lccgen/lcc/internal/remote/outbox"
	"github.com/lccgen/lccgen/lcc/internal/remote/ownership"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// durable is the mode in which machines are stored. A session saves its machine together with the
// envelopes that it has written, then publishes those, and only then settles the deliveries that caused
// them. Whatever is left to do at any moment, one of three things brings another process to it:
// an unsettled delivery, a stored timer, or the machine's being listed as active.
type durable struct {
	endpoint *endpoint
	store    *ownership.Store
	joined   wire.Instant

	// Timers have a group of their own, since they can be stored while the network is full.
	messages, timers group.Group[backend.Packet, error]
	drains           group.Group[struct{}, error]

	overdue  inbound.Overdue[*session]
	search   ownership.Search
	silences ending.SilenceLog
	offering sync.Mutex // keeps offers in order
	// appeals counts the calls of appeal that have taken effect, and appealing is set while one is due.
	appeals   atomic.Int64
	appealing atomic.Bool
}

// A storage is what only a durable session has.
type storage struct {
	machine   *ownership.Machine
	greeted   atomic.Bool       // the starter has been told that a handler is slow
	working   atomic.Bool       // a turn has acquired the machine, and has not come to its commit
	delivered []*inbound.Packet // unsettled, or settled in the present turn; the endpoint's lock guards it

	// Only the session's turns use the rest.
	used      bool // the session has asked for its machine before
	fresh     bool // it has been loaded or saved in this turn
	ended     bool // it was Ended when it was loaded
	unsavable bool // a step has made more than a snapshot can hold
	lingering int  // taken packets that are on record, and are kept unsettled in place of a listing
	lingerEnd wire.Instant
	setbacks  int
	changes   int         // the count of changes among the members, when the machine was loaded
	firstStep *time.Timer // nil unless a turn may be taking the first step of a served machine
	unsent    outbox.Unsent
	silence   ending.Silence
}

func newDurable(e *endpoint) *durable {
	n := e.node
	d := &durable{endpoint: e, store: ownership.NewStore(n.ctx, n.store.MaxSnapshot())}
	d.messages.Call = func(packets []backend.Packet) error { return n.network.Publish(n.ctx, packets) }
	d.timers.Call = d.messages.Call
	d.drains.Call = d.drain
	d.overdue = inbound.Overdue[*session]{Lock: &e.mu, Found: d.onOverdue, Ctx: n.ctx}
	d.search = ownership.Search{Store: d.store, Ctx: e.ctx, Ready: e.opened, Stopped: n.live.Draining, Found: d.takeOver, Failed: d.onSearchError}
	return d
}

func (d *durable) newStorage(conversation string) *storage {
	return &storage{machine: d.store.Machine(conversation)}
}

func (d *durable) open() (err error) {
	e := d.endpoint
	d.store.Member, err = e.node.store.Join(e.protocol.Name, e.agent, d.search.Changed)
	d.joined = e.node.now()
	return err
}

func (d *durable) listen() (stop func(), err error) {
	e := d.endpoint
	return e.node.network.Listen(e.protocol.Name, e.agent, func(delivery backend.Delivery) {
		if a, ok := e.parse(delivery); ok {
			e.route(a)
		}
	})
}

func (d *durable) close() { d.store.Member.Leave() }

func (d *durable) publish(packet backend.Packet) error {
	err, _ := d.messages.Do(packet)
	return err
}

func (d *durable) servicesChanged() {
	e := d.endpoint
	d.offering.Lock()
	var kinds []string
	for role, spec := range e.protocol.Roles {
		if e.serves(machine.Role(role)) && !e.node.live.Draining() {
			kinds = append(kinds, e.kindsOf(spec.Name, running)...)
		}
		if e.joins(machine.Role(role)) && !e.node.live.Draining() {
			kinds = append(kinds, e.kindsOf(spec.Name, joining)...)
			kinds = append(kinds, kindOf(e.protocol.Fingerprint, spec.Name, joiningItself))
		}
	}
	if appeals := d.appeals.Load(); appeals > 0 {
		kinds = append(kinds, fmt.Sprint("appeal ", appeals))
	}
	d.store.Member.Offer(kinds)
	d.offering.Unlock()
	d.search.Changed()
}

// takeOver also resumes the machine, since the change that has caused the search may be a mended handler.
func (d *durable) takeOver(conversation string) {
	e := d.endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state == endpointOpen {
		e.sessionFor(conversation).request(requestTakeOver | requestResume)
	}
}

func (d *durable) onSearchError(err error) (pause time.Duration) {
	d.endpoint.warn("lcc: stored machines could not be listed, and will be tried again", "", err)
	return d.endpoint.node.tick()
}

func (d *durable) catchUp(t wire.Instant) (err error) {
	if !d.endpoint.horizon.Covers(t) {
		err, _ = d.drains.Do(struct{}{})
	}
	return err
}

// drain is called by one goroutine at a time.
func (d *durable) drain([]struct{}) error {
	e := d.endpoint
	return e.horizon.Advance(e.node.now(), func() error { return d.store.Member.Drain(e.ctx) })
}

// No timer of an agent may fire while an older delivery is unsettled. So one that is overdue,
// as when a handler blocks, is moved to its machine's journal, beside the session's turn.
func (d *durable) arrived(s *session, a *inbound.Packet) (settled bool) {
	d.overdue.Add(s, a)
	s.storage.delivered = append(s.storage.delivered, a)
	return false
}

// onOverdue needs the endpoint's lock.
func (d *durable) onOverdue(s *session, packets []*inbound.Packet) {
	// Once the endpoint has shut, only a session that is still in its turn keeps the node from being released.
	if e, view := d.endpoint, s.view; e.state == endpointOpen || s.running {
		e.loop.Add(loop.Func(func() { d.moveToJournal(s, &view, packets) }))
	}
}

// flush is only for a machine whose handler may be blocked. Any other is about to be committed, or has no mail.
func (d *durable) flush(ctx context.Context, conversation string) {
	e, done := d.endpoint, make(chan struct{})
	e.mu.Lock()
	if s := e.sessions[conversation]; s != nil && s.storage.working.Load() {
		c, packets := s.storage, slices.Clone(s.storage.delivered)
		e.loop.Add(loop.Func(func() {
			defer close(done)
			c.machine.Show(packets, &c.working)
		}))
	} else {
		close(done)
	}
	e.mu.Unlock()
	// A store that is full can still be read, so that is no reason to keep the reader waiting.
	for ctx.Err() == nil && e.Full() == nil {
		select {
		case <-done:
			return
		case <-ctx.Done():
		case <-time.After(fullTime):
		}
	}
}

func (d *durable) moveToJournal(s *session, v *view, packets []*inbound.Packet) {
	e := d.endpoint
	moved := s.storage.machine.HoldIfOwned(packets)
	e.mu.Lock()
	if moved {
		// Its turn may have ended meanwhile, and only a turn can tidy the journal.
		e.sessionFor(s.name).request(requestTakeOver)
	}
	for _, a := range inbound.Unsettled(packets) {
		d.overdue.Add(s, a)
	}
	e.mu.Unlock()
	if moved && v.record != nil && !v.ended && v.opening.StarterID() != e.agent && !s.storage.greeted.Swap(true) {
		// The starter would otherwise take a slow handler for an agent that nobody serves. If this is lost, it only logs that.
		e.send(s.name, v.began, v.opening.StarterID(), wire.Envelope{})
	}
}

// needsGrace is false for a session that only waits for other processes, since it stays stored.
func (d *durable) needsGrace(s *session) bool {
	if s.running || !s.view.ended {
		return s.running
	}
	return slices.ContainsFunc(s.view.opening.IDs, func(id value.ID) bool {
		return id != d.endpoint.agent && d.endpoint.node.front.Services.Serves(d.endpoint.protocol, id)
	})
}

// wake goes through the network, so that it reaches the owner and survives a crash.
func (d *durable) wake(conversation string) bool {
	e := d.endpoint
	var began wire.Instant
	e.mu.Lock()
	if s := e.sessions[conversation]; s != nil && s.view.record != nil && !s.view.ended {
		began = s.view.began
	}
	e.mu.Unlock()
	var err error
	if began == 0 {
		var stored backend.Record
		stored, err = d.store.Member.Load(e.node.ctx, conversation)
		if outline := wire.SkimSnapshot(stored.Snapshot); outline.End == nil {
			began = outline.Began
		}
	}
	if began != 0 {
		err = e.send(conversation, began, e.agent, wire.Envelope{Wake: driver.UniqueID()})
	}
	if err != nil {
		e.warn("lcc: a wake failed", conversation, err)
	}
	return began != 0 && err == nil
}
