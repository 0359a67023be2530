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
