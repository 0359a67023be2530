package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// takeIn applies the pending packets, but for those that the machine is too far behind for.
func (s *session) takeIn() error {
	pending, budget := s.pending, halfWindow
	if s.durable() {
		budget = min(budget, s.store.MaxSnapshot()/8)
	}
	behind := s.behind(budget)
	s.pending = pending[:0]
	for i, a := range pending {
		if a.Seq != 0 && (budget < 0 || behind && !s.heldBackBy(a.from)) {
			s.pending, s.again = append(s.pending, a), s.again || !behind
			continue
		}
		if behind && a.Count > 0 && rules.Overfull(&s.config.Limits, s.machine.Status().Unread) {
			s.draftTo(s.opening.Number(a.from)).Full = true // each holds the other back
		}
		budget -= len(a.Messages)
		if err := s.takeOne(a); err != nil {
			s.pending = append(s.pending, pending[i:]...)
			return err
		}
	}
	if len(s.pending) == 0 && cap(s.pending) > keptArrivals {
		s.pending = nil
	}
	return nil
}

// behind reports whether the machine has enough to get on with. What it does not take
// in is not acknowledged, and that slows its senders down.
func (s *session) behind(budget int) bool {
	if s.opening == nil || s.ended() || s.waits() || s.machine.Status().Unread == 0 {
		return false
	}
	unread := s.machine.Status().Unread
	return rules.Overfull(&s.config.Limits, unread+1) || (unread >= window || s.stored.size > 2*budget) && (s.feeding || s.heldBack())
}

func (s *session) heldBackBy(peer value.ID) bool {
	agent := s.opening.Number(peer)
	return agent >= 0 && s.links[agent] != nil && s.links[agent].blocked()
}

// takeOne applies or settles a packet. After an error it has done neither.
func (s *session) takeOne(a *arrival) error {
	var opening *wire.Opening
	if a.Opening != nil {
		var err error
		if opening, err = s.readOpening(a.Opening); err == nil && opening.Number(a.from) < 0 {
			err = errNotInCast
		}
		if err != nil {
			s.setAside(a, err)
			return nil
		}
	}
	if s.opening != nil && a.Began > s.began && opening != nil && s.done() && len(s.callers) == 0 && !s.dirty && !s.endDue {
		revision := s.revision // the id is being used again
		s.settleUnacked(0)
		s.dismiss()
		s.startAfresh(revision)
	}
	switch {
	case s.opening == nil && opening == nil:
		s.takeStray(a)
		return nil
	case s.opening == nil:
		return s.join(a, opening)
	case a.Began != s.began && opening != nil:
		return s.refuse(a, opening, fmt.Errorf("the conversation id is %w", rules.ErrDuplicate))
	case a.Began != s.began && a.Seq > 1 && a.Began > s.began && s.done() && wire.Now() < a.Began.Add(s.patience()):
		a.retry(s.tick()) // until its opening has come
	case a.Began != s.began && a.Began > s.began && a.Seq != 0:
		s.setAside(a, errors.New("it is of another conversation with the same id"))
	case a.Began != s.began:
		a.done()
	case s.done():
		s.takeLate(a)
	case opening != nil && !sameCast(opening.Cast, s.opening.Cast):
		s.setAside(a, fmt.Errorf("%w: it differs from the one that the conversation began with", rules.ErrCast))
	case a.Timer > wire.Now():
		a.retry(a.Timer.Since(wire.Now()))
	default:
		s.takeFromPeer(a)
	}
	return nil
}

var (
	errNotInCast        = errors.New("the sender is not in the cast")
	errReportOfStranger = errors.New("a report names an agent that is not in the cast")
)

// join opens the conversation for a packet that has its opening.
func (s *session) join(a *arrival, c *wire.Opening) error {
	self := c.Number(s.agent)
	service, limits := s.service(c.RoleOf[self]), &applyTo(c, s.node.Config, false).Limits
	switch now := s.now; {
	case self == c.Starter:
		s.setAside(a, errors.New("it names its receiver as the starter"))
		return nil
	case a.Began > now.Add(maxSkew):
		s.setAside(a, errors.New("the conversation begins in the future"))
		return nil
	}
	if err := tooOld(limits, a.Began, s.now); err != nil {
		s.setAside(a, err)
		return nil
	}
	err := errElsewhere
	if service != nil && service.Serving() {
		err = s.takePlace(limits, false)
	}
	if err != nil && s.durable() {
		return err
	} else if err != nil {
		return s.refuse(a, c, err)
	}
	strays, dirty := s.early, s.dirty
	s.early = nil
	s.begin(c, a.Began, context.WithoutCancel(service.Ctx), s.node.Config)
	s.made, s.unreported = eager(c, self), true
	if !s.takeFromPeer(a) {
		s.startAfresh(s.revision)
		s.early, s.dirty = strays, dirty
		return nil
	}
	s.dirty, s.early = true, append(s.early, strays...)
	s.strays.Add(-s.strayBytes)
	s.strayBytes = 0
	s.takeEarly()
	return nil
}

