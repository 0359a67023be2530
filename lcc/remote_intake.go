package lcc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// takeIn applies the pending packets, but for those that the machine is too far behind for.
func (s *seat[M]) takeIn() error {
	pending, budget := s.pending, halfWindow
	if s.durable() {
		budget = min(budget, s.store.MaxSnapshot()/8)
	}
	behind := s.behind(budget)
	s.pending = pending[:0]
	for i, a := range pending {
		if a.seq != 0 && (budget < 0 || behind && !s.heldBackBy(a.from)) {
			s.pending, s.again = append(s.pending, a), s.again || !behind
			continue
		}
		if behind && a.count > 0 && s.core.mail.size > s.stage.limits.Mailbox {
			s.draftTo(s.charter.search(a.from)).full = true // each holds the other back
		}
		budget -= len(a.messages)
		if err := s.takeOne(a); err != nil {
			s.pending = append(s.pending, pending[i:]...)
			return err
		}
	}
	if len(s.pending) == 0 {
		s.pending = emptied(pending)
	}
	return nil
}

// behind reports whether the machine has enough to get on with. What it does not take
// in is not acknowledged, and that slows its senders down.
func (s *seat[M]) behind(budget int) bool {
	if s.charter == nil || s.ended() || s.core.waiting() || s.core.mail.size == 0 {
		return false
	}
	unread := s.core.mail.size
	return unread >= s.stage.limits.Mailbox || (unread >= window || s.stored.size > 2*budget) && (s.feeding || s.heldBack())
}

func (s *seat[M]) heldBackBy(peer ID) bool {
	agent := s.charter.search(peer)
	return agent >= 0 && s.links[agent] != nil && s.links[agent].blocked()
}

// takeOne applies or settles a packet. After an error it has done neither.
func (s *seat[M]) takeOne(a *arrival) error {
	var opening *charter
	if a.opening != nil {
		var err error
		if opening, err = s.readCharter(a.opening); err == nil && opening.search(a.from) < 0 {
			err = errNotInCast
		}
		if err != nil {
			s.setAside(a, err)
			return nil
		}
	}
	if s.charter != nil && a.began > s.began && opening != nil && s.spent() && len(s.claims) == 0 && !s.dirty && !s.endDue {
		revision := s.revision // the id is being used again
		s.releaseHand(0)
		s.dismiss()
		s.startAfresh(revision)
	}
	switch {
	case s.charter == nil && opening == nil:
		s.takeStray(a)
		return nil
	case s.charter == nil:
		return s.join(a, opening)
	case a.began != s.began && opening != nil:
		return s.refuse(a, opening, fmt.Errorf("the conversation id is %w", ErrDuplicate))
	case a.began != s.began && a.seq > 1 && a.began > s.began && s.spent() && timeNow() < a.began.add(s.patience()):
		a.retry(s.tick()) // until its opening has come
	case a.began != s.began && a.began > s.began && a.seq != 0:
		s.setAside(a, errors.New("it is of another conversation with the same id"))
	case a.began != s.began:
		a.done()
	case s.spent():
		s.takeLate(a)
	case opening != nil && !opening.sameCast(s.charter):
		s.setAside(a, fmt.Errorf("%w: it differs from the one that the conversation began with", ErrCast))
	case a.timer > timeNow():
		a.retry(a.timer.since(timeNow()))
	default:
		s.takeFromPeer(a)
	}
	return nil
}

var (
	errNotInCast        = errors.New("the sender is not in the cast")
	errReportOfStranger = errors.New("a report names an agent that is not in the cast")
)

