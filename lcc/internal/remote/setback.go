package remote

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// mostSetbacks is how many turns may fail in a row before the callers are told.
const mostSetbacks = 8

func (d *durable) setBack(s *session, err error) {
	c, e := s.storage, d.endpoint
	c.endWork()
	stopping := e.ctx.Err() != nil || e.node.closing.Load()
	if stopping {
		s.suspend()
	}
	wasOwned := c.machine.Disown()
	s.forget()
	s.now = e.node.now()
	c.setbacks++
	pause := min(10*time.Millisecond<<min(c.setbacks, 16), e.node.tick())
	owned, isOwned := err.(*ownedError)
	unable, isUnable := err.(*unableError)
	switch {
	case stopping:
		s.giveUp(rules.ErrNodeClosed)
	case !isUnable && errors.Is(err, backend.ErrConflict) || err == errRedo:
		s.asked |= requestTakeOver
		s.again = true
	case isOwned:
		d.follow(s, owned, min(pause, time.Second))
	case err == errNotYet || isUnable && s.now.Since(d.joined) < inbound.HoldTime && unable.trouble == nil && errors.Is(err, rules.ErrNotServed):
		// A program that has just started may be about to serve the role, or to attach.
		s.asked |= requestTakeOver
		s.lookAt(s.now.Add(min(pause, inbound.HoldTime/4)))
	case isUnable || errors.Is(err, rules.ErrBadSnapshot):
		if err := d.passOnOrPark(s, cmp.Or(unable, &unableError{cause: err}), wasOwned); err != nil {
			d.setBack(s, err)
		}
	default:
		e.warn("lcc: a step could not be committed, and will be run again", s.name, err)
		s.callers.TurnAway(err)
		if c.setbacks >= mostSetbacks || s.asked&requestCancel != 0 {
			s.callers.Fail(cmp.Or(s.stopCause(), err))
		}
		s.handBack(pause)
		s.asked |= requestTakeOver
		s.lookAt(s.now.Add(pause))
	}
}

func (d *durable) forward(s *session, to backend.MemberID) {
	d.endpoint.horizon.GiveBack(s.pending, func(a *inbound.Packet) { a.Forward(d.store.Member, to) })
	s.pending = nil
}

// follow leaves a machine to its owner. Callers stay, and look at the store until it has ended or its owner has gone.
func (d *durable) follow(s *session, owned *ownedError, pause time.Duration) {
	e := d.endpoint
	d.forward(s, owned.owner)
	began := owned.stored.Began
	s.admitFollowers(owned.stored)
	if end := owned.stored.End; end != nil && end.Owed != wire.OwedAlways && s.callers.First() != nil {
		d.answerFromStore(s)
	}
	// A caller may have cancelled and left while the machine was being loaded.
	e.mu.Lock()
	s.asked |= s.requests & requestCancel
	s.requests &^= requestCancel
	e.mu.Unlock()
	if s.asked&requestCancel != 0 && began != 0 && e.send(s.name, began, e.agent, wire.Envelope{Cancel: true}) == nil {
		s.dismiss()
	}
	if !s.callers.Awaited() && s.asked&requestCancel == 0 {
		s.callers.Fail(owned)
		s.vacate()
		return
	}
	s.asked |= requestTakeOver
	s.lookAt(s.now.Add(pause))
}

// answerFromStore gives callers the result of a starter that has ended, though its owner still waits for its peers.
func (d *durable) answerFromStore(s *session) {
	s.startAfresh()
	stored := s.storage.machine.Status()
	if err := s.record.restore(stored.Snapshot, stored.State, new(wire.Journal)); err != nil {
		s.callers.Fail(fmt.Errorf("%w: %w", rules.ErrBadSnapshot, err))
	} else {
		s.record.resolveCallers(nil)
	}
	s.forget()
}
