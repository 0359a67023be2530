package lcc

// After a send, a machine mostly goes to a state that can only find its mailbox empty and
// wait, just before the answer comes. So the driver puts that state off. It runs no handler,
// so it can be run under the lock if the wait turns out to matter: that is when an agent
// ends, or when nobody else can move.

// ExpectAnswer says that the next state does nothing but receive, and that it
// waits idle or for an agent to whom a message has just been sent.
func (c *Core[M]) ExpectAnswer() {
	if c.mayDoze && c.mail.size == 0 {
		c.fuel, c.parked = 0, 1
		if w := &c.lanes[0].wait; w.kind != waitDoze {
			w.kind, w.timed, c.watching = waitDoze, false, 0
		}
	}
}

// waitInEarnest runs the state that an agent has put off.
func (c *conversation[M]) waitInEarnest(a *agent[M]) error {
	a.unpark()
	a.refuel()
	if err := a.machine.Advance(); err != nil {
		return err
	}
	return c.reviewWaits(a)
}

// rouseDozers must be called before the first end is recorded. Until then none can wait in vain.
func (c *conversation[M]) rouseDozers() {
	for i := 0; c.waiters[waitDoze] > 0; i++ {
		a := &c.agents[i]
		if a.status != waiting || a.waitKind != waitDoze {
			continue
		}
		c.waiters[waitDoze]--
		a.waitKind = waitMail
		err := c.waitInEarnest(a)
		c.waiters[a.waitKind]++
		if err != nil || !a.waiting() {
			c.wake(i) // to fail in a step of its own
		}
	}
}