// join opens the conversation for a packet that has its charter.
func (s *seat[M]) join(a *arrival, c *charter) error {
	self := c.search(s.agent)
	service, limits := s.service(c.roleOf[self]), &c.applyTo(s.node.config, false).limits
	switch now := s.now; {
	case self == c.starter:
		s.setAside(a, errors.New("it names its receiver as the starter"))
		return nil
	case a.began > now.add(maxSkew):
		s.setAside(a, errors.New("the conversation begins in the future"))
		return nil
	case now >= a.began.add(limits.Age):
		s.setAside(a, limits.tooOld())
		return nil
	}
	err := errElsewhere
	if service != nil && service.serving() {
		err = s.takePlace(limits.Conversations, false)
	}
	if err != nil && s.durable() {
		return err
	} else if err != nil {
		return s.refuse(a, c, err)
	}
	strays, dirty := s.early, s.dirty
	s.early = nil
	s.begin(c, a.began, context.WithoutCancel(service.ctx), s.node.config)
	s.made, s.unreported = c.eager(self), true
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
func (s *seat[M]) refuse(a *arrival, c *charter, reason error) error {
	for _, to := range slices.Compact([]ID{a.from, c.starterID()}) {
		if err := s.reply(a, to, letter{seq: 1, end: endFailed}); err != nil && s.durable() {
			return err
		}
	}
	s.setAside(a, reason)
	return nil
}

// maxStrayBytes bounds what a volatile node holds for conversations that it does not know.
const maxStrayBytes = 64 << 20

// takeStray deals with a packet of a conversation whose opening has not come.
func (s *seat[M]) takeStray(a *arrival) {
	size := int64(len(a.data)) + 2048 // the seat counts too
	switch now := timeNow(); {
	case a.own() && s.durable() && now < a.began.add(recoveryTime+s.patience()):
		a.retry(s.tick()) // the first snapshot may be on its way
	case a.seq == 0:
		a.done()
	case a.seq == 1 || a.seq > maxGap || now >= a.began.add(s.node.config.limits.Age):
		s.setAside(a, errors.New("the conversation is unknown"))
	case !s.durable() && s.strays.Load()+size > maxStrayBytes:
		s.setAside(a, errors.New("the conversation is unknown, and too many packets wait for an opening"))
	case s.keepEarly(a) && !s.durable():
		s.strays.Add(size)
		s.strayBytes += size
	}
}

// takeLate deals with a packet for a machine whose part is over.
func (s *seat[M]) takeLate(a *arrival) {
	var key string
	if s.owed != "" || s.cause != "" {
		key = s.packetKey(a.from, s.agent, a.data)
	}
	// Only the packet that stands for the last commit has it carried out again. If any
	// did, two tombstones would answer each other for ever.
	if key != "" && (key == s.owed || key == s.cause) || a.own() && len(s.outbox) > 0 {
		s.hand, s.endDue = append(s.hand, a), s.endDue || key != "" && key == s.owed
		return
	}
	s.answerForClosed(a)
}

// takeFromPeer applies a packet of this conversation, and reports whether it was in order.
func (s *seat[M]) takeFromPeer(a *arrival) bool {
	if a.own() {
		if a.wake != "" {
			s.asked |= requestWake
		}
		s.hand = append(s.hand, a)
		return true
	}
	from := s.charter.search(a.from)
	mail, err := s.vet(a, from)
	if err != nil {
		s.setAside(a, err)
		return false
	}
	l := s.link(from)
	l.heard, l.silence = true, 0
	if s.owed != "" && s.owed == s.packetKey(a.from, s.agent, a.data) {
		s.endDue = true
	}
	switch {
	case a.seq > l.received+1:
		l.promised = max(l.promised, a.seq)
		s.keepEarly(a)
		return true
	case a.seq == 0 || a.seq == l.received+1:
		s.apply(a, from, mail)
		s.takeEarly()
	}
	s.hand = append(s.hand, a)
	return true
}

// vet checks a packet against the protocol and the cast, and decodes its messages unless it is a repeat.
func (s *seat[M]) vet(a *arrival, from int) (mail envelopeQueue[M], _ error) {
	if from < 0 {
		return mail, errNotInCast
	}
	c, l := s.charter, s.links[from]
	if l == nil {
		l = new(link)
	}
	switch {
	case a.count > 0 && !c.hears(s.core.self, from):
		return mail, fmt.Errorf("the role %s receives nothing from %s", c.roleName(s.core.self), c.roleName(from))
	case a.report != nil && !s.leads:
		return mail, errors.New("only the starter takes reports")
	case from != c.starter && (a.end == endCancelled || a.over != "" && (a.over != overLost || !s.leads || s.durable())):
		return mail, errors.New("only the starter can end the conversation")
	case a.end != "" && from == s.core.self:
		return mail, errors.New("an agent does not tell itself of its end")
	case a.seq > l.received+maxGap || a.sent > l.received+maxGap && len(s.pending) == 0 || a.ack > l.sent:
		return mail, fmt.Errorf("its numbers are far from the %d items received and %d sent", l.received, l.sent)
	case a.seq != 0 && a.seq <= l.received && a.seq+a.items()-1 > l.received:
		return mail, errors.New("it overlaps an earlier packet")
	case a.seq > l.received && s.stage.fates[from] != fateOpen && !s.over && from != s.core.self:
		return mail, errors.New("it comes after its sender's end")
	case a.seq > l.received && int64(l.unread)+a.count > int64(s.stage.limits.Mailbox)+maxGap:
		return mail, s.core.mailboxFull()
	}
	if a.report != nil && !c.holdsAll(a.report.counts) {
		return mail, errReportOfStranger
	}
	if a.count == 0 || a.seq <= l.received {
		return mail, nil
	}
	text := scanner{data: a.messages}
	for range text.elements() {
		e, err := s.scanMail(&text, from)
		if err != nil {
			return mail, err
		}
		mail.push(e)
	}
	return mail, text.finish()
}

func (s *seat[M]) scanMail(text *scanner, from int) (*Envelope[M], error) {
	e := s.core.blanks.get()
	e.from, e.to = int32(from), int32(s.core.self)
	if s.protocol.scanMessage(text, e, s.charter.roleOf[from], s.core.role); text.err != nil {
		return nil, text.err
	}
	return e, s.core.checkSize(e)
}

// apply carries out a packet whose turn has come.
func (s *seat[M]) apply(a *arrival, from int, mail envelopeQueue[M]) {
	l := s.link(from)
	if a.seq != 0 {
		l.received, l.gap = l.received+a.items(), 0
		s.moved, s.dirty, s.unreported = s.now, true, true
	}
	if a.count > 0 && !s.ended() {
		l.unread += int(a.count)
		s.core.inbox, s.made = mail, true
		s.core.fileInbox()
	}
	if a.end != "" {
		s.recordPeerEnd(from, a.end != endFinished)
		if a.end == endCancelled && s.cancelsWithStarter() {
			s.halt(context.Canceled)
		}
	}
	if a.report != nil && (l.report == nil || l.report.number < a.report.number) {
		l.report, s.dirty = a.report, true
	}
	if a.ack > l.acked {
		l.acked, s.dirty = a.ack, true
	}
	if a.closed && !l.closed {
		// A notice that is owed should have come first, and may yet.
		owed := s.leads || !s.ended() && (from == s.charter.starter || s.charter.hears(s.core.self, from))
		if l.closed, s.dirty = !owed, true; owed {
			l.acked, l.promised = l.sent, max(l.promised, l.received+1)
		}
	}
	l.promised = max(l.promised, a.sent)
	if a.ask || a.probe {
		d := s.draftTo(from)
		d.ack, d.closed = l.received, s.ended() && !s.leads && !a.probe
		if a.probe {
			d.sent = l.sent
		}
	}
	if a.full {
		s.halt(fmt.Errorf("%w: %q has too many unread messages and takes none", ErrMailboxFull, string(a.from)))
	}
	if a.over != "" && !s.over {
		s.verdict, s.dirty = a.over, true
	}
}

// halt makes the machine fail in this turn.
func (s *seat[M]) halt(cause error) {
	if s.doom == nil {
		s.doom = cause
	}
}

func (s *seat[M]) cancelsWithStarter() bool {
	service := s.service(s.core.role)
	return s.charter.cancelPeers || s.stage.cancelPeers || service != nil && service.config.cancelPeers
}

// keepEarly holds a packet until those before it have come, and reports whether it is new.
func (s *seat[M]) keepEarly(a *arrival) bool {
	size, room := len(a.data), 16*halfWindow+2*s.network.MaxPacket()
	if s.durable() {
		room = s.store.MaxSnapshot() / 4
	}
	for _, held := range s.early {
		if held.from == a.from && held.seq == a.seq && held.began == a.began {
			s.hand = append(s.hand, a)
			return false
		}
		size += len(held.data)
	}
	switch {
	case !json.Valid(a.data) || checkName(string(a.from)) != nil:
		s.setAside(a, errors.New("it is not JSON"))
	case size > room && s.durable():
		a.retry(min(s.tick(), time.Second))
	case size > room:
		s.setAside(a, errors.New("too many packets have come before their turn"))
	default:
		held := &arrival{from: a.from, data: bytes.Clone(a.data)}
		held.parse(held.data)
		s.early, s.hand, s.dirty = append(s.early, held), append(s.hand, a), true
		return true
	}
	return false
}

// takeEarly applies the held packets whose turn has come.
func (s *seat[M]) takeEarly() {
	for len(s.early) > 0 {
		i := slices.IndexFunc(s.early, func(a *arrival) bool {
			from := s.charter.search(a.from)
			return from < 0 || a.began != s.began || a.seq <= s.link(from).received+1
		})
		if i < 0 {
			return
		}
		a, from := s.early[i], s.charter.search(s.early[i].from)
		s.early, s.dirty = slices.Delete(s.early, i, i+1), true
		if a.began != s.began {
			continue
		}
		if mail, err := s.vet(a, from); err != nil {
			s.setAside(a, err)
		} else if a.seq == s.links[from].received+1 {
			s.apply(a, from, mail)
		}
	}
}
