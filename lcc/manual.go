package lcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"
)

// A Status says what a machine that is driven by hand needs next.
type Status uint8

const (
	// Runnable means that a step will make progress.
	Runnable Status = iota
	// Waiting means that it needs a message, a later time, a peer's end or
	// another answer from its handler.
	Waiting
	// Idle means that it waits, but the conversation may end here.
	Idle
	// Finished means that it has ended without an error.
	Finished
	// Failed means that it has ended with an error.
	Failed
)

func (s Status) String() string {
	if s > Failed {
		return fmt.Sprintf("Status(%d)", uint8(s))
	}
	return [...]string{"runnable", "waiting", "idle", "finished", "failed"}[s]
}

// ErrNotEnded is returned by [Manual.Result] while the machine is live.
var ErrNotEnded = errors.New("lcc: the machine has not ended")

// A Manual drives one machine by hand. It has no goroutine, lock or clock: the
// caller feeds it messages and the time, and collects what it sends. It is not
// safe for concurrent use.
type Manual[R any] struct {
	driver  handDriver
	machine Machine[R]
}

// handDriver is a byHand of any message type.
type handDriver interface {
	run(ctx context.Context, now time.Time, once bool) error
	nextSent() (ID, Message, bool)
	status() Status
	deadline() (time.Time, bool)
	peerEnded(id ID, failed bool) error
	stop(ctx context.Context, err error)
	failure() error
}

// NewManual builds a machine to be driven by hand. A fault in the cast or the
// options fails its first step. Generated constructors call this.
func NewManual[M, R any](p *Protocol[M], role Role, id ID, cast []Part,
	build func(*Core[M]) Machine[R], opts []Option) *Manual[R] {
	r, castErr := newRoster(p.Name, p.Roles, role, id, cast)
	cfg, optionErr := defaultConfig.with(opts, onManual)
	h := &byHand[M]{refusal: cmp.Or(castErr, optionErr)}
	h.stage.set(r, cfg)
	h.stage.clock = clock{virtual: true, started: true}
	h.core.seat(p, &h.stage, &agentContext{scope: &scope{roster: r, name: cfg.conversation}, number: int32(r.starter)})
	m := build(&h.core)
	h.core.machine = m
	return &Manual[R]{h, m}
}

// Step runs the machine at the time now until it next yields: at the latest,
// before the first handler call that follows a send. A machine that waits asks
// its goals and timers again. Step returns the machine's error if it has failed.
func (m *Manual[R]) Step(ctx context.Context, now time.Time) error {
	return m.driver.run(ctx, now, true)
}

// Run takes steps until the machine waits or ends. It also returns, with the
// machine still [Runnable], if a mailbox's worth of messages is uncollected.
func (m *Manual[R]) Run(ctx context.Context, now time.Time) error {
	return m.driver.run(ctx, now, false)
}

// Sent yields each message that the machine has sent, with its receiver,
// oldest first. A message is yielded only once.
func (m *Manual[R]) Sent() iter.Seq2[ID, Message] {
	return func(yield func(ID, Message) bool) {
		for {
			if to, message, ok := m.driver.nextSent(); !ok || !yield(to, message) {
				return
			}
		}
	}
}

// Status says what the machine needs next.
func (m *Manual[R]) Status() Status { return m.driver.status() }

// Deadline returns the time at which a waiting machine wants its next step, if
// it has a timer.
func (m *Manual[R]) Deadline() (time.Time, bool) { return m.driver.deadline() }

// PeerEnded tells the machine that another agent has finished or failed. Feed
// it all of that agent's messages first.
func (m *Manual[R]) PeerEnded(id ID, failed bool) error { return m.driver.peerEnded(id, failed) }

// Stop ends the machine with err, if it has not ended. With a nil error an
// [Idle] machine finishes, and any other fails with [context.Canceled].
func (m *Manual[R]) Stop(ctx context.Context, err error) { m.driver.stop(ctx, err) }

// Result returns the result and the error of a machine that has ended, and
// [ErrNotEnded] before then.
func (m *Manual[R]) Result() (R, error) {
	if m.Status() < Finished {
		var none R
		return none, ErrNotEnded
	}
	return m.machine.Result(), m.driver.failure()
}

