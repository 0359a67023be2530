package machine

import (
	"fmt"

	"github.com/lccgen/lccgen/lcc/internal/rules"
)

// Send sends a message to an agent, which must play role. It is delivered even if the
// machine then fails. A message to an agent that has ended is discarded.
func Send[B any](c *Core, role Role, to Peer, kind Kind, body *B) error {
	return SendAs(c, c.role, role, to, kind, body)
}

// SendAs is Send from inside the clause of the alias as.
func SendAs[B any](c *Core, as, role Role, to Peer, kind Kind, body *B) error {
	peer := c.state(to)
	if peer == nil || peer.role != role && !c.shared.cast.Protocol.Plays(peer.role, role) {
		return c.misaddressed(role, to, kind)
	}
	// In one process, and with nobody following, the message is written straight into the receiver's mailbox.
	box, direct := peer.mailbox.(*Mailbox[B])
	if !direct {
		e := blankEnvelope[B](&c.outbox)
		e.fill(kind, c.role, as, role, c.self, to, body)
		return c.post(e, &e.Header, peer.mail.(*Mail[B]).size(e))
	}
	e := box.add()
	e.fill(kind, c.role, as, role, c.self, to, body)
	if size := box.mail.size(e); rules.Oversize(c.shared.limits, size) {
		box.undoAdd()
		return c.shared.checkSize(kind, size)
	}
	box.core.unread++
	box.core.wake()
	c.noteSend(box.core)
	return nil
}

func (c *Core) misaddressed(role Role, to Peer, kind Kind) error {
	protocol := c.shared.cast.Protocol
	return fmt.Errorf("%w: cannot send %s to %q, who is not in the cast as %s",
		rules.ErrCast, protocol.Messages[kind], string(c.anyID(to)), protocol.roleName(role))
}

// noteSend ends the step early if the receiver must catch up, or if this machine
// has mail, since a receive would call a handler. The receiver is nil if it is elsewhere.
func (c *Core) noteSend(receiver *Core) {
	c.sent = true
	if receiver != nil && rules.Overfull(c.shared.limits, receiver.unread) {
		c.overfilled = receiver.self
		c.yield()
	} else if c.unread > 0 {
		c.yield()
	}
}

// Forward sends a message whose header is complete. It is for logic that is not generated.
func (c *Core) Forward(p AnyEnvelope) error {
	return c.post(p, p.Head(), c.state(p.Head().To).mail.sizeOf(p))
}

// post sends a message by way of whatever the driver has put between the machines.
func (c *Core) post(p AnyEnvelope, h *Header, size int) error {
	if rules.Oversize(c.shared.limits, size) {
		return c.shared.checkSize(h.Kind, size)
	}
	if c.traits&followed != 0 {
		if err := c.followSend(p); err != nil {
			return err
		}
	}
	var receiver *Core
	switch peer := c.state(h.To); {
	case c.host.Interceptor != nil || peer.endOrder != 0:
	case c.host.Ready == nil:
		c.outbox.envelopes = append(c.outbox.envelopes, p)
	default:
		receiver = peer.core
		receiver.deliver(p)
	}
	c.noteSend(receiver)
	return nil
}

func (c *Core) deliver(p AnyEnvelope) {
	if c.activity != rules.Ended {
		p.copyTo(c.mailbox)
		c.unread++
		c.wake()
	}
}

// CheckSize returns an error if a message is over the limit.
func (s *Shared) CheckSize(p AnyEnvelope) error {
	return s.checkSize(p.Head().Kind, s.agents[p.Head().To.Agent()].mail.sizeOf(p))
}

func (s *Shared) checkSize(kind Kind, size int) error {
	if rules.Oversize(s.limits, size) {
		return rules.MessageTooLarge(s.limits, s.cast.Protocol.Messages[kind], size)
	}
	return nil
}
