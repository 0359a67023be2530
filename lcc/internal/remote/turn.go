package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// turn receives, steps, commits, publishes and acknowledges.
func (s *session) turn() error {
	mode := s.endpoint.mode
	if s.record == nil && len(s.pending) == 0 && s.callers.Empty() && s.asked&requestTakeOver == 0 {
		s.vacate()
		return nil
	}
	if err := mode.acquire(s); err != nil {
		return err
	}
	s.admitCallers()
	if err := s.takeIn(); err != nil {
		return err
	}
	if s.record.opening != nil {
		if err := s.advance(); err != nil {
			return err
		}
	}
	if err := mode.commit(s); err != nil {
		return err
	}
	s.callers.Confirm()
	if s.record.ended() {
		if err := s.finish(); err != nil {
			return err
		}
	}
	return s.rest()
}

// stepsPerTurn bounds the steps without output between commits.
const stepsPerTurn = 64

// advance lets the machine do what it can before its output must go out.
func (s *session) advance() error {
	r, n := s.record, s.endpoint.node
	// A commit would make this process the owner of a machine that is parked for want of an OnEnd, which it may lack too.
	if r.end.due && r.values != nil && s.storage != nil && s.storage.machine.Status().State == backend.Parked {
		if err := s.build(); err != nil {
			return err
		}
	}
	if r.done() {
		return nil
	}
	if err := s.takePlace(&n.config.Limits, false); err != nil && !r.ended() {
		return s.endpoint.noPlace(r.role, running, err)
	}
	r.halt(s.show())
	if r.isStarter && r.identity.scope.Parent.Err() != nil {
		r.halt(rules.ContextError(r.identity.scope.Parent))
	}
	if err := s.stayParked(); err != nil {
		return err
	}
	if r.made && !r.ended() {
		if err := s.build(); err != nil {
			return err
		}
	}
	if r.failing() == nil && !r.ended() {
		if err := s.takeInStoredOrder(); err != nil {
			return err
		}
	}
	if r.submitted && r.failing() == nil && !r.ended() {
		r.openEagerPeers()
	}
	r.submitted = false
	if r.volatile {
		r.checkContact()
	}
	r.callsBefore = r.keys.Count()
	r.stepsBegan = s.now
	for range stepsPerTurn {
		s.applyTime()
		if r.ended() || r.failing() != nil || r.announcing || !r.runnable() {
			break
		}
		s.step()
		if r.outbox.HasMessages() || r.mustYield() || r.ended() {
			break
		}
		if err := s.takeIn(); err != nil {
			return err
		}
	}
	if err := cmp.Or(r.setback, s.unfinishedCall()); err != nil {
		return err
	}
	if r.interrupted.Load() || r.ended() {
		r.failure = cmp.Or(s.show(), r.failure)
	}
	if cause := r.failing(); cause != nil {
		r.fail(cause)
	}
	r.noteChanges()
	r.warnSenders(s.taken)
	r.conclude(s.asked&requestCancel != 0 || n.halted.Load())
	return nil
}

func (s *session) step() {
	r := s.record
	r.feeding, r.stepped = false, true
	r.call(func() { r.machine.Step() })
	r.order.stepped(r)
	if r.calling.answers.Recalled() && r.waits() && r.machine.AsksHandler() {
		s.asked |= requestWake // a new owner asks again, and an earlier answer does not count for that
	}
	s.now = s.endpoint.node.now()
}

// An unableError says that this process cannot run a machine now, though another might.
type unableError struct {
	cause error
	// Such a process would offer one of kinds, if any could be asked.
	kinds []string
	// trouble is set if a handler call has failed for good.
	trouble *wire.Trouble
}

func (e *unableError) Error() string { return e.cause.Error() }
func (e *unableError) Unwrap() error { return e.cause }

// noPlace is the error for a machine that the node has no room for, or will not take on as it is stopping.
func (e *endpoint) noPlace(role machine.Role, job offer, cause error) error {
	if cause != rules.ErrClosed {
		return &unableError{cause: cause}
	}
	return &unableError{cause: cause, kinds: []string{kindOf(e.protocol.Fingerprint, e.protocol.Roles[role].Name, job)}}
}

