package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/link"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// These functions apply the packets of peers to a record.

// heldBack reports whether the machine must wait for a receiver to catch up.
func (r *record) heldBack() bool {
	for agent, l := range r.links.All() {
		if l.Blocked() && !r.peers.Gone(agent) {
			return true
		}
	}
	return false
}

func (r *record) heldBackBy(peer value.ID) bool {
	agent := r.opening.Number(peer)
	return agent >= 0 && r.links.Of(agent) != nil && r.links.Of(agent).Blocked()
}

// warnSenders fails those who keep filling the mailbox of a machine that takes nothing from it.
func (r *record) warnSenders(taken []*inbound.Packet) {
	if rules.BackPressure(&r.config.Limits, r.activity(), r.machine.Status().Unread) != rules.Fail {
		return
	}
	for _, a := range taken {
		if from := r.opening.Number(a.From); a.Count > 0 && a.Refusal == nil && a.Began == r.began && !r.peers.Gone(from) {
			r.outbox.To(from).Full = true
		}
	}
}

// takeFromPeer applies a packet of this conversation, keeps it for later, or gives it a refusal.
func (r *record) takeFromPeer(a *inbound.Packet) error {
	from := r.opening.Number(a.From)
	a.Refusal = r.vet(a, from)
	if a.Refusal != nil {
		return nil
	}
	box := spareMail.Get().(*mailBuffer)
	defer spareMail.Put(box)
	mail, err := r.readMail(a, from, box)
	if err != nil {
		r.refuseUnreadable(a, err)
		return nil
	}
	if r.end.owed != "" && r.end.owed == r.packetKey(a) {
		r.end.due = true
	}
	switch r.links.To(from).Hear(&a.Envelope) {
	case link.Early:
		return r.keepEarly(a)
	case link.Next:
		r.apply(a, from, mail)
	}
	return nil
}

// vet checks what a packet must be in any version of the protocol, since its refusal is for good.
func (r *record) vet(a *inbound.Packet, from int) error {
	if from < 0 {
		return errNotInCast
	}
	o, l := r.opening, r.links.Of(from)
	if l == nil {
		l = new(link.Link)
	}
	switch numbers := l.Check(&a.Envelope, len(r.session.pending) > 0); {
	case a.Report != nil && !r.isStarter:
		return errors.New("only the starter takes reports")
	case from != o.Starter && (a.End == wire.EndCancelled || a.Over != "" && (a.Over != wire.OverLost || !r.isStarter || !r.volatile)):
		return errors.New("only the starter can end the conversation")
	case a.End != "" && from == r.self:
		return errors.New("an agent does not tell itself of its end")
	case numbers != nil:
		return numbers
	case a.Seq > l.Received && r.peers.HasEnded(from) && !r.over && from != r.self:
		return errors.New("it comes after its sender's end")
	case a.Seq > l.Received && int64(l.Unread)+a.Count > int64(r.config.Limits.Mailbox)+link.MaxGap:
		return rules.MailboxFull(&r.config.Limits, r.opening.IDs[r.self])
	}
	return o.CheckReport(a.Report)
}

// A mailBuffer holds the messages that were decoded last, so that the next can overwrite them.
type mailBuffer struct {
	role *machine.RoleSpec // of their receiver
	mail []machine.AnyEnvelope
}

var spareMail = sync.Pool{New: func() any { return new(mailBuffer) }}

// readMail decodes the messages of a packet into a buffer, unless it is a repeat.
func (r *record) readMail(a *inbound.Packet, from int, b *mailBuffer) ([]machine.AnyEnvelope, error) {
	if l := r.links.Of(from); a.Count == 0 || l != nil && a.Seq <= l.Received {
		return nil, nil
	}
	if b.role != r.spec || len(b.mail) < int(a.Count) {
		*b = mailBuffer{r.spec, make([]machine.AnyEnvelope, a.Count)}
	}
	mail, author := b.mail[:a.Count], r.session.endpoint.authorOf(a)
	if err := r.otherVersion(a, author); err != nil {
		return nil, err
	}
	if o := r.opening; !o.Hears(r.self, from) && author.IsBoundBy(o.Protocol) {
		return nil, fmt.Errorf("the role %s receives nothing from %s", o.Spec(r.self).Name, o.Spec(from).Name)
	}
	text := jsontext.Scan(a.Messages)
	for i := range text.Elements() {
		var err error
		mail[i], err = r.scanMail(&text, from, author, mail[i])
		if err != nil {
			return nil, err
		}
	}
	return mail, text.Finish()
}

func (r *record) scanMail(text *jsontext.Scanner, from int, author wire.Author, spare machine.AnyEnvelope) (machine.AnyEnvelope, error) {
	mail, err := wire.ScanMessage(text, r.opening.Cast, from, r.self, author, spare)
	if err != nil {
		return nil, err
	}
	return mail, r.shared.CheckSize(mail)
}

// mostUnreadable bounds the packets that a machine holds because it cannot read them. One from each sender is usual.
const mostUnreadable = 1024

// refuseUnreadable also has a durable record hold the packet, since another process may be able to read it.
func (r *record) refuseUnreadable(a *inbound.Packet, reason error) {
	a.Refusal = reason
	r.holdUnreadable(a)
}

func (r *record) holdUnreadable(a *inbound.Packet) {
	known := slices.ContainsFunc(r.unreadable, func(held *inbound.Packet) bool { return held.From == a.From && bytes.Equal(held.Data, a.Data) })
	switch {
	case r.volatile || known || len(r.unreadable) >= mostUnreadable:
	case slices.Contains(r.journaled, a):
		r.unreadable = append(r.unreadable, a)
	default:
		held := a.Copy()
		held.Refusal = a.Refusal
		r.unreadable = append(r.unreadable, held)
		r.dirty = true
	}
}

