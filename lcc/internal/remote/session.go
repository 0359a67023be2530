package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

// A session hosts the machine of one agent in one conversation. It has a goroutine, its
// worker, only while it has something to do.
type session struct {
	*endpoint
	name string

	// The endpoint's lock guards these.
	queue     []*arrival
	requests  request
	newcomers []*caller
	stop      error // why the machine must fail
	running   bool
	removed   bool
	turnBegan wire.Instant // zero until the worker has arrived
	view      view
	timer     *time.Timer
	timerAt   wire.Instant // zero while the timer is not set

	// The rest is the worker's.
	buffers    *buffers     // nil between turns
	*record                 // nil until loaded
	now        wire.Instant // as of the last thing in this turn that could take long
	pending    []*arrival   // not looked at yet
	unacked    []*arrival   // taken in, and to be settled when that is on record
	asked      request
	applicants []*caller
	callers    []*caller
	again      bool         // another turn is needed at once
	disposable bool         // the session can go, unless more has come
	closedAt   wire.Instant // when its conversation began, if it is then to be remembered as closed
	entered    bool         // it counts among the node's live conversations
	lingering  wire.Instant // since when it has kept a delivery in place of a timer
	used       wire.Instant // when a packet or a caller last needed it
	setbacks   int
	unsavable  bool // a step has made more than a snapshot can hold
	strayBytes int64
}

// A view is what others may know of a session's machine while the worker has it.
type view struct {
	record      *record // of which only the context and the atomic fields may be used
	began       wire.Instant
	limits      *rules.Limits
	starter     value.ID
	cancelPeers bool
	ended       bool
}

// A request is a set of things for a worker to do.
type request uint8

const (
	requestLook   request = 1 << iota // at the time, and at stop
	requestWake                       // the machine
	requestCancel                     // as the starter's context or handle asks
)

// request needs the lock.
func (s *session) request(what request) {
	s.requests |= what
	if !s.running && !s.removed && s.state != endpointShut {
		s.running, s.turnBegan = true, 0
		s.workers.add(s)
	}
}

// interrupt makes the machine fail with cause as soon as it can. It needs the lock.
func (s *session) interrupt(cause error) {
	if s.stop == nil {
		s.stop = cause
	}
	if s.view.record != nil {
		s.view.record.interrupted.Store(true)
		s.view.record.identity.context.Cancel(cause)
	}
	s.request(requestLook)
}

// stalledQueue is the number of deliveries that a blocked handler may keep unsettled.
const stalledQueue = 64

// slowTurn is how long a turn must have taken to be cut short by mail, which would
// otherwise lose to a timer that was due later.
const slowTurn = 10 * time.Millisecond

// enqueue needs the lock, and returns what is to be done without it.
func (s *session) enqueue(a *arrival) (then func()) {
	if v := &s.view; a.Began == v.began && a.from == v.starter && !v.ended {
		if a.End == wire.EndCancelled && v.cancelPeers {
			s.interrupt(context.Canceled)
		} else if a.Over == wire.OverIdle || a.Over == wire.OverLost {
			s.interrupt(failureOf(a.Over, v.limits))
		}
	}
	if (a.Probe || len(s.queue) >= stalledQueue) && s.turnLength() > min(s.tick(), time.Second) {
		switch {
		case a.Probe && a.Began == s.view.began:
			s.workers.add(jobFunc(func() { s.reply(a, a.from, wire.Envelope{}) }))
			if a.Seq == 0 && a.Report == nil {
				return a.done
			}
		case s.durable():
			return func() { a.retry(time.Second) }
		}
	}
	if len(s.queue) > s.node.Config.Limits.Mailbox+maxGap {
		return func() { a.retry(time.Second) }
	}
	if s.running && a.Count > 0 && s.view.record != nil && !s.view.record.hasMail.Load() && s.turnLength() > slowTurn {
		s.view.record.hasMail.Store(true)
	}
	s.queue = append(s.queue, a)
	s.request(0)
	return nil
}

// turnLength returns how long the worker has been at its turn, if it is at one. It needs the lock.
func (s *session) turnLength() time.Duration {
	if !s.running || s.turnBegan == 0 {
		return 0
	}
	return wire.Now().Since(s.turnBegan)
}

// lookBy has the worker look again no later than a time. It needs the lock.
func (s *session) lookBy(at wire.Instant) {
	switch {
	case s.timerAt != 0 && s.timerAt <= at:
		return
	case s.timer == nil:
		s.timer = time.AfterFunc(time.Until(at.Time()), s.onTimer)
	default:
		s.timer.Reset(time.Until(at.Time()))
	}
	s.timerAt = at
}

// onTimer also enforces the limits on time for a handler that is blocked.
func (s *session) onTimer() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timerAt = 0
	if v, now := &s.view, wire.Now(); s.running && v.record != nil && !v.ended {
		life := lifetime(v.began, cmp.Or(s.turnBegan, now))
		if err := rules.Expired(v.limits, life, now.Time()); err != nil {
			s.interrupt(err)
		} else {
			s.lookBy(expiry(v.limits, life))
		}
	}
	s.request(requestLook)
}

// show brings the view up to date, and returns why the machine must fail, if it must.
func (s *session) show() error {
	cancelPeers := s.cancelsWithStarter()
	s.mu.Lock()
	defer s.mu.Unlock()
	limits := &s.config.Limits
	s.view = view{
		record: s.record, began: s.began, limits: limits, starter: s.opening.StarterID(),
		cancelPeers: cancelPeers, ended: s.ended(),
	}
	if !s.view.ended {
		s.lookBy(expiry(limits, lifetime(s.began, s.turnBegan)))
	}
	s.asked |= s.requests & requestCancel
	return s.stop
}

