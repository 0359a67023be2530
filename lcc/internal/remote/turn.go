package remote

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// stepsPerTurn bounds the steps without output between looks at the queue.
const stepsPerTurn = 64

func (s *session) turn() error {
	if s.durable() && s.halted.Load() {
		return rules.ErrClosed
	}
	if s.record == nil && len(s.pending)+len(s.applicants)+len(s.callers) == 0 && s.asked&requestCancel == 0 {
		s.vacate()
		return nil
	}
	if err := s.load(); err != nil {
		return err
	}
	s.admitCallers()
	if err := s.takeIn(); err != nil {
		return err
	}
	if s.opening == nil {
		return s.restUnopened()
	}
	if !s.done() || s.endDue || s.dirty || len(s.unacked)+len(s.callers) > 0 {
		if err := s.play(); err != nil {
			return err
		}
	}
	return s.rest()
}

// play takes a step and commits it.
func (s *session) play() error {
	if !s.done() {
		if err := s.takePlace(&s.node.Config.Limits, false); err != nil && !s.ended() {
			return err
		}
	}
	if s.resend {
		if err := s.publish(true); err != nil {
			return err
		}
		s.now = wire.Now()
	}
	if err := s.advance(); err != nil {
		return err
	}
	if s.durable() && s.halted.Load() {
		return rules.ErrClosed
	}
	if !s.done() {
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
func (s *session) load() error {
	if s.record != nil {
		attaching := len(s.callers) == 0 && slices.ContainsFunc(s.applicants, func(c *caller) bool { return c.config.Attach })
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
	if s.now = wire.Now(); err != nil {
		return err
	}
	if s.record != nil && s.revision == revision {
		return nil
	}
	if s.record != nil {
		s.contested.Store(int64(wire.Now().Add(s.patience())))
	}
	s.forget()
	s.startAfresh(revision)
	if revision == 0 {
		if len(s.callers) > 0 {
			return fmt.Errorf("%w: it is no longer in the store", rules.ErrBadSnapshot)
		}
		return nil
	}
	if err := s.restore(data); err != nil {
		return fmt.Errorf("%w: %w", rules.ErrBadSnapshot, err)
	}
	return nil
}

// brandNew reports whether the session is for an id that has just been made up.
func (s *session) brandNew() bool {
	return len(s.pending) == 0 && len(s.applicants) == 1 && s.applicants[0].config.Conversation == "" && !s.applicants[0].tried
}

// suspect reports whether this turn must not rely on the record in memory.
func (s *session) suspect() bool {
	if s.opening == nil || len(s.applicants) > 0 || wire.Instant(s.contested.Load()) > s.turnBegan {
		return true
	}
	if s.asked&requestLook != 0 && len(s.pending) == 0 && s.pinned() {
		return true
	}
	return slices.ContainsFunc(s.pending, func(a *arrival) bool {
		var l link
		if from := s.opening.Number(a.from); from >= 0 && s.links[from] != nil {
			l = *s.links[from]
		}
		return a.ToSelf() || a.Began != s.began || a.Seq > l.Received+window || a.Ack > l.Sent
	})
}

// advance lets the machine do what it can before its output must go out.
func (s *session) advance() error {
	now, stop := s.now, s.show()
	if !s.durable() {
		if s.checkContact(now); s.halted.Load() {
			s.halt(rules.ErrNodeClosed)
		}
	}
	expired := tooOld(&s.config.Limits, s.began, now)
	s.halt(expired)
	if s.ended() {
		if s.notified && !s.over && (expired != nil || s.halted.Load()) {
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
		s.machine.Wake()
	}
	if s.asked&requestWake != 0 && s.made {
		s.wakes++
		s.dirty, s.reportedAt = true, 0
		s.machine.Wake()
	}
	s.asked &^= requestWake
	s.callsBefore = s.calls()
	failing := cmp.Or(stop, s.failure, failureOf(s.verdict, &s.config.Limits))
	for n := 0; n < stepsPerTurn && failing == nil && !s.unannounced && s.written == 0 && s.runnable(); n++ {
		s.feeding, s.stepped = false, true
		s.call(func() { s.machine.Step() })
		if s.mustYield() {
			break
		}
	}
	if s.interrupted.Load() || s.ended() {
		failing = cmp.Or(s.show(), failing)
	}
	if failing != nil {
		s.fail(failing)
	}
	s.noteChanges()
	s.warnSenders()
	return nil
}

// warnSenders fails those who keep filling the mailbox of a machine that takes nothing from it.
func (s *session) warnSenders() {
	if rules.BackPressure(&s.config.Limits, s.activity(), s.machine.Status().Unread) != rules.Fail {
		return
	}
	for _, a := range s.unacked {
		if from := s.opening.Number(a.from); a.Count > 0 && !s.gone(from) {
			s.draftTo(from).Full = true
		}
	}
}

// build makes the machine, unless it is in memory.
func (s *session) build() error {
	if s.logic != nil {
		return nil
	}
	var factory machine.Factory
	if len(s.callers) > 0 {
		factory = s.callers[0].build
	} else if service := s.service(s.role); service != nil {
		factory = service.Build
	} else {
		return errElsewhere
	}
	logic := s.callFactory(factory)
	if logic == nil {
		return nil
	}
	if s.values != nil {
		if err := wire.RestoreVariables(logic, s.values); err != nil {
			return fmt.Errorf("%w: %w", rules.ErrBadSnapshot, err)
		}
	}
	s.logic, s.values = logic, nil
	if s.durable() && !s.isStarter {
		if err := wire.CheckTypes(logic.Visit); err != nil {
			s.fail(err)
		}
	}
	return nil
}
