package lcc

import "fmt"

// A step's output is always delivered whole, so no message is lost or left
// half sent. If that takes a mailbox over its limit, the sender is then held
// back until the receiver has caught up.

// deliver empties the outbox of a running agent. It returns the receiver that
// is furthest over the mailbox limit, if any is.
func (c *conversation[M]) deliver(a *agent[M]) (fullest *agent[M]) {
	if c.scheduler != nil {
		c.launch(a)
	}
	sent := 0
	for e := a.outbox.pop(); e != nil; e = a.outbox.pop() {
		sent++
		to := &c.agents[e.to]
		switch to.status {
		case closing, closed:
			a.blanks.put(e)
			continue
		case running:
			if to.inbox.empty() {
				to.hasInbox.Store(true)
			}
			to.inbox.push(e)
		default:
			c.post(to, e)
		}
		if to.backlog++; c.overfull(to) && (fullest == nil || to.backlog > fullest.backlog) {
			fullest = to
		}
	}
	a.burst = max(a.burst, sent)
	return fullest
}

// post gives a message to an agent that is not running and has not ended.
func (c *conversation[M]) post(to *agent[M], e *Envelope[M]) {
	to.mail.put(e)
	to.unpark()
	if to.status == waiting || to.status == unmade {
		c.schedule(to)
	}
}

func (c *conversation[M]) overfull(a *agent[M]) bool { return a.backlog > c.mailboxLimit }

// holdBack makes a sender wait for a receiver, unless that one waits for it.
func (c *conversation[M]) holdBack(sender, receiver *agent[M]) {
	for a := receiver; a != nil; a = a.heldBy {
		if a == sender {
			c.end(sender, fmt.Errorf("%w, as it is held back by this agent's own mailbox", receiver.mailboxFull()))
			return
		}
	}
	sender.status, sender.heldBy = held, receiver
	receiver.holding = append(receiver.holding, sender)
}

// releaseSenders lets go of the senders that a receiver holds back, if it has
// caught up or ended. It fails them if it waits, and so never will catch up.
func (c *conversation[M]) releaseSenders(receiver *agent[M]) {
	stuck := receiver.status < closing && c.overfull(receiver)
	if stuck && receiver.status != waiting {
		return
	}
	for _, sender := range receiver.holding {
		switch {
		case sender.heldBy != receiver: // stopped meanwhile
		case stuck:
			c.stopAgent(sender, receiver.mailboxFull())
		default:
			c.schedule(sender)
		}
	}
	receiver.holding = receiver.holding[:0]
}