func (e *endpoint) notServed(role machine.Role, job offer) error {
	name := e.protocol.Roles[role].Name
	return &unableError{cause: fmt.Errorf("%w: there is no handler for the role %s", rules.ErrNotServed, name), kinds: []string{kindOf(e.protocol.Fingerprint, name, job)}}
}

// build makes the machine, unless it is in memory.
func (s *session) build() error {
	r := s.record
	if r.logic != nil {
		return nil
	}
	var factory machine.Factory
	service := s.endpoint.service(r.role)
	switch first := s.callers.First(); {
	case first != nil:
		factory, service = first.Build, first.Service
	case service != nil:
		factory = service.Build
	default:
		return s.endpoint.notServed(r.role, running)
	}
	s.intercept(service)
	logic := r.callFactory(factory)
	if logic == nil {
		return nil
	}
	if r.values != nil {
		if err := wire.RestoreVariables(r.machine.Visit, r.values); err != nil {
			return fmt.Errorf("%w: %w", rules.ErrBadSnapshot, err)
		}
	}
	r.logic, r.values = logic, nil
	if !r.volatile && r.isStarter { // whose own types were checked when it began
		r.halt(wire.CheckTypes(r.machine.VisitHandler))
	} else if !r.volatile {
		r.halt(wire.CheckTypes(r.machine.Visit))
	}
	return s.endpoint.mode.claim(s)
}

// finish calls the OnEnd of a machine whose end is on record, and answers its callers.
func (s *session) finish() error {
	r := s.record
	if r.end.due && !r.end.called {
		if r.values != nil {
			if err := s.build(); err != nil {
				return err
			}
		}
		r.end.called = true
		r.identity.record = nil
		s.show()
		r.callOnEnd()
	}
	if err := r.machine.Status().Err; r.end.due && err != nil && !s.callers.Awaited() {
		driver.LogFailure(r.identity.context.WithoutCancel(), r.config, s.endpoint.service(r.role), s.endpoint.protocol.Name, err, s.wasCancelled())
	}
	r.end.due = false
	ready, lost, err := s.endpoint.mode.ended(s)
	if err != nil || !ready {
		return err
	}
	if r.done() || !r.isStarter {
		s.settleTaken(0)
		s.leavePlace()
	}
	r.resolveCallers(lost)
	return nil
}

// wasCancelled reports whether somebody has cancelled the machine or its starter.
func (s *session) wasCancelled() bool {
	l := s.record.links.Of(s.record.opening.Starter)
	if stored, ok := errors.AsType[*wire.StoredError](s.record.machine.Status().Err); ok && stored.Is(context.Canceled) {
		return true // it has ended in another process, which knew
	}
	return s.asked&requestCancel != 0 || l != nil && l.End == wire.EndCancelled || s.stopCause() == context.Canceled
}

// rest ends a turn, and arranges for the next.
func (s *session) rest() error {
	r := s.record
	s.asked &= requestCancel | requestWake | requestTaskEnded
	var due wire.Instant
	if r.opening != nil && !r.done() {
		due = r.nextDue()
		s.again = s.again || r.runnable() || s.asked&requestWake != 0 && r.waits() || due != 0 && due <= s.now
	}
	s.again = s.again || s.canTakeIn()
	if s.again {
		s.settleTaken(1) // the last stands for the work that is left
		return nil
	}
	look, err := s.endpoint.mode.rest(s, due)
	switch {
	case err != nil || s.disposable:
		return err
	case len(s.deferred) > 0:
		look = wire.Earlier(look, s.now.Add(min(s.endpoint.node.tick(), inbound.HoldTime)))
	case r.done() && s.callers.First() == nil:
		if r.end.owed == "" && len(r.outbox.Sealed()) == 0 {
			s.closedAt = r.began
		}
		s.leavePlace()
		s.disposable = true
		return nil
	}
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	s.view.ended = r.ended()
	r.showStates(&s.view)
	s.timer.RingBy(look, s.now)
	return nil
}