// maxSkew is how far ahead another node's clock may be.
const maxSkew = time.Hour

// refuse declines to join a conversation, and says so as an agent that has failed.
func (s *session) refuse(a *arrival, c *wire.Opening, reason error) error {
	for _, to := range slices.Compact([]value.ID{a.from, c.StarterID()}) {
		if err := s.reply(a, to, wire.Envelope{Seq: 1, End: wire.EndFailed}); err != nil && s.durable() {
			return err
		}
	}
	s.setAside(a, reason)
	return nil
}

// maxStrayBytes bounds what a volatile node holds for conversations that it does not know.
const maxStrayBytes = 64 << 20

// takeStray deals with a packet of a conversation whose opening has not come.
func (s *session) takeStray(a *arrival) {
	size := int64(len(a.data)) + 2048 // the session counts too
	switch now := wire.Now(); {
	case a.ToSelf() && s.durable() && now < a.Began.Add(recoveryTime+s.patience()):
		a.retry(s.tick()) // the first snapshot may be on its way
	case a.Seq == 0:
		a.done()
	case a.Seq == 1 || a.Seq > maxGap || tooOld(&s.node.Config.Limits, a.Began, now) != nil:
		s.setAside(a, errors.New("the conversation is unknown"))
	case !s.durable() && s.strays.Load()+size > maxStrayBytes:
		s.setAside(a, errors.New("the conversation is unknown, and too many packets wait for an opening"))
	case s.keepEarly(a) && !s.durable():
		s.strays.Add(size)
		s.strayBytes += size
	}
}

// takeLate deals with a packet for a machine whose part is over.
func (s *session) takeLate(a *arrival) {
	var key string
	if s.owed != "" || s.cause != "" {
		key = s.packetKey(a.from, s.agent, a.data)
	}
	// Only the packet that stands for the last commit has it carried out again. If any
	// did, two tombstones would answer each other for ever.
	if key != "" && (key == s.owed || key == s.cause) || a.ToSelf() && len(s.outbox) > 0 {
		s.unacked, s.endDue = append(s.unacked, a), s.endDue || key != "" && key == s.owed
		return
	}
	s.answerForClosed(a)
}

// takeFromPeer applies a packet of this conversation, and reports whether it was in order.
func (s *session) takeFromPeer(a *arrival) bool {
	if a.ToSelf() {
		if a.Wake != "" {
			s.asked |= requestWake
		}
		s.unacked = append(s.unacked, a)
		return true
	}
	from := s.opening.Number(a.from)
	mail, err := s.vet(a, from)
	if err != nil {
		s.setAside(a, err)
		return false
	}
	l := s.link(from)
	l.Heard, l.silence = true, 0
	if s.owed != "" && s.owed == s.packetKey(a.from, s.agent, a.data) {
		s.endDue = true
	}
	switch {
	case a.Seq > l.Received+1:
		l.promised = max(l.promised, a.Seq)
		s.keepEarly(a)
		return true
	case a.Seq == 0 || a.Seq == l.Received+1:
		s.apply(a, from, mail)
		s.takeEarly()
	}
	s.unacked = append(s.unacked, a)
	return true
}

// vet checks a packet against the protocol and the cast, and decodes its messages unless it is a repeat.
func (s *session) vet(a *arrival, from int) (mail []machine.AnyEnvelope, _ error) {
	if from < 0 {
		return mail, errNotInCast
	}
	c, l := s.opening, s.links[from]
	if l == nil {
		l = new(link)
	}
	switch {
	case a.Count > 0 && !hears(c, s.self, from):
		return mail, fmt.Errorf("the role %s receives nothing from %s", c.Spec(s.self).Name, c.Spec(from).Name)
	case a.Report != nil && !s.isStarter:
		return mail, errors.New("only the starter takes reports")
	case from != c.Starter && (a.End == wire.EndCancelled || a.Over != "" && (a.Over != wire.OverLost || !s.isStarter || s.durable())):
		return mail, errors.New("only the starter can end the conversation")
	case a.End != "" && from == s.self:
		return mail, errors.New("an agent does not tell itself of its end")
	case a.Seq > l.Received+maxGap || a.Sent > l.Received+maxGap && len(s.pending) == 0 || a.Ack > l.Sent:
		return mail, fmt.Errorf("its numbers are far from the %d items received and %d sent", l.Received, l.Sent)
	case a.Seq != 0 && a.Seq <= l.Received && a.Seq+a.Items()-1 > l.Received:
		return mail, errors.New("it overlaps an earlier packet")
	case a.Seq > l.Received && s.hasEnded(from) && !s.over && from != s.self:
		return mail, errors.New("it comes after its sender's end")
	case a.Seq > l.Received && int64(l.unread)+a.Count > int64(s.config.Limits.Mailbox)+maxGap:
		return mail, rules.MailboxFull(&s.config.Limits, s.agent)
	}
	if a.Report != nil && !holdsAll(c, a.Report.Counts) {
		return mail, errReportOfStranger
	}
	if a.Count == 0 || a.Seq <= l.Received {
		return mail, nil
	}
	text := jsontext.Scan(a.Messages)
	for range text.Elements() {
		e, err := s.scanMail(&text, from)
		if err != nil {
			return mail, err
		}
		mail = append(mail, e)
	}
	return mail, text.Finish()
}