// byHand is the driver behind a Manual.
type byHand[M any] struct {
	core    Core[M]
	stage   stage
	refusal error // for the first step to report
	err     error
	outlook outlook
	lateEnd bool            // the owner calls announce, once the end is on record
	parent  context.Context // that core.ctx was made from, if it can be compared

	sent        envelopeQueue[M]
	uncollected int
}

func (h *byHand[M]) ended() bool { return h.stage.fates[h.core.self] != fateOpen }

func (h *byHand[M]) failure() error { return h.err }

// use makes the handlers' context derive from ctx. Callers mostly pass the
// same one each time, and then a step allocates nothing.
func (h *byHand[M]) use(ctx context.Context) {
	if ctx == h.parent {
		return
	}
	h.core.ctx, h.parent = context.WithValue(ctx, agentKey{}, h.core.agent), nil
	if reflect.ValueOf(ctx).Comparable() {
		h.parent = ctx
	}
}

func (h *byHand[M]) run(ctx context.Context, now time.Time, once bool) error {
	if h.ended() {
		return h.err
	}
	h.use(ctx)
	h.stage.clock.now = now
	if h.core.waiting() || h.outlook.until != nil && !h.outlook.until.After(now) {
		h.core.unpark()
	}
	for {
		h.step(ctx)
		if once || h.status() != Runnable || h.uncollected >= h.stage.limits.Mailbox {
			return h.err
		}
	}
}

func (h *byHand[M]) step(ctx context.Context) {
	returned := false
	defer func() {
		if !returned {
			h.commit(crashed(recover()))
		}
	}()
	err := h.refusal
	if err == nil && ctx.Err() != nil {
		err = contextError(ctx)
	}
	if err == nil && h.core.refuel() {
		err = h.core.machine.Advance()
	}
	returned = true
	h.commit(err)
}

func (h *byHand[M]) commit(err error) {
	c := &h.core
	for e := c.outbox.pop(); e != nil; e = c.outbox.pop() {
		if h.stage.fates[e.to] != fateOpen {
			c.blanks.put(e)
			continue
		}
		h.sent.push(e)
		h.uncollected++
	}
	if err == nil && !c.finished && !c.reviewed() {
		h.outlook, err = c.review()
	}
	c.blanks.trim(fuelPerStep)
	if err != nil || c.finished {
		h.end(err)
	}
}

func (h *byHand[M]) end(err error) {
	c := &h.core
	if err != nil {
		h.err = c.failure(err)
	}
	h.stage.recordEnd(c.self, err != nil)
	c.mail.discard()
	if !h.lateEnd {
		h.announce()
	}
}

// announce calls the End of a machine that has ended.
func (h *byHand[M]) announce() {
	c := &h.core
	returned := false
	defer func() {
		if !returned {
			h.err = c.failedToEnd(h.err, crashed(recover()))
		}
	}()
	c.end(context.WithoutCancel(c.ctx), h.err)
	returned = true
}

func (h *byHand[M]) stop(ctx context.Context, err error) {
	if h.ended() {
		return
	}
	if err == nil && h.status() != Idle {
		err = context.Canceled
	}
	h.use(ctx)
	h.end(err)
}

func (h *byHand[M]) nextSent() (ID, Message, bool) {
	e := h.sent.pop()
	if e == nil {
		return "", nil, false
	}
	to, message := h.stage.ids[e.to], h.core.protocol.Unpack(e.Kind, &e.Body)
	h.uncollected--
	h.core.blanks.put(e)
	return to, message, true
}

func (h *byHand[M]) status() Status {
	switch {
	case h.err != nil:
		return Failed
	case h.ended():
		return Finished
	case !h.core.waiting():
		return Runnable
	case h.outlook.kind == waitIdle:
		return Idle
	}
	return Waiting
}

func (h *byHand[M]) deadline() (time.Time, bool) {
	if h.ended() || h.core.parked == 0 || h.outlook.until == nil {
		return time.Time{}, false
	}
	return *h.outlook.until, true
}

func (h *byHand[M]) peerEnded(id ID, failed bool) error {
	peer := h.stage.search(id)
	if peer < 0 || peer == h.core.self {
		return fmt.Errorf("lcc: %w: %q is not a peer of %q", ErrCast, string(id), string(h.core.Self()))
	}
	if h.stage.fates[peer] == fateOpen {
		h.stage.recordEnd(peer, failed)
		h.core.unpark()
	}
	return nil
}
