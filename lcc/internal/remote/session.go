package remote

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/callers"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/link"
	"github.com/lccgen/lccgen/lcc/internal/remote/timer"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A session hosts the machine of one agent in one conversation. It is a job of the endpoint's loop while it has something to do.
type session struct {
	endpoint *endpoint
	name     string
	storage  *storage // nil on a volatile node

	// The endpoint's lock guards these.
	inbox     []*inbound.Packet
	requests  request
	newcomers []*callers.Caller
	stop      error // why the machine must fail
	cancelled bool  // by a caller
	running   bool  // it is in the loop's queue, or in a turn
	removed   bool
	turnBegan wire.Instant // zero between turns
	view      view
	sentKeys  map[string]bool // of the outside messages that a volatile node has accepted
	timer     *timer.Timer

	// Only its turns use the rest.
	record      *record           // nil until it is acquired
	spareRecord *record           // empty, from an earlier conversation
	pending     []*inbound.Packet // not taken in yet
	deferred    []*inbound.Packet // that cannot be taken in now, and are tried again in each turn
	taken       []*inbound.Packet // to be settled when their effects are on record
	asked       request
	callers     callers.List
	now         wire.Instant // as of the last thing in this turn that could take long
	used        wire.Instant // when a packet or a caller last needed it
	again       bool         // another turn is needed at once
	entered     bool         // it counts among the node's live conversations
	disposable  bool         // the session can go, unless more has come
	closedAt    wire.Instant // when its conversation began, if it is then to be remembered as closed
	strayBytes  int64

	room [3][2]*inbound.Packet // for the lists of arrivals, which mostly stay this short
}

// newSession uses the memory of an earlier one if it can, since a short
// conversation would otherwise spend a third of its time allocating. It needs the lock.
func newSession(e *endpoint, name string) (s *session) {
	if last := len(e.spares) - 1; last >= 0 {
		s = e.spares[last]
		e.spares = e.spares[:last]
	} else {
		s = blankSession(e)
	}
	s.name = name
	s.removed = false
	s.inbox, s.pending, s.taken = s.room[0][:0], s.room[1][:0], s.room[2][:0]
	s.storage = e.mode.newStorage(name)
	return s
}

func blankSession(e *endpoint) *session {
	s := &session{endpoint: e}
	s.timer = timer.New(&e.mu, s.onTimer)
	return s
}

// mostSpares bounds the sessions that an endpoint keeps for newSession.
const mostSpares = 1024

// recycle keeps the memory of a session that has been removed. Its timer is left running, since the next
// conversation mostly needs one no sooner, and a turn with nothing to do is harmless. It needs the lock.
func (s *session) recycle() {
	e := s.endpoint
	if len(e.spares) == mostSpares || e.state != endpointOpen {
		s.timer.Stop()
		return
	}
	record := cmp.Or(s.record.emptied(), s.spareRecord)
	s.record = nil
	if s.storage != nil {
		// The queue of overdue deliveries may still refer to a durable session.
		s.timer.Stop()
		s = blankSession(e)
	}
	*s = session{endpoint: e, removed: true, timer: s.timer, spareRecord: record}
	e.spares = append(e.spares, s)
}

// A view is what others may know of a session's machine during a turn.
type view struct {
	record           *record // of which only the context and the atomic fields may be used
	identity         *identity
	opening          *wire.Opening
	began            wire.Instant
	limits           *rules.Limits
	fromStarter      int64 // items received
	cancelPeers      bool
	ended            bool
	starterSucceeded bool
	calls            *driver.Calls
	// These are set on a volatile node, if the role hears an outside one.
	states []*machine.StateSpec
	unread int
}

// A request is a set of things for a turn to do.
type request uint8

const (
	requestLook      request = 1 << iota // at the time, and at stop
	requestWake                          // the machine
	requestCancel                        // as the starter's context or handle asks
	requestTakeOver                      // a stored machine, though no packet has come for it
	requestResume                        // a machine that is parked because a handler call has failed
	requestTaskEnded                     // so that the machine takes its move
)

