package remote

import (
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// Stored order is time: mail that was stored before a timer or a limit fell due comes before it, and
// mail that was stored later comes after it, however late this process gets to them.

// An order is what a record needs for that.
type order struct {
	// fence is mostly the time of the timer that the machine last waited for. Later mail is not taken
	// in, until the machine waits again or has taken no message for fenceSteps steps.
	fence wire.Instant
	steps int
	// unseen is when the oldest mail was stored that the machine may not have looked at yet.
	unseen wire.Instant
	// drained is a time by which all mail that was stored has reached the session.
	drained wire.Instant
}

const (
	fenceSteps = 8
	// groupSpan is how far apart mail may have been stored and still be taken in before one step.
	// That step may set a timer which falls between them.
	groupSpan = 10 * time.Millisecond
)

func (o *order) stepped(r *record) {
	o.steps++
	if r.feeding {
		o.steps = 0 // any number of messages may have come in time
	}
	if r.waits() || o.steps >= fenceSteps {
		o.fence, o.steps = r.wakeTime(), 0
	}
	if r.waits() || !r.feeding {
		o.unseen = 0
	}
}

// admitNoLater keeps mail that was stored after a time from a machine that has work, if its role has deadlines.
// It shows a deadline only when it finds no mail, so one that was never short of mail would take late mail too.
func (r *record) admitNoLater(t wire.Instant) {
	if r.opening != nil && r.spec.Deadlines && r.activity() == rules.Busy {
		r.order.fence = wire.Earlier(r.order.fence, t)
	}
}

// latestAdmitted returns the latest time of storing up to which numbered packets may be taken in now, or zero for any.
func (s *session) latestAdmitted() (latest wire.Instant) {
	r := s.record
	if !r.isLive() || r.heldBack() {
		return 0
	}
	oldest := r.oldestDue()
	for _, a := range s.pending {
		if a.IsMail() {
			oldest = wire.Earlier(oldest, a.Stored)
		}
	}
	if oldest != 0 {
		latest = oldest.Add(groupSpan)
	}
	return wire.Earlier(latest, wire.Earlier(r.order.fence, r.expiry()))
}

// mayPass reports whether all mail that was stored by a time, which has come, has had its turn.
func (s *session) mayPass(t wire.Instant) bool {
	r := s.record
	inTime := func(a *inbound.Packet) bool { return a.Stored <= t && (a.IsMail() || !a.ToSelf()) }
	unseen := r.order.unseen != 0 && r.order.unseen <= t && r.machine.Status().Unread > 0
	due := r.oldestDue()
	if (unseen || due != 0 && due <= t || slices.ContainsFunc(s.pending, inTime) && !s.behind()) && !r.heldBack() {
		return false
	}
	if err := s.endpoint.mode.catchUp(t); err != nil {
		r.setback = err
		r.interrupted.Store(true)
		return false
	}
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	if slices.ContainsFunc(s.inbox, inTime) {
		r.hasMail.Store(true)
		return false
	}
	return true
}

// MayPass implements [machine.Interceptor].
func (r *record) MayPass(t time.Time) bool { return r.session.mayPass(wire.NotBefore(t)) }

// applyTime wakes the machine if it has been asked to or its timer is due, and ends a conversation that has passed a limit.
func (s *session) applyTime() {
	r := s.record
	timer, expiry := r.wakeTime(), r.expiry()
	if s.asked&requestTaskEnded != 0 && !r.ended() {
		r.machine.TaskEnded()
	}
	s.asked &^= requestTaskEnded
	// A wake would change the keys of the calls that are being made again.
	if s.asked&requestWake != 0 && !r.calling.isRepeating(r) {
		s.asked &^= requestWake
		if r.made && !r.ended() {
			r.keys.Wakes++
			r.dirty, r.reports.at = true, 0
			r.machine.Wake()
		}
	}
	switch {
	case timer != 0 && timer <= s.now && timer == wire.Earlier(timer, expiry):
		r.machine.Wake()
	case expiry != 0 && expiry <= s.now && s.mayPass(expiry):
		r.expire(rules.Expired(&r.config.Limits, r.life(), s.now.Time()))
	}
}

// awaitsEarlierMail reports whether a packet has an outside message that an earlier one may still be on its way before.
func (r *record) awaitsEarlierMail(a *inbound.Packet) bool {
	return a.Outside != nil && a.Stored > r.order.drained && !r.volatile && r.isLive()
}

// submitTime is how long a submitted conversation takes to reach a process, if there is one that is not overloaded.
const submitTime = 100 * time.Millisecond

// takeInStoredOrder keeps outside messages in the order in which they were stored. An earlier one may be with another
// process, or with one that has died, so it first waits for all such mail. So does a conversation
// that has had to wait for a process since it was submitted, because it may have been cancelled meanwhile.
func (s *session) takeInStoredOrder() error {
	r := s.record
	var latest wire.Instant
	if r.submitted && s.now.Since(r.began) > submitTime {
		latest = s.now
	}
	for _, a := range s.pending {
		if r.awaitsEarlierMail(a) {
			latest = max(latest, a.Stored)
		}
	}
	if latest == 0 {
		return nil
	}
	// A packet that another process has forwarded would hold the wait up until it is settled.
	if err := s.storage.machine.Hold(slices.Concat(s.taken, s.pending)); err != nil {
		return err
	}
	if err := s.endpoint.mode.catchUp(latest); err != nil {
		return err
	}
	r.order.drained = latest
	s.now = s.endpoint.node.now()
	s.endpoint.mu.Lock()
	s.pending = append(s.pending, s.inbox...)
	s.inbox = emptiedList(s.inbox)
	s.endpoint.mu.Unlock()
	inbound.SortByStored(s.pending)
	return s.takeIn()
}
