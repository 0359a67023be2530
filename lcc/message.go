package lcc

import (
	"fmt"
	"slices"
)

// Send queues a message for the agent to, which must play role. The message
// leaves when the machine yields, even if it then fails. A message to an agent
// that has ended is discarded.
func (c *Core[M]) Send(role Role, to ID, kind Kind, body M) error {
	return c.SendAs(c.role, role, to, kind, body)
}

// SendAs is Send from inside the clause of the alias as.
func (c *Core[M]) SendAs(as, role Role, to ID, kind Kind, body M) error {
	e := c.blanks.get()
	e.Kind, e.Role, e.sentAs, e.sentTo, e.Body = kind, c.role, as, role, body
	receiver := c.lastPeer
	if c.ids[receiver] != to {
		receiver = c.findAnother(to)
	}
	if receiver < 0 || c.roleOf[receiver] != e.sentTo && !c.stage.roles.plays(c.roleOf[receiver], e.sentTo) {
		return c.misaddressed(e.sentTo, to, e.Kind)
	}
	e.from, e.to = int32(c.self), int32(receiver)
	if c.protocol.Size != nil { // spares most small messages a call
		if err := c.checkSize(e); err != nil {
			return err
		}
	}
	if c.followed {
		if err := c.inspect(e); err != nil {
			return err
		}
	}
	c.outbox.push(e)
	return nil
}

func (c *Core[M]) misaddressed(role Role, to ID, kind Kind) error {
	return fmt.Errorf("%w: cannot send %s to %q, who is not in the cast as %s",
		ErrCast, c.protocol.Messages[kind], string(to), c.stage.roles.name(role))
}

// inspect shows the tap and the observers a message that is being sent.
func (c *Core[M]) inspect(e *Envelope[M]) error {
	if c.tap != nil {
		if err := c.tap.sending(e); err != nil {
			return err
		}
	}
	if c.observed {
		c.observeMessage(Sent, e.to, e)
	}
	return nil
}

func (c *Core[M]) checkSize(e *Envelope[M]) error {
	if c.protocol.Size == nil {
		return nil
	}
	if size, limit := c.protocol.Size(e.Kind, &e.Body), c.stage.limits.MessageSize; size > limit {
		return fmt.Errorf("%w: %s holds %d bytes, and the limit is %d",
			ErrMessageSize, c.protocol.Messages[e.Kind], size, limit)
	}
	return nil
}

// Deliver puts a message in the mailbox of a machine that is driven by hand.
// It is discarded if the machine has ended.
func (c *Core[M]) Deliver(from ID, kind Kind, body M) error {
	s, name := c.stage, c.protocol.Messages[kind]
	sender := c.find(from)
	switch {
	case s.fates[c.self] != fateOpen:
		return nil
	case sender < 0:
		return fmt.Errorf("lcc: %w: %s comes from %q, who is not in the cast", ErrCast, name, string(from))
	case s.fates[sender] != fateOpen:
		return fmt.Errorf("lcc: %w: %s comes from %q after its end was reported", ErrPeerEnded, name, string(from))
	case c.mail.size >= s.limits.Mailbox:
		return fmt.Errorf("lcc: %w", c.mailboxFull())
	}
	e := c.blanks.get()
	e.Kind, e.Role, e.sentAs, e.sentTo = kind, c.roleOf[sender], untagged, untagged
	e.from, e.to, e.Body = int32(sender), int32(c.self), body
	if err := c.checkSize(e); err != nil {
		return fmt.Errorf("lcc: %w", err)
	}
	c.mail.put(e)
	c.noteMail()
	return nil
}

func (c *Core[M]) mailboxFull() error {
	return fmt.Errorf("%w: %q has %d unread messages and takes none, and the limit is %d",
		ErrMailboxFull, string(c.Self()), c.mail.size, c.stage.limits.Mailbox)
}

// collect takes in the messages that have arrived since the step began.
func (c *Core[M]) collect() {
	c.stage.lock()
	c.hasInbox.Store(false)
	c.fileInbox()
	c.stage.unlock()
}

func (c *Core[M]) fileInbox() {
	for e := c.inbox.pop(); e != nil; e = c.inbox.pop() {
		c.mail.put(e)
	}
	c.noteMail()
}

func (c *Core[M]) noteMail() {
	c.unpark()
	c.pending.flags |= outdated
}

// Oldest starts a walk through the mailbox, oldest message first, and returns
// nil if there is none. If kinds are given, the walk leaves out all others.
func (c *Core[M]) Oldest(kinds ...Kind) *Envelope[M] {
	if c.hasInbox.Load() && c.outbox.empty() && c.tap == nil {
		c.collect()
	}
	if c.mail.size == 0 {
		return nil
	}
	if e := c.mail.only; e != nil && (slices.Contains(kinds, e.Kind) || len(kinds) == 0) {
		return e
	}
	return c.mail.walk(kinds)
}

// Next returns the next message of the walk, or nil.
func (c *Core[M]) Next() *Envelope[M] { return c.mail.next() }

// Take removes the message that the walk is at, and ends the walk. The
// envelope must not be used afterwards.
func (c *Core[M]) Take() {
	e := c.mail.take()
	if c.lastPeer = int(e.from); c.followed {
		c.inspectTaken(e)
	}
	c.blanks.put(e)
}

func (c *Core[M]) inspectTaken(e *Envelope[M]) {
	if c.tap != nil {
		c.tap.taking(e)
	}
	if c.observed {
		c.observeMessage(Received, e.from, e)
	}
}

// Sender returns the agent that sent a message.
func (c *Core[M]) Sender(e *Envelope[M]) ID { return c.ids[e.from] }

// SentAs reports whether the sender of a message answered to an alias when it
// sent it.
func (c *Core[M]) SentAs(e *Envelope[M], alias Role) bool {
	if c.stage.roles.playsWithin(e.Role, alias) {
		return e.sentAs == alias || e.sentAs == untagged
	}
	return c.stage.roles.plays(e.Role, alias)
}

// AddressedTo reports whether a message may be received in the clause of an
// alias, or with AnyRole in a clause that is no alias. It may not if it was
// sent to another alias, which this agent plays only within that one's clause.
func (c *Core[M]) AddressedTo(e *Envelope[M], alias Role) bool {
	return e.sentTo == alias || !c.stage.roles.playsWithin(c.role, e.sentTo)
}