// whyUnreadable returns the refusal of the oldest packet that is held as unreadable. Those that only wait with an opening have none.
func (r *record) whyUnreadable() error {
	for _, a := range r.unreadable {
		if a.Refusal != nil {
			return a.Refusal
		}
	}
	return errUnknown
}

// dropUnreadable lets go of the packets that a good one has replaced, or that nobody is left to read.
func (r *record) dropUnreadable() {
	if r.opening == nil {
		return
	}
	r.unreadable = slices.DeleteFunc(r.unreadable, func(a *inbound.Packet) bool {
		a.Finished = r.ended() || a.Began != r.began || r.hasRead(a)
		return a.Finished
	})
}

// hasRead reports whether the machine has had a packet or one in its place, or can never have it.
func (r *record) hasRead(a *inbound.Packet) bool {
	if a.Outside != nil {
		return r.log.HasKey(a.Key)
	}
	from := r.opening.Number(a.From)
	return from < 0 || a.Seq <= r.links.To(from).Received
}

// apply carries out a packet whose turn has come.
func (r *record) apply(a *inbound.Packet, from int, mail []machine.AnyEnvelope) {
	l := r.links.To(from)
	owesNotice := a.Closed && (r.isStarter || !r.ended() && (from == r.opening.Starter || r.opening.Hears(r.self, from)))
	r.dirty = l.Receive(&a.Envelope, owesNotice) || r.dirty
	if a.Seq != 0 {
		r.noteProgress()
	}
	if a.Count > 0 && !r.ended() {
		l.Unread += int(a.Count)
		for _, mail := range mail {
			r.deliver(a, mail)
		}
	}
	if a.End != "" {
		r.recordPeerEnd(from, a.End != wire.EndFinished)
		if a.End == wire.EndCancelled && r.cancelsWithStarter() {
			r.halt(context.Canceled)
		}
	}
	r.answer(a, from)
	if a.Full {
		r.halt(rules.MailboxFull(&r.config.Limits, a.From))
	}
	if a.Over != "" && !r.over {
		r.verdict, r.dirty = a.Over, true
	}
}

// deliver puts a message of a packet in the mailbox.
func (r *record) deliver(a *inbound.Packet, mail machine.AnyEnvelope) {
	r.made = true
	r.order.unseen = wire.Earlier(r.order.unseen, a.Stored)
	if !r.volatile {
		mail = mail.Clone()
		r.log.Add(mail)
	}
	r.machine.Deliver(mail)
}

// answer says how much has been received, if the packet asks.
func (r *record) answer(a *inbound.Packet, from int) {
	switch l := r.links.Of(from); {
	case a.Ask && r.volatile && r.peers.HasEnded(from) && !a.Probe:
		// The sender's caller waits for this, and must not also wait for a handler.
		r.session.endpoint.send(r.session.name, a.Began, a.From, wire.Envelope{Ack: l.Received})
	case a.Ask || a.Probe:
		d := r.outbox.To(from)
		d.Ack, d.Closed = l.Received, r.ended() && !r.isStarter && !a.Probe
		if a.Probe {
			d.Sent = l.Sent
		}
	}
}

// keepEarly holds a packet until those before it have come.
func (r *record) keepEarly(a *inbound.Packet) error {
	size, room := len(a.Data), 16*link.HalfWindow+2*r.session.endpoint.node.network.MaxPacket()
	for _, held := range r.early {
		if held.From == a.From && held.Seq == a.Seq && held.Began == a.Began {
			return nil
		}
		size += len(held.Data)
	}
	switch {
	case !json.Valid(a.Data) || wire.CheckName(string(a.From)) != nil:
		a.Refusal = errors.New("it is not JSON")
	case size > room && !r.volatile:
		return errNotYet
	case size > room:
		a.Refusal = errors.New("too many packets have come before their turn")
	default:
		r.early = append(r.early, a.Copy())
		r.dirty = true
	}
	return nil
}

// isDue reports whether a packet that came before its turn need wait for no other any more.
func (r *record) isDue(early *inbound.Packet) bool {
	from := r.opening.Number(early.From)
	return from < 0 || early.Began != r.began || early.Seq <= r.links.To(from).Received+1
}

// oldestDue returns when the oldest of those was stored, or zero if there is none.
func (r *record) oldestDue() (stored wire.Instant) {
	for _, a := range r.early {
		if r.opening != nil && r.isDue(a) {
			stored = wire.Earlier(stored, a.Stored)
		}
	}
	return stored
}

// takeEarly applies those of them that were stored by a time, or all for zero.
func (r *record) takeEarly(latest wire.Instant) {
	for r.opening != nil {
		i := slices.IndexFunc(r.early, func(a *inbound.Packet) bool { return (latest == 0 || a.Stored <= latest) && r.isDue(a) })
		if i < 0 {
			return
		}
		a, from := r.early[i], r.opening.Number(r.early[i].From)
		r.early = slices.Delete(r.early, i, i+1)
		r.dirty = true
		if a.Began != r.began {
			continue
		}
		err := r.vet(a, from)
		if err == nil && a.Seq == r.links.Of(from).Received+1 {
			var mail []machine.AnyEnvelope
			if mail, err = r.readMail(a, from, new(mailBuffer)); err == nil {
				r.apply(a, from, mail)
			} else {
				r.refuseUnreadable(a, err)
			}
		}
		if err != nil {
			r.session.endpoint.complain("lcc: a packet was set aside", r.session.name, a.From, fmt.Errorf("%w: %w", rules.ErrBadPacket, err))
		}
	}
}
