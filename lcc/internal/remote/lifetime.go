package remote

import (
	"cmp"
	"errors"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// Each agent applies a limit on age that the user has set. The other limits on time depend
// on what all agents are doing, which only the starter knows.

// expiry returns a time before which no limit ends this agent's part, or zero if none will.
func (r *record) expiry() wire.Instant {
	limits := &r.config.Limits
	if r.over || !r.isStarter && limits.Age == 0 {
		return 0
	}
	if !r.isStarter {
		return r.began.Add(limits.Age + time.Microsecond)
	}
	// Most conversations are too young for any limit, and are spared a look at all their agents.
	if soonest := r.began.Add(rules.ShorterLimit(limits)); r.session.now < soonest {
		return soonest
	}
	return wire.NotBefore(rules.Expiry(limits, r.life()))
}

// life returns when the conversation began and was last active, as far as this agent knows.
func (r *record) life() rules.Lifetime {
	now := r.session.now
	if !r.isStarter {
		return rules.Lifetime{Began: r.began.Time(), Active: now.Time(), Excused: now.Time()}
	}
	last := max(r.moved, r.wakeTime(), r.order.fence, r.peers.LastActive())
	if r.stepped {
		last = max(last, now)
	}
	summary := r.peers.Summary(r.standing(), 0)
	summary.HasFailure, summary.Unanswered = len(r.shared.Failed()) > 0, len(r.peers.Unanswered()) > 0
	// A machine that has just been loaded is yet to find out what it waits for.
	summary.HasTimer = summary.HasTimer || r.order.fence != 0
	if r.wasAsking {
		summary.Count[rules.Asking]++
	}
	if rules.IsExcused(&summary) {
		r.excused = now
	}
	return rules.Lifetime{Began: r.began.Time(), Active: last.Time(), Excused: r.excused.Time()}
}

// expire ends this agent's part, because of a limit on time.
func (r *record) expire(cause error) {
	r.halt(cause)
	switch {
	case cause == nil:
	case errors.Is(cause, rules.ErrIdleTooLong) || r.config.Limits.Age == 0:
		r.verdict = cmp.Or(r.verdict, wire.OverIdle)
	default:
		r.tooOld = true // as the others find by themselves
	}
}

// pastSetAge returns the error of a conversation that has passed a limit on age that the user has set, or nil.
func pastSetAge(limits *rules.Limits, began, now wire.Instant) error {
	if limits.Age != 0 && now.Since(began) > limits.Age {
		return rules.TooOld(limits)
	}
	return nil
}

// remindEnded keeps the tombstones of an old conversation stored. If one were removed, an agent that
// wrote to it for the first time would begin its machine again. The starter looks at least once a day.
func (r *record) remindEnded() {
	now := r.session.now
	if r.volatile || r.config.Limits.Age != 0 || now.Since(r.began) < rules.DefaultAge/2 || now.Since(r.reminded) < rules.DefaultIdle/2 {
		return
	}
	r.reminded = now
	for agent := range r.opening.IDs {
		if agent != r.self && r.peers.HasEnded(agent) {
			r.outbox.To(agent).Probe = true
		}
	}
}

// nextDue returns when the record next needs a turn by itself, or zero.
func (r *record) nextDue() wire.Instant {
	due := wire.Earlier(wire.Earlier(r.wakeTime(), r.reportDue()), r.expiry())
	if r.isStarter && r.config.Limits.Age == 0 {
		due = wire.Earlier(due, max(r.began.Add(rules.DefaultAge/2), r.session.now.Add(rules.DefaultIdle)))
	}
	return due
}

// onTimer asks for a turn, and enforces the limits on time for a handler that is blocked. It needs the lock.
func (s *session) onTimer() {
	if now, end := s.endpoint.node.now(), s.turnLimit(); end != 0 && end <= now {
		s.interrupt(rules.Expired(s.view.limits, s.turnLifetime(), now.Time()))
	} else {
		s.timer.RingBy(end, now)
	}
	s.request(requestLook)
}

func (s *session) turnLifetime() rules.Lifetime {
	return rules.Lifetime{Began: s.view.began.Time(), Active: s.turnBegan.Time(), Excused: s.turnBegan.Time()}
}

// turnLimit returns when the present turn is to be interrupted, or zero. Only the starter applies the default limits.
// A turn that begins after a limit has passed is for mail that came before, and gets a moment for that.
func (s *session) turnLimit() wire.Instant {
	v := &s.view
	if s.turnBegan == 0 || v.record == nil || v.ended || v.limits.Age == 0 && v.limits.Idle == 0 && v.opening.StarterID() != s.endpoint.agent {
		return 0
	}
	end := wire.NotBefore(rules.Expiry(v.limits, s.turnLifetime()))
	if end <= s.turnBegan {
		return s.turnBegan.Add(time.Second)
	}
	return end
}
