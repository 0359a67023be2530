package lcc

import (
	"cmp"
	"fmt"
	"slices"
)

// stepsPerTurn bounds the steps without output between looks at the queue.
const stepsPerTurn = 64

func (s *seat[M]) turn() error {
	if s.durable() && s.halted.Load() {
		return ErrClosed
	}
	if s.record == nil && len(s.pending)+len(s.applicants)+len(s.claims) == 0 && s.asked&requestCancel == 0 {
		s.vacate()
		return nil
	}
	if err := s.load(); err != nil {
		return err
	}
	s.takeDesk()
	s.admitClaims()
	if err := s.takeIn(); err != nil {
		return err
	}
	if s.charter == nil {
		return s.restUnopened()
	}
	if !s.spent() || s.endDue || s.dirty || len(s.hand)+len(s.claims) > 0 {
		if err := s.play(); err != nil {
			return err
		}
	}
	return s.rest()
}

// play takes a step and commits it.
func (s *seat[M]) play() error {
	if !s.spent() {
		if err := s.takePlace(s.node.config.limits.Conversations, false); err != nil && !s.ended() {
			return err
		}
	}
	if s.resend {
		if err := s.publish(true); err != nil {
			return err
		}
		s.now = timeNow()
	}
	if err := s.advance(); err != nil {
		return err
	}
	if s.durable() && s.halted.Load() {
		return ErrClosed
	}
	if !s.spent() {
		s.conclude(s.now)
	}
	if err := s.commit(); err != nil {
		return err
	}
	if s.ended() {
		return s.finish()
	}
	return nil
}

// load brings the record from the store, unless the one in memory will do. If that is
// out of date, the next save says so.
func (s *seat[M]) load() error {
	if s.record != nil {
		attaching := len(s.claims) == 0 && slices.ContainsFunc(s.applicants, func(c *claim[M]) bool { return c.config.attach })
		if !s.durable() || s.dirty || !attaching && !s.suspect() {
			return nil
		}
		if attaching {
			s.forget() // so that the machine is built with the caller's handler
		}
	} else if !s.durable() || s.brandNew() {
		s.startAfresh(0)
		return nil
	}
	data, revision, err := s.store.Load(s.ctx, s.snapshotKey(s.name))
	if s.now = timeNow(); err != nil {
		return err
	}
	if s.record != nil && s.revision == revision {
		return nil
	}
	if s.record != nil {
		s.contested.Store(int64(timeNow().add(s.patience())))
	}
	s.forget()
	s.startAfresh(revision)
	if revision == 0 {
		if len(s.claims) > 0 {
			return fmt.Errorf("%w: it is no longer in the store", ErrBadSnapshot)
		}
		return nil
	}
	if err := s.restore(data); err != nil {
		return fmt.Errorf("%w: %w", ErrBadSnapshot, err)
	}
	return nil
}

// brandNew reports whether the seat is for an id that has just been made up.
func (s *seat[M]) brandNew() bool {
	return len(s.pending) == 0 && len(s.applicants) == 1 && s.applicants[0].config.conversation == "" && !s.applicants[0].tried
}

// suspect reports whether this turn must not rely on the record in memory.
func (s *seat[M]) suspect() bool {
	if s.charter == nil || len(s.applicants) > 0 || instant(s.contested.Load()) > s.turnBegan {
		return true
	}
	if s.asked&requestLook != 0 && len(s.pending) == 0 && s.pinned() {
		return true
	}
	return slices.ContainsFunc(s.pending, func(a *arrival) bool {
		var l link
		if from := s.charter.search(a.from); from >= 0 && s.links[from] != nil {
			l = *s.links[from]
		}
		return a.own() || a.began != s.began || a.seq > l.received+window || a.ack > l.sent
	})
}

// advance lets the machine do what it can before its output must go out.
func (s *seat[M]) advance() error {
	now, stop := s.now, s.show()
	if !s.durable() {
		if s.checkContact(now); s.halted.Load() {
			s.halt(errNodeClosed)
		}
	}
	if now >= s.expires() {
		s.halt(s.stage.limits.tooOld())
	}
	if s.ended() {
		if s.notified && !s.over && (now >= s.expires() || s.halted.Load()) {
			s.over, s.dirty = true, true
		}
		return nil
	}
	if s.made {
		if err := s.build(); err != nil {
			return err
		}
	}
	if wake := s.wakeTime(); wake != 0 && wake <= now {
		s.core.unpark()
	}
	if s.asked&requestWake != 0 && s.made {
		s.wakes++
		s.dirty, s.reportedAt = true, 0
		s.core.unpark()
	}
	s.asked &^= requestWake
	s.callsBefore = s.context.calls
	failing := cmp.Or(stop, s.doom, s.verdict.failure(&s.stage.limits))
	for n := 0; n < stepsPerTurn && failing == nil && !s.unannounced && s.written == 0 && s.runnable(); n++ {
		s.feeding, s.stepped = false, true
		s.step(&s.context)
		for e := s.sent.pop(); e != nil; e = s.sent.pop() {
			s.core.blanks.put(e) // it was encoded as it was sent
		}
		if s.context.stopped.Load() || s.core.hasInbox.Load() {
			break
		}
	}
	if s.context.stopped.Load() || s.ended() {
		failing = cmp.Or(s.show(), failing)
	}
	if failure, ok := s.err.(*Error); ok {
		failure.Err = withCause(failure.Err, failing)
	}
	if failing != nil {
		s.fail(failing)
	}
	s.noteChanges()
	s.warnSenders()
	return nil
}

// failure returns the error of a verdict that stops a machine whatever it is doing.
func (v verdict) failure(limits *Limits) error {
	if v == overDeadlock {
		return nil
	}
	return v.cause(limits)
}

// warnSenders fails those who keep filling the mailbox of a machine that takes nothing from it.
func (s *seat[M]) warnSenders() {
	if s.ended() || s.core.mail.size <= s.stage.limits.Mailbox || !s.core.waiting() {
		return
	}
	for _, a := range s.hand {
		if from := s.charter.search(a.from); a.count > 0 && !s.gone(from) {
			s.draftTo(from).full = true
		}
	}
}

// build makes the machine, unless it is in memory.
func (s *seat[M]) build() error {
	if s.core.machine != nil {
		return nil
	}
	var m machine
	if len(s.claims) > 0 {
		m = s.claims[0].build(&s.core)
	} else if service := s.service(s.core.role); service == nil {
		return errElsewhere
	} else if m = s.callFactory(service); m == nil {
		return nil
	}
	if s.values != nil {
		if err := restoreVariables(m, s.values); err != nil {
			return fmt.Errorf("%w: %w", ErrBadSnapshot, err)
		}
	}
	s.core.machine, s.values = m, nil
	if s.durable() && !s.leads {
		if err := checkTypes(m.Visit); err != nil {
			s.fail(err)
		}
	}
	return nil
}

// callFactory returns a served machine, or else fails the agent.
func (s *seat[M]) callFactory(service *Service) machine {
	returned := false
	defer func() {
		if !returned {
			s.fail(crashed(recover()))
		}
	}()
	m, err := service.factory.(factory[M])(&s.context, &s.core)
	if returned = true; err != nil {
		s.fail(err)
		return nil
	}
	return m
}
