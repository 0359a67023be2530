package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/link"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

// hasIntake reports whether a packet is pending, or has come before its turn and is due now.
func (s *session) hasIntake() bool { return len(s.pending) > 0 || s.record.oldestDue() != 0 }

// takeIn applies those packets, but for the ones that must wait for the machine.
func (s *session) takeIn() error {
	if !s.hasIntake() {
		return nil
	}
	pending, budget, behind, latest := s.pending, link.HalfWindow, s.behind(), s.latestAdmitted()
	s.pending = pending[:0]
	s.record.takeEarly(latest)
	for i, a := range pending {
		r := s.record
		if a.IsMail() && (budget < 0 || latest != 0 && a.Stored > latest || behind && !r.heldBackBy(a.From) || r.awaitsEarlierMail(a)) {
			s.pending = append(s.pending, a)
			continue
		}
		if behind && a.Count > 0 && rules.Overfull(&r.config.Limits, r.machine.Status().Unread) {
			r.outbox.To(r.opening.Number(a.From)).Full = true // each holds the other back
		}
		budget -= len(a.Messages) + len(a.Outside)
		switch err := s.takeOne(a); {
		case err == errNotYet:
			s.deferred = append(s.deferred, a)
		case err != nil:
			s.pending = append(s.pending, pending[i:]...)
			return err
		case !slices.Contains(s.record.unreadable, a):
			s.taken = append(s.taken, a)
		}
		if latest == 0 && s.record.isLive() && a.IsMail() { // it has just begun the machine
			latest = a.Stored.Add(groupSpan)
		}
		s.record.takeEarly(latest)
	}
	if len(s.pending) == 0 {
		s.pending = emptiedList(s.pending)
	}
	s.record.admitNoLater(latest)
	s.record.dropUnreadable()
	return nil
}

// canTakeIn reports whether takeIn would apply a packet.
func (s *session) canTakeIn() bool {
	if !s.hasIntake() {
		return false
	}
	behind, latest := s.behind(), s.latestAdmitted()
	if due := s.record.oldestDue(); due != 0 && (latest == 0 || due <= latest) {
		return true
	}
	return slices.ContainsFunc(s.pending, func(a *inbound.Packet) bool {
		return !a.IsMail() || (latest == 0 || a.Stored <= latest) && (!behind || s.record.heldBackBy(a.From))
	})
}

// behind reports whether the machine has enough to get on with. What it does not take
// in is not acknowledged, and that slows its senders down.
func (s *session) behind() bool {
	r := s.record
	if !r.isLive() || r.waits() || r.machine.Status().Unread == 0 {
		return false
	}
	unread := r.machine.Status().Unread
	return rules.Overfull(&r.config.Limits, unread+1) || unread >= link.Window && (r.feeding || r.heldBack())
}

// takeOne applies a packet, or gives it a refusal. After an error it has done neither.
func (s *session) takeOne(a *inbound.Packet) error {
	var opening *wire.Opening
	if r := s.record; a.Opening != nil {
		opening, a.Refusal = s.endpoint.readOpening(a.Opening)
		if !r.volatile && (r.opening == nil || a.Began > r.began && r.done()) {
			if err := s.leaveToOtherVersion(a); err != nil {
				return err
			}
		}
		if a.Refusal == nil && opening.Number(a.From) < 0 {
			a.Refusal = errNotInCast
		}
		if a.Refusal != nil {
			return nil
		}
	}
	if r := s.record; r.opening != nil && a.Began > r.began && opening != nil && r.done() && s.callers.First() == nil && !r.dirty && !r.end.due {
		s.settleTaken(0) // the id is being used again
		s.dismiss()
		s.startAfresh()
	}
	switch r := s.record; {
	case r.opening == nil && opening == nil:
		return s.takeStray(a)
	case r.opening == nil:
		return s.join(a, opening)
	case a.Began != r.began && opening != nil:
		return s.refuse(a, opening, fmt.Errorf("the conversation id is %w", rules.ErrDuplicate))
	case a.Began > r.began && a.Seq > 1 && r.done() && s.now < a.Stored.Add(s.endpoint.node.config.Patience):
		return errNotYet // until its opening has come
	case a.Began > r.began && a.Seq != 0:
		a.Refusal = errors.New("it is of another conversation with the same id")
	case a.Began != r.began:
	case r.done():
		return s.takeLate(a)
	case opening != nil && !opening.SameCast(r.opening.Cast):
		a.Refusal = fmt.Errorf("%w: it differs from the one that the conversation began with", rules.ErrCast)
	case a.ToSelf():
		s.takeOwn(a)
	default:
		return r.takeFromPeer(a)
	}
	return nil
}

var errNotInCast = errors.New("the sender is not in the cast")

// takeOwn applies a packet that the agent has sent itself. A timer only asks for the turn that it is given.
func (s *session) takeOwn(a *inbound.Packet) {
	r := s.record
	if a.Wake != "" {
		s.asked |= requestWake
	}
	if a.Outside != nil {
		r.takeOutside(a)
	}
	// One that comes from the journal has had its effect.
	if a.Resume && a.Unsettled() {
		s.asked |= requestResume
	}
	if a.Cancel {
		s.asked |= requestCancel
		r.halt(context.Canceled)
	}
	if a.Timer == r.alarm {
		r.alarm = 0 // also if it has come early by this process's clock
	}
}

