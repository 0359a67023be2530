package lcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// A seat hosts the machine of one agent in one conversation. It has a goroutine, its
// worker, only while it has something to do.
type seat[M any] struct {
	*post[M]
	name  string
	slots [3]*arrival // the first room of queue, pending and hand

	// The post's lock guards these.
	queue     []*arrival
	requests  request
	newcomers []*claim[M]
	stop      error // why the machine must fail
	running   bool
	removed   bool
	turnBegan instant // zero until the worker has arrived
	view      view
	bell      *time.Timer
	ringAt    instant // zero while the bell is not set

	// The rest is the worker's.
	*record[M]            // nil until loaded
	now        instant    // as of the last thing in this turn that could take long
	pending    []*arrival // not looked at yet
	hand       []*arrival // taken in, and to be settled when that is on record
	asked      request
	applicants []*claim[M]
	claims     []*claim[M]
	again      bool    // another turn is needed at once
	disposable bool    // the seat can go, unless more has come
	buryAs     instant // and then leaves a grave
	entered    bool    // it counts among the node's live conversations
	lingering  instant // since when it has kept a delivery in place of a timer
	used       instant // when a packet or a caller last needed it
	setbacks   int
	unsavable  bool // a step has made more than a snapshot can hold
	strayBytes int64
}

// A view is what others may know of a seat's machine while the worker has it.
type view struct {
	agent       *agentContext
	hasMail     *atomic.Bool
	began       instant
	expires     instant
	limits      *Limits
	starter     ID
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
func (s *seat[M]) request(what request) {
	s.requests |= what
	if !s.running && !s.removed && s.state != postShut {
		s.running, s.turnBegan = true, 0
		s.crew.add(s)
	}
}

// interrupt makes the machine fail with cause as soon as it can. It needs the lock.
func (s *seat[M]) interrupt(cause error) {
	if s.stop == nil {
		s.stop = cause
	}
	if s.view.agent != nil {
		s.view.agent.interrupt(cause)
	}
	s.request(requestLook)
}

// stalledQueue is the number of deliveries that a blocked handler may keep unsettled.
const stalledQueue = 64

// slowTurn is how long a turn must have taken to be cut short by mail, which would
// otherwise lose to a timer that was due later.
const slowTurn = 10 * time.Millisecond

// enqueue needs the lock, and returns what is to be done without it.
func (s *seat[M]) enqueue(a *arrival) (then func()) {
	if v := &s.view; a.began == v.began && a.from == v.starter && !v.ended {
		if a.end == endCancelled && v.cancelPeers {
			s.interrupt(context.Canceled)
		} else if a.over == overIdle || a.over == overLost {
			s.interrupt(a.over.cause(v.limits))
		}
	}
	if (a.probe || len(s.queue) >= stalledQueue) && s.turnLength() > min(s.tick(), time.Second) {
		switch {
		case a.probe && a.began == s.view.began:
			s.crew.add(jobFunc(func() { s.reply(a, a.from, letter{}) }))
			if a.seq == 0 && a.report == nil {
				return a.done
			}
		case s.durable():
			return func() { a.retry(time.Second) }
		}
	}
	if len(s.queue) > s.node.config.limits.Mailbox+maxGap {
		return func() { a.retry(time.Second) }
	}
	if s.running && a.count > 0 && s.view.agent != nil && !s.view.hasMail.Load() && s.turnLength() > slowTurn {
		s.view.hasMail.Store(true)
	}
	s.queue = append(s.queue, a)
	s.request(0)
	return nil
}

// turnLength returns how long the worker has been at its turn, if it is at one. It needs the lock.
func (s *seat[M]) turnLength() time.Duration {
	if !s.running || s.turnBegan == 0 {
		return 0
	}
	return timeNow().since(s.turnBegan)
}

// ringBy has the worker look again no later than a time. It needs the lock.
func (s *seat[M]) ringBy(at instant) {
	switch {
	case s.ringAt != 0 && s.ringAt <= at:
		return
	case s.bell == nil:
		s.bell = time.AfterFunc(time.Until(at.time()), s.ring)
	default:
		s.bell.Reset(time.Until(at.time()))
	}
	s.ringAt = at
}

// ring also enforces the limits on time for a handler that is blocked.
func (s *seat[M]) ring() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ringAt = 0
	if v, now := &s.view, timeNow(); s.running && v.agent != nil && !v.ended {
		switch idle := cmp.Or(s.turnBegan, now).add(v.limits.Idle); {
		case now >= v.expires:
			s.interrupt(v.limits.tooOld())
		case now >= idle:
			s.interrupt(v.limits.idleTooLong())
		default:
			s.ringBy(min(v.expires, idle))
		}
	}
	s.request(requestLook)
}

// show brings the view up to date, and returns why the machine must fail, if it must.
func (s *seat[M]) show() error {
	cancelPeers := s.cancelsWithStarter()
	s.mu.Lock()
	defer s.mu.Unlock()
	limits := &s.stage.limits
	s.view = view{
		agent: s.core.agent, hasMail: &s.core.hasInbox, began: s.began, expires: s.expires(), limits: limits, starter: s.charter.starterID(),
		cancelPeers: cancelPeers, ended: s.ended(),
	}
	if !s.view.ended {
		s.ringBy(min(s.view.expires, s.turnBegan.add(limits.Idle)))
	}
	s.asked |= s.requests & requestCancel
	return s.stop
}