func (s *session) work() {
	returned := false
	defer func() {
		if !returned { // a handler called Goexit, and its machine has been failed for that
			s.again = true
			s.workers.add(s)
		}
	}()
	for s.gather() {
		s.buffers = spareBuffers.Get().(*buffers)
		if err := s.turn(); err != nil {
			s.setBack(err)
		}
		s.returnBuffers()
	}
	returned = true
}

// gather takes over what has come for the worker, and reports whether to take a turn.
func (s *session) gather() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := len(s.queue)+len(s.newcomers) > 0
	if !news && !s.again && s.requests == 0 {
		if s.running = false; s.disposable {
			s.remove()
			s.recycleRecord()
		}
		return false
	}
	s.now = wire.Now()
	if s.turnBegan = s.now; news {
		s.used = s.now
	}
	if s.view.record != nil {
		s.view.record.hasMail.Store(false)
	}
	s.pending = append(s.pending, s.queue...)
	s.applicants = append(s.applicants, s.newcomers...)
	s.asked |= s.requests
	s.queue, s.newcomers, s.requests, s.again, s.disposable = slices.Delete(s.queue, 0, len(s.queue)), nil, 0, false, false
	return true
}

// remove needs the lock.
func (s *session) remove() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.closedAt != 0 {
		s.closed.add(s.name, s.closedAt)
	}
	s.removed, s.view = true, view{ended: true}
	delete(s.sessions, s.name)
	s.sweepLater()
}

// takePlace counts the session among the live ones, unless it is.
func (s *session) takePlace(limits *rules.Limits, first bool) (err error) {
	if !s.entered {
		err = s.enter(s.name, limits, first)
		s.entered = err == nil
	}
	return err
}

func (s *session) leavePlace() {
	if s.entered {
		s.entered = false
		s.leave(s.name)
	}
}

// forget drops the machine from memory, and takes back what was done with it since it was saved.
func (s *session) forget() {
	if s.record != nil && s.opening != nil {
		s.machine.Stop(nil)
	}
	s.strays.Add(-s.strayBytes)
	s.pending, s.unacked = slices.Concat(s.unacked, s.pending), nil
	s.record, s.strayBytes, s.lingering = nil, 0, 0
	if len(s.callers) > 0 && !s.callers[0].stored {
		s.applicants, s.callers = slices.Concat(s.callers, s.applicants), nil
	}
}

// dismiss drops the machine for good, so that the session can go or be used for another.
func (s *session) dismiss() {
	s.forget()
	s.mu.Lock()
	s.view, s.stop = view{}, nil
	s.mu.Unlock()
	s.asked = 0
}

// vacate lets the session go.
func (s *session) vacate() {
	s.dismiss()
	s.leavePlace()
	s.disposable = true
}

// handBack returns all deliveries to the network.
func (s *session) handBack(after time.Duration) {
	for _, a := range slices.Concat(s.unacked, s.pending) {
		a.retry(after)
	}
	s.unacked, s.pending = nil, nil
}

// giveUp leaves the conversation to the next process.
func (s *session) giveUp() {
	s.forget()
	s.handBack(0)
	s.failCallers(rules.ErrNodeClosed)
	s.vacate()
}

// errElsewhere means that a packet is for a machine that this process cannot run now.
var errElsewhere = fmt.Errorf("%w here", rules.ErrNotServed)

// mostSetbacks is how many commits may fail in a row before the callers are told.
const mostSetbacks = 8

// setBack recovers from a turn that could not be completed. Only a durable node has those.
func (s *session) setBack(err error) {
	if s.halted.Load() {
		s.giveUp()
		return
	}
	if errors.Is(err, backend.ErrConflict) {
		s.contested.Store(int64(wire.Now().Add(s.patience())))
	}
	if s.forget(); errors.Is(err, backend.ErrConflict) || err == errRedo {
		s.again = true
		return
	}
	s.setbacks++
	pause := min(20*time.Millisecond<<min(s.setbacks, 16), s.tick())
	switch {
	case errors.Is(err, rules.ErrBadSnapshot):
		s.complain("lcc: a snapshot cannot be read, and is kept", s.name, "", err)
		s.failCallers(err)
		pause = max(pause, min(time.Second, s.tick()))
	case errors.Is(err, errElsewhere), errors.Is(err, rules.ErrClosed), errors.Is(err, rules.ErrTooManyConversations):
		s.turnAway(err, false)
	default:
		s.warn("lcc: a step could not be committed, and will be run again", s.name, err)
		if s.turnAway(err, false); s.setbacks >= mostSetbacks {
			s.failCallers(err)
		}
	}
	s.handBack(pause)
	s.mu.Lock()
	stop := s.stop
	s.mu.Unlock()
	if s.asked&requestCancel != 0 {
		s.failCallers(cmp.Or(stop, err))
	}
	wanted := len(s.callers)+len(s.applicants) > 0
	if !wanted {
		s.leavePlace()
	}
	// The session stays a little, to remember how long to pause.
	s.mu.Lock()
	defer s.mu.Unlock()
	if !wanted {
		pause = 2 * s.tick()
	}
	s.view = view{}
	s.lookBy(wire.Now().Add(pause))
}
