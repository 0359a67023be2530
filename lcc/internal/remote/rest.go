package remote

import (
	"fmt"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/ownership"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A durable machine that rests must be listed, and have its timer stored, before its last delivery is settled.

const (
	// lingerTime is how long a machine may wait before it is listed and its timer is stored, as most end sooner.
	lingerTime = 500 * time.Millisecond
	// nearestHorizon bounds how far ahead the first timer is set, as none can be withdrawn.
	nearestHorizon = time.Hour
)

func (d *durable) rest(s *session, due wire.Instant) (look wire.Instant, _ error) {
	r, c, n := s.record, s.storage, d.endpoint.node
	c.setbacks, c.lingering = 0, 0
	if r.opening == nil {
		return 0, d.restUnopened(s)
	}
	if err := s.awaitSentIfDone(); err != nil {
		return 0, err
	}
	if c.unsent.Any() {
		// The machine is active, which stands for its deliveries and for its timer.
		s.settleTaken(0)
		return due, nil
	}
	want := backend.Waiting
	switch {
	case s.hasIntake() || len(s.deferred)+len(r.unreadable) > 0 || r.made && r.machine.AsksHandler():
		want = backend.Active
	case r.done():
		want = backend.Ended
	}
	if c.lingerEnd == 0 {
		c.lingerEnd = s.now.Add(lingerTime)
	}
	stored := c.machine.Status()
	state := stored.State
	timed := due == 0 || s.now < r.alarm && r.alarm <= due
	covered := state == backend.Active || s.wouldBeRedelivered()
	if (state != want || !timed) && covered && s.now < c.lingerEnd && !r.done() {
		s.settleTaken(1)
		if state == backend.Active {
			s.settleTaken(0)
		}
		c.lingering = len(s.taken)
		return wire.Earlier(due, c.lingerEnd), nil
	}
	c.lingerEnd = 0
	if !timed {
		alarm := min(due, s.now.Add(max(nearestHorizon, s.now.Since(r.began))))
		if err := d.storeTimer(s.name, r.began, alarm); err != nil {
			return 0, err
		}
		r.alarm = alarm
	}
	for _, a := range s.taken {
		a.Finished = true
	}
	// Whoever inspects the machine reads the snapshot, which must not show it at work or in trouble for all of a long wait.
	misleads := !r.ended() && r.waits() && (!r.savedResting || r.savedUnreadable != len(r.unreadable) || stored.Reason != "" && r.calling.calls.Setback() == nil)
	if state != want || c.machine.NeedsTidying(r.journalUse()) || misleads {
		err := d.save(s, func(stored ownership.Status) backend.State {
			if stored.Holds {
				return backend.Active
			}
			return want
		})
		if err != nil {
			return 0, err
		}
	}
	s.settleTaken(0)
	if r.done() {
		return 0, nil
	}
	look, quiet := wire.Earlier(due, d.reportUnanswered(s)), s.now.Since(s.used)
	switch {
	case s.callers.First() != nil:
		// Another process may be the one to end the machine, if this one has been cut off.
		return wire.Earlier(look, s.now.Add(min(max(quiet/2, lingerTime), n.config.Patience))), nil
	case r.machine.NeedsMemory() && !r.ended():
		// It must stay, and need only learn some day if another process has taken it over.
		return wire.Earlier(look, s.now.Add(max(quiet, n.config.Patience))), nil
	case quiet >= n.config.Patience && len(s.pending)+len(s.deferred) == 0 && d.endpoint.serves(r.role):
		// Without a service the endpoint would close, and no timer would bring the machine back.
		s.vacate()
	}
	return wire.Earlier(look, s.now.Add(n.config.Patience)), nil
}

// reportUnanswered has the starter log the peers that nobody seems to serve. It returns when to look again, if at all.
func (d *durable) reportUnanswered(s *session) wire.Instant {
	if !s.record.isStarter {
		return 0
	}
	// An agent that is served reports after a quarter of the patience.
	wait := d.endpoint.node.config.Patience / 3
	silent, again := s.storage.silence.Check(&s.record.peers, s.now, wait)
	if news := d.silences.News(silent, s.now); len(news) > 0 {
		d.endpoint.warn("lcc: mail waits for an agent that nobody seems to serve", s.name,
			fmt.Errorf("%w: %s has not answered within %v", rules.ErrNotServed, rules.QuoteIDs(news), wait))
	}
	return again
}

// restUnopened ends the turn of a session that has at most packets which wait for their opening, or cannot be read.
func (d *durable) restUnopened(s *session) error {
	if unreadable := s.record.unreadable; len(unreadable) > 0 {
		s.settleTaken(0)
		return &unableError{cause: fmt.Errorf("%w: %v", errFirstUnreadable, s.record.whyUnreadable())}
	}
	for _, a := range s.taken {
		a.Finished = true
	}
	if m := s.storage.machine; m.Status().State != backend.Brief || m.NeedsTidying(s.record.journalUse()) {
		if err := d.save(s, s.stateAfterStep); err != nil {
			return err
		}
	}
	s.settleTaken(0)
	if len(s.deferred) == 0 {
		s.vacate()
	}
	return nil
}

func (d *durable) storeTimer(conversation string, began, due wire.Instant) error {
	packet := d.endpoint.packet(d.endpoint.agent, (&wire.Envelope{Timer: due}).Whole(conversation, began))
	packet.Due = due.Time()
	err, _ := d.timers.Do(packet)
	return err
}