// takeOutside puts the message of an outside role in the mailbox, unless it is a repeat.
func (r *record) takeOutside(a *inbound.Packet) {
	if r.log.HasKey(a.Key) {
		return
	}
	if r.ended() {
		a.Refusal = errTooLate
		return
	}
	text, author := jsontext.Scan(a.Outside), r.session.endpoint.authorOf(a)
	mail, err := r.scanMail(&text, wire.FromOutside, author, nil)
	if err := cmp.Or(r.otherVersion(a, author), err); err != nil {
		r.refuseUnreadable(a, err)
		return
	}
	r.log.AddKey(a.Key)
	r.noteProgress()
	r.deliver(a, mail)
}

// errTooLate is the refusal of an outside message that was stored in the moment before its machine ended.
var errTooLate = fmt.Errorf("an outside message came when its machine was %w", rules.ErrOver)

// maxSkew is how far ahead another node's clock may be.
const maxSkew = time.Hour

// join opens the conversation for a packet that has its opening.
func (s *session) join(a *inbound.Packet, o *wire.Opening) error {
	e, r := s.endpoint, s.record
	self := o.Number(e.agent)
	role, limits := o.RoleOf[self], &applyTo(o, e.node.config, false).Limits
	switch {
	case self == o.Starter:
		a.Refusal = errors.New("it names its receiver as the starter")
	case a.Began > s.now.Add(maxSkew):
		a.Refusal = errors.New("the conversation begins in the future")
	default:
		a.Refusal = pastSetAge(limits, a.Began, a.Stored)
	}
	if a.Refusal != nil {
		return nil
	}
	var err error
	if !e.joins(role) {
		err = e.notServed(role, joining)
	} else if err = s.takePlace(limits, false); err != nil {
		err = e.noPlace(role, joining, err)
	}
	if err != nil && r.volatile {
		return s.refuse(a, o, err)
	} else if err != nil {
		return err
	}
	strays, dirty := r.early, r.dirty
	r.early = nil
	r.begin(o, a.Began, context.WithoutCancel(e.service(role).Ctx), e.node.config, a.Headers)
	r.made, r.reports.due = o.Eager(self), true
	r.unversioned = e.version != nil && wire.Headers(a.Headers).Version() == ""
	err = r.takeFromPeer(a)
	if err != nil || a.Refusal != nil {
		unreadable := r.unreadable
		s.startAfresh()
		s.record.journaled = r.journaled
		s.record.early, s.record.unreadable, s.record.dirty = strays, unreadable, dirty || r.dirty
		return err
	}
	r.dirty, r.early = true, append(r.early, strays...)
	if s.strayBytes > 0 {
		e.node.strays.Add(-s.strayBytes)
		s.strayBytes = 0
	}
	return nil
}

// refuse declines to join a conversation, and says so as an agent that has failed.
func (s *session) refuse(a *inbound.Packet, o *wire.Opening, reason error) error {
	for _, to := range slices.Compact([]value.ID{a.From, o.StarterID()}) {
		if err := s.endpoint.send(s.name, a.Began, to, wire.Envelope{Seq: 1, End: wire.EndFailed}); err != nil {
			return err
		}
	}
	a.Refusal = reason
	return nil
}

// maxStrayBytes bounds what a volatile node holds for conversations that it does not know.
const maxStrayBytes = 64 << 20

// takeStray deals with a packet of a conversation whose opening has not come.
func (s *session) takeStray(a *inbound.Packet) error {
	n, r := s.endpoint.node, s.record
	size := int64(len(a.Data)) + 2048 // the session counts too
	switch {
	case len(r.unreadable) > 0 && (a.Outside != nil || a.Cancel || a.Over != ""):
		r.holdUnreadable(a) // for the machine that another version will begin
	case a.Seq == 0:
	case a.Seq == 1 || a.Seq > link.MaxGap || pastSetAge(&n.config.Limits, a.Began, a.Stored) != nil:
		a.Refusal = errUnknown
	case !r.volatile:
		return r.keepEarly(a)
	case n.strays.Load()+size > maxStrayBytes:
		a.Refusal = fmt.Errorf("%w, and too many packets wait for an opening", errUnknown)
	default:
		n.strays.Add(size)
		s.strayBytes += size
		return r.keepEarly(a)
	}
	return nil
}

// takeLate deals with a packet for a machine whose part is over.
func (s *session) takeLate(a *inbound.Packet) error {
	r := s.record
	if a.Outside != nil {
		r.takeOutside(a)
	}
	var key string
	if r.end.owed != "" || r.end.cause != "" {
		key = r.packetKey(a)
	}
	// Only the packet that stands for the last commit has it carried out again. If any
	// did, two tombstones would answer each other for ever.
	if key != "" && (key == r.end.owed || key == r.end.cause) || a.ToSelf() && len(r.outbox.Sealed()) > 0 {
		if r.foreign != nil {
			return fmt.Errorf("%w: %w", rules.ErrBadSnapshot, r.foreign)
		}
		r.end.repeated = true
		r.end.due = r.end.due || key != "" && key == r.end.owed
		return nil
	}
	r.dirty = r.dirty || a.Probe && !r.volatile && r.foreign == nil // which keeps the tombstone for longer
	return s.endpoint.answerForClosed(a)
}