// request needs the lock.
func (s *session) request(what request) {
	s.requests |= what
	if !s.running && !s.removed && s.endpoint.state == endpointOpen {
		s.running = true
		s.endpoint.loop.Add(s)
	}
}

// lookAt asks for a turn no later than a time.
func (s *session) lookAt(at wire.Instant) {
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	s.timer.RingBy(at, s.now)
}

// interrupt makes the machine fail with cause as soon as it can. It needs the lock.
func (s *session) interrupt(cause error) {
	if s.stop == nil {
		s.stop = cause
	}
	if r := s.view.record; r != nil {
		r.interrupted.Store(true)
		r.identity.context.Cancel(cause)
	}
	s.request(requestLook)
}

func (s *session) stopCause() error {
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	return s.stop
}

// slowTurn is how long a turn must have taken to be cut short.
const slowTurn = 10 * time.Millisecond

// enqueue needs the lock.
func (s *session) enqueue(a *inbound.Packet) {
	e, v := s.endpoint, &s.view
	if len(s.inbox) > e.node.config.Limits.Mailbox+link.MaxGap {
		a.Retry(time.Second)
		return
	}
	// A handler that blocks must not keep the machine from hearing these.
	if a.Resume && a.Began == v.began {
		v.calls.Hurry()
	}
	if v.record != nil && !v.ended && a.Began == v.began && (a.Cancel || (a.End == wire.EndCancelled || a.Over != "") && a.From == v.opening.StarterID()) {
		if a.Cancel {
			s.requests |= requestCancel
		}
		if a.Cancel || a.End == wire.EndCancelled && v.cancelPeers {
			s.interrupt(context.Canceled)
		} else if cause := failureOf(a.Over, v.limits); cause != nil {
			s.interrupt(cause)
		}
	}
	if e.mode.arrived(s, a) {
		return
	}
	if (a.Count > 0 || a.Outside != nil) && v.record != nil && s.turnLength() > slowTurn {
		v.record.hasMail.Store(true)
	}
	s.inbox = append(s.inbox, a)
	s.request(0)
}

// turnLength returns how long the present turn has taken, if there is one. It needs the lock.
func (s *session) turnLength() time.Duration {
	if s.turnBegan == 0 {
		return 0
	}
	return s.endpoint.node.now().Since(s.turnBegan)
}

// show brings the view up to date, and returns why the machine must fail, if it must.
func (s *session) show() error {
	r := s.record
	v := view{record: r, identity: r.identity, opening: r.opening, began: r.began, limits: &r.config.Limits, cancelPeers: r.cancelsWithStarter(), ended: r.ended()}
	ended, failed := r.shared.EndOf(r.opening.Starter)
	v.starterSucceeded = ended && !failed
	if l := r.links.Of(r.opening.Starter); l != nil {
		v.fromStarter = l.Received
	}
	v.calls = r.calling.calls
	r.showStates(&v)
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	s.view = v
	if s.timer.At() == 0 || v.limits.Age != 0 || v.limits.Idle != 0 || s.timer.At().Since(s.now) > rules.DefaultIdle {
		s.timer.RingBy(s.turnLimit(), s.now)
	}
	s.asked |= s.requests & requestCancel
	return s.stop
}

// Work takes one turn. If another is needed the session joins the queue again, so that it starves no other.
func (s *session) Work() {
	returned := false
	defer func() {
		// If the turn has not returned, a handler has called Goexit, and its machine has been failed for that.
		s.again = s.again || !returned
		s.endTurn()
	}()
	s.beginTurn()
	if err := s.turn(); err != nil {
		s.endpoint.mode.setBack(s, err)
	}
	returned = true
}

func (s *session) beginTurn() {
	s.now = s.endpoint.node.now()
	s.again, s.disposable, s.closedAt = false, false, 0
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	s.turnBegan = s.now
	if len(s.inbox)+len(s.newcomers) > 0 || s.used == 0 {
		s.used = s.now
	}
	if r := s.view.record; r != nil && r.hasMail.Load() {
		r.hasMail.Store(false)
	}
	s.collect()
}