func (s *session) scanMail(text *jsontext.Scanner, from int) (machine.AnyEnvelope, error) {
	mail, err := wire.ScanMessage(text, s.opening.Cast, from, s.self)
	if err != nil {
		return nil, err
	}
	return mail, s.shared.CheckSize(mail)
}

// apply carries out a packet whose turn has come.
func (s *session) apply(a *arrival, from int, mail []machine.AnyEnvelope) {
	l := s.link(from)
	if a.Seq != 0 {
		l.Received, l.gap = l.Received+a.Items(), 0
		s.moved, s.dirty, s.unreported = s.now, true, true
	}
	if a.Count > 0 && !s.ended() {
		l.unread += int(a.Count)
		s.made = true
		for _, mail := range mail {
			s.machine.Deliver(mail)
		}
	}
	if a.End != "" {
		s.recordPeerEnd(from, a.End != wire.EndFinished)
		if a.End == wire.EndCancelled && s.cancelsWithStarter() {
			s.halt(context.Canceled)
		}
	}
	if a.Report != nil && (l.Report == nil || l.Report.Number < a.Report.Number) {
		l.Report, s.dirty = a.Report, true
	}
	if a.Ack > l.Acked {
		l.Acked, s.dirty = a.Ack, true
	}
	if a.Closed && !l.Closed {
		// A notice that is owed should have come first, and may yet.
		owed := s.isStarter || !s.ended() && (from == s.opening.Starter || hears(s.opening, s.self, from))
		if l.Closed, s.dirty = !owed, true; owed {
			l.Acked, l.promised = l.Sent, max(l.promised, l.Received+1)
		}
	}
	l.promised = max(l.promised, a.Sent)
	if a.Ask || a.Probe {
		d := s.draftTo(from)
		d.Ack, d.Closed = l.Received, s.ended() && !s.isStarter && !a.Probe
		if a.Probe {
			d.Sent = l.Sent
		}
	}
	if a.Full {
		s.halt(rules.MailboxFull(&s.config.Limits, a.from))
	}
	if a.Over != "" && !s.over {
		s.verdict, s.dirty = a.Over, true
	}
}

// halt makes the machine fail in this turn.
func (s *session) halt(cause error) {
	if s.failure == nil {
		s.failure = cause
	}
}

func (s *session) cancelsWithStarter() bool {
	return s.opening.CancelPeers || driver.CancelsWithStarter(s.config, s.service(s.role))
}

// keepEarly holds a packet until those before it have come, and reports whether it is new.
func (s *session) keepEarly(a *arrival) bool {
	size, room := len(a.data), 16*halfWindow+2*s.network.MaxPacket()
	if s.durable() {
		room = s.store.MaxSnapshot() / 4
	}
	for _, held := range s.early {
		if held.from == a.from && held.Seq == a.Seq && held.Began == a.Began {
			s.unacked = append(s.unacked, a)
			return false
		}
		size += len(held.data)
	}
	switch {
	case !json.Valid(a.data) || wire.CheckName(string(a.from)) != nil:
		s.setAside(a, errors.New("it is not JSON"))
	case size > room && s.durable():
		a.retry(min(s.tick(), time.Second))
	case size > room:
		s.setAside(a, errors.New("too many packets have come before their turn"))
	default:
		held := &arrival{from: a.from, data: bytes.Clone(a.data)}
		held.Parse(held.data)
		s.early, s.unacked, s.dirty = append(s.early, held), append(s.unacked, a), true
		return true
	}
	return false
}

// takeEarly applies the held packets whose turn has come.
func (s *session) takeEarly() {
	for len(s.early) > 0 {
		i := slices.IndexFunc(s.early, func(a *arrival) bool {
			from := s.opening.Number(a.from)
			return from < 0 || a.Began != s.began || a.Seq <= s.link(from).Received+1
		})
		if i < 0 {
			return
		}
		a, from := s.early[i], s.opening.Number(s.early[i].from)
		s.early, s.dirty = slices.Delete(s.early, i, i+1), true
		if a.Began != s.began {
			continue
		}
		if mail, err := s.vet(a, from); err != nil {
			s.setAside(a, err)
		} else if a.Seq == s.links[from].Received+1 {
			s.apply(a, from, mail)
		}
	}
}
