package machine

import (
	"fmt"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/value"
)

// Receive puts a message in the mailbox of a machine that is driven by hand.
// It is discarded if the machine has ended.
func Receive[B any](box *Mailbox[B], from value.ID, kind Kind, body B) error {
	c := box.core
	sender := c.lastFound
	if c.ID(sender) != from || sender == 0 {
		sender = PeerOf(c.shared.cast.Number(from))
		c.lastFound = sender
	}
	peer := c.agentOf(sender)
	switch {
	case c.activity == rules.Ended:
		return nil
	case peer == nil:
		return c.refuse(rules.ErrCast, kind, from, ", who is not in the cast")
	case peer.endOrder != 0:
		return c.refuse(rules.ErrPeerEnded, kind, from, " after its end was reported")
	case rules.Overfull(c.shared.limits, c.unread+1):
		return fmt.Errorf("lcc: %w", rules.MailboxFull(c.shared.limits, c.Self()))
	}
	e := box.add()
	e.fill(kind, peer.role, UnknownRole, UnknownRole, sender, c.self, &body)
	if size := box.mail.size(e); rules.Oversize(c.shared.limits, size) {
		return fmt.Errorf("lcc: %w", box.refuse(e, size))
	}
	c.noteArrival()
	return nil
}

func (c *Core) refuse(cause error, kind Kind, from value.ID, why string) error {
	return fmt.Errorf("lcc: %w: %s comes from %q%s", cause, c.shared.cast.Protocol.Messages[kind], string(from), why)
}

// An Outbox holds what a machine that is driven by hand has sent. The envelopes that have been
// collected stay behind the end of the slice, to be written again.
type Outbox struct {
	envelopes []AnyEnvelope
	head      int
}

// keptEnvelopes is the most collected envelopes that an outbox keeps.
const keptEnvelopes = 64

// blankEnvelope returns the envelope just behind the end of an outbox, for the next message.
func blankEnvelope[B any](o *Outbox) *Envelope[B] {
	n := len(o.envelopes)
	if n < cap(o.envelopes) {
		if e, ok := o.envelopes[:n+1][n].(*Envelope[B]); ok {
			return e
		}
	}
	e := new(Envelope[B])
	o.envelopes = append(o.envelopes, e)[:n]
	return e
}

// NextSent is [Outbox.Next] for the machine's outbox.
func (c *Core) NextSent() AnyEnvelope { return c.outbox.Next() }

// Len returns the number of messages in the outbox.
func (o *Outbox) Len() int { return len(o.envelopes) - o.head }

// Next takes the oldest message, or returns nil. It is valid until the next step.
func (o *Outbox) Next() AnyEnvelope {
	if o.head < len(o.envelopes) {
		o.head++
		return o.envelopes[o.head-1]
	}
	o.envelopes = o.envelopes[:0]
	o.head = 0
	if cap(o.envelopes) > keptEnvelopes {
		o.envelopes = nil
	}
	return nil
}
