package local

import (
	"fmt"

	"github.com/lccgen/lccgen/lcc/internal/rules"
)

// pressure is an agent's part in holding fast senders back. What a step sends is always
// delivered, so that no message is lost. If that takes a mailbox over its limit, the sender
// takes no further step until the receiver has caught up.
type pressure struct {
	heldBy  *agent
	wasHeld bool // since its last step; if that step ended the machine, it can still fail
	holding []*agent
}

// backPressure returns what becomes of the senders to an agent.
func (c *conversation) backPressure(receiver *agent) rules.Pressure {
	return rules.BackPressure(&c.config.Limits, c.activityOf(receiver), receiver.machine.Status().Unread)
}

// activityOf counts an agent that is held back as busy, since it will take another step, unless it has taken its last.
func (c *conversation) activityOf(a *agent) rules.Activity {
	activity := a.machine.Status().Activity
	if a.status == held && activity != rules.Ended {
		return rules.Busy
	}
	return activity
}

func (c *conversation) mailboxFull(receiver *agent) error {
	return rules.MailboxFull(&c.config.Limits, c.cast.IDs[receiver.number])
}

// holdBack deals with a sender that has overfilled a mailbox. It returns false if the sender can go on as usual.
func (c *conversation) holdBack(sender, receiver *agent) bool {
	switch c.backPressure(receiver) {
	case rules.Proceed:
		return false
	case rules.Fail:
		c.end(sender, c.mailboxFull(receiver))
		return true
	}
	for a := receiver; a != nil; a = a.pressure.heldBy {
		if a == sender {
			c.end(sender, fmt.Errorf("%w, as it is held back by this agent's own mailbox", c.mailboxFull(receiver)))
			return true
		}
	}
	c.hold(sender, receiver)
	return true
}

// hold gives a sender no turn until the receiver has taken a step that leaves room in its mailbox.
func (c *conversation) hold(sender, receiver *agent) {
	sender.status = held
	c.ready.Rest(sender.machine)
	sender.pressure.heldBy = receiver
	sender.pressure.wasHeld = true
	c.ready.Supervise(receiver.machine, true)
	receiver.pressure.holding = append(receiver.pressure.holding, sender)
}

// resumeSenders is called after each step of a receiver that holds senders back.
func (c *conversation) resumeSenders(receiver *agent) {
	verdict := c.backPressure(receiver)
	if verdict == rules.Hold {
		return
	}
	for _, sender := range receiver.pressure.holding {
		switch {
		case sender.pressure.heldBy != receiver: // it has been stopped meanwhile
		case verdict == rules.Fail:
			c.stopAgent(sender, c.mailboxFull(receiver))
		default:
			sender.pressure.wasHeld = false
			c.resume(sender)
		}
	}
	receiver.pressure.holding = receiver.pressure.holding[:0]
}

// resume gives a sender that is held back another turn.
func (c *conversation) resume(sender *agent) {
	sender.status = live
	sender.pressure.heldBy = nil
	sender.machine.Wake()
}