// collect takes over what has come since the last turn. It needs the lock.
func (s *session) collect() {
	s.pending = append(append(s.pending, s.deferred...), s.inbox...)
	s.callers.Applicants = append(s.callers.Applicants, s.newcomers...)
	s.asked |= s.requests
	s.inbox, s.deferred, s.newcomers, s.requests = emptiedList(s.inbox), nil, nil, 0
}

// emptiedList keeps the memory of a list, unless that has grown long.
func emptiedList(list []*inbound.Packet) []*inbound.Packet {
	if cap(list) > 64 {
		return nil
	}
	clear(list[:cap(list)])
	return list[:0]
}

func (s *session) endTurn() {
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	s.running, s.turnBegan = false, 0
	if c := s.storage; c != nil {
		c.delivered = slices.DeleteFunc(c.delivered, (*inbound.Packet).Settled)
	}
	switch {
	case s.again || s.requests != 0 || len(s.inbox)+len(s.newcomers) > 0:
		s.request(0)
	case s.disposable:
		s.remove()
		s.recycle()
	}
}

// remove needs the lock.
func (s *session) remove() {
	if s.closedAt != 0 {
		s.endpoint.closed.Add(s.name, s.closedAt)
	}
	s.removed, s.view = true, view{ended: true}
	delete(s.endpoint.sessions, s.name)
	s.endpoint.sweepLater()
}

// takePlace counts the session among the live ones, unless it is.
func (s *session) takePlace(limits *rules.Limits, first bool) (err error) {
	if !s.entered {
		err = s.endpoint.node.live.Enter(s.name, limits, first)
		s.entered = err == nil
	}
	return err
}

func (s *session) leavePlace() {
	if s.entered {
		s.entered = false
		s.endpoint.node.live.Leave(s.name)
	}
}

// startAfresh gives the session an empty record.
func (s *session) startAfresh() {
	r := s.spareRecord
	s.spareRecord = nil
	if r == nil {
		r = new(record)
	}
	r.session, r.volatile = s, s.storage == nil
	s.record = r
	if s.storage != nil {
		s.storage.ended = false
	}
}

// forget drops the record from memory, and takes back what was done with it since it was committed.
func (s *session) forget() {
	s.endpoint.mu.Lock()
	s.view = view{}
	s.endpoint.mu.Unlock()
	if r := s.record; r != nil && r.opening != nil {
		r.machine.Stop(nil)
	}
	s.endpoint.node.strays.Add(-s.strayBytes)
	s.pending, s.deferred, s.taken = slices.Concat(s.taken, s.deferred, s.pending), nil, nil
	for _, a := range s.pending {
		a.Refusal = nil
	}
	s.record, s.strayBytes = nil, 0
	s.callers.Undo()
}

// dismiss drops the record for good, so that the session can go or be used for another.
func (s *session) dismiss() {
	s.forget()
	s.asked = 0
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	s.stop = nil
	s.sentKeys = nil
}

// vacate lets the session go.
func (s *session) vacate() {
	s.dismiss()
	s.leavePlace()
	s.disposable = true
}

// handBack drops the record, and returns all deliveries to the network.
func (s *session) handBack(after time.Duration) {
	s.forget()
	s.endpoint.horizon.GiveBack(s.pending, func(a *inbound.Packet) { a.Retry(after) })
	s.pending = nil
}

// giveUp leaves the conversation to the next process.
func (s *session) giveUp(reason error) {
	s.handBack(0)
	s.callers.Fail(reason)
	s.vacate()
}

// settleTaken settles the packets that have been taken in, but for the last few.
func (s *session) settleTaken(keep int) {
	n := max(len(s.taken)-keep, 0)
	for _, a := range s.taken[:n] {
		if a.Refusal != nil {
			s.endpoint.setAside(a, a.Refusal)
		}
		a.Done()
		a.Finished = true
		if s.storage == nil {
			a.Recycle()
		}
	}
	s.taken = slices.Delete(s.taken, 0, n)
}