func (s *seat[M]) work() {
	returned := false
	defer func() {
		if !returned { // a handler called Goexit, and its machine has been failed for that
			s.again = true
			s.crew.add(s)
		}
	}()
	for s.gather() {
		if err := s.turn(); err != nil {
			s.setBack(err)
		}
	}
	returned = true
}

// gather takes over what has come for the worker, and reports whether to take a turn.
func (s *seat[M]) gather() bool {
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
	s.now = timeNow()
	if s.turnBegan = s.now; news {
		s.used = s.now
	}
	if s.view.agent != nil {
		s.view.hasMail.Store(false)
	}
	s.pending = append(s.pending, s.queue...)
	s.applicants = append(s.applicants, s.newcomers...)
	s.asked |= s.requests
	s.queue, s.newcomers, s.requests, s.again, s.disposable = emptied(s.queue), nil, 0, false, false
	return true
}

// remove needs the lock.
func (s *seat[M]) remove() {
	if s.bell != nil {
		s.bell.Stop()
	}
	if s.buryAs != 0 {
		s.graves.bury(s.name, s.buryAs)
	}
	s.removed, s.view = true, view{ended: true}
	delete(s.seats, s.name)
	s.sweepLater()
}

// takePlace counts the seat among the live ones, unless it is.
func (s *seat[M]) takePlace(limit int, first bool) (err error) {
	if !s.entered {
		err = s.enter(s.name, limit, first)
		s.entered = err == nil
	}
	return err
}

func (s *seat[M]) leavePlace() {
	if s.entered {
		s.entered = false
		s.leave(s.name)
	}
}

// forget drops the machine from memory, and takes back what was done with it since it was saved.
func (s *seat[M]) forget() {
	if s.record != nil && s.charter != nil {
		s.core.agent.cancel(nil)
	}
	s.strays.Add(-s.strayBytes)
	s.pending, s.hand = slices.Concat(s.hand, s.pending), nil
	s.record, s.strayBytes, s.lingering = nil, 0, 0
	if len(s.claims) > 0 && !s.claims[0].stored {
		s.applicants, s.claims = slices.Concat(s.claims, s.applicants), nil
	}
}

// dismiss drops the machine for good, so that the seat can go or be used for another.
func (s *seat[M]) dismiss() {
	s.forget()
	s.mu.Lock()
	s.view, s.stop = view{}, nil
	s.mu.Unlock()
	s.asked = 0
}

// vacate lets the seat go.
func (s *seat[M]) vacate() {
	s.dismiss()
	s.leavePlace()
	s.disposable = true
}

// handBack returns all deliveries to the network.
func (s *seat[M]) handBack(after time.Duration) {
	for _, a := range slices.Concat(s.hand, s.pending) {
		a.retry(after)
	}
	s.hand, s.pending = nil, nil
}

// giveUp leaves the conversation to the next process.
func (s *seat[M]) giveUp() {
	s.forget()
	s.handBack(0)
	s.failClaims(errNodeClosed)
	s.vacate()
}

// errElsewhere means that a packet is for a machine that this process cannot run now.
var errElsewhere = fmt.Errorf("%w here", ErrNotServed)

// mostSetbacks is how many commits may fail in a row before the callers are told.
const mostSetbacks = 8

// setBack recovers from a turn that could not be completed. Only a durable node has those.
func (s *seat[M]) setBack(err error) {
	if s.halted.Load() {
		s.giveUp()
		return
	}
	if errors.Is(err, ErrConflict) {
		s.contested.Store(int64(timeNow().add(s.patience())))
	}
	if s.forget(); errors.Is(err, ErrConflict) || err == errRedo {
		s.again = true
		return
	}
	s.setbacks++
	pause := min(20*time.Millisecond<<min(s.setbacks, 16), s.tick())
	switch {
	case errors.Is(err, ErrBadSnapshot):
		s.complain("lcc: a snapshot cannot be read, and is kept", s.name, "", err)
		s.failClaims(err)
		pause = max(pause, min(time.Second, s.tick()))
	case errors.Is(err, errElsewhere), errors.Is(err, ErrClosed), errors.Is(err, ErrTooManyConversations):
		s.turnAway(err, false)
	default:
		s.warn("lcc: a step could not be committed, and will be run again", s.name, err)
		if s.turnAway(err, false); s.setbacks >= mostSetbacks {
			s.failClaims(err)
		}
	}
	s.handBack(pause)
	s.mu.Lock()
	stop := s.stop
	s.mu.Unlock()
	if s.asked&requestCancel != 0 {
		s.failClaims(cmp.Or(stop, err))
	}
	wanted := len(s.claims)+len(s.applicants) > 0
	if !wanted {
		s.leavePlace()
	}
	// The seat stays a little, to remember how long to pause.
	s.mu.Lock()
	defer s.mu.Unlock()
	if !wanted {
		pause = 2 * s.tick()
	}
	s.view = view{}
	s.ringBy(timeNow().add(pause))
}
