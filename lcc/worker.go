package lcc

import "context"

// A worker runs the queued agents of one conversation back to back, and leaves
// when there are none. Any step may block, so before a step that leaves others
// queued it makes sure that the lookout is watching or, once a step has blocked,
// that another worker is on its way.

// work is the body of a worker's goroutine. It starts without the lock.
func (c *conversation[M]) work() {
	c.lock()
	c.workerDue = false
	c.runQueue()
}

// A state keeps copies of the protocol's payload on its stack. Beyond lightPayload bytes it
// mostly outgrows a new goroutine's, and moving a deep stack takes as long as a short conversation.
const lightPayload = 64

// growStack doubles the smallest stack while that is shallow.
//
//go:noinline
func growStack(at int) byte {
	var room [1536]byte
	return room[at]
}

// runInline needs no other worker, and so leaves workerDue set.
func (c *conversation[M]) runInline(pause context.Context) {
	c.users, c.pause = 1, pause
	c.runQueue()
}

// needsWorker reports whether the caller must start a worker.
func (c *conversation[M]) needsWorker() bool {
	if c.first == nil || c.workerDue {
		return false
	}
	c.workerDue = true
	c.users++
	return true
}

func (c *conversation[M]) callWorker() {
	if c.needsWorker() {
		go c.worker()
	}
}

// runQueue takes steps until there are none to take, and releases the lock.
func (c *conversation[M]) runQueue() {
	c.poll()
	for !c.takeSteps() {
	}
	c.leave()
}

// takeSteps is the loop of runQueue. It returns false if a panic cut it short.
func (c *conversation[M]) takeSteps() (done bool) {
	var stepping *agent[M] // whose code is running, without the lock
	defer func() {
		if stepping == nil {
			return
		}
		value := recover()
		err := crashed(value)
		c.lock()
		c.poll()
		c.commit(stepping, err)
		if value == nil {
			c.runQueue() // nothing stops a Goexit, so the rest is done from here
		}
	}()
	mu := c.mu
	for a := c.nextAgent(); a != nil; {
		ending := a.status == closing
		if mu != nil {
			c.steps++
			spare := c.first != nil && !c.workerDue && c.coverQueue()
			mu.Unlock()
			if spare {
				go c.worker()
			}
		}
		var err error
		if stepping = a; ending {
			c.announceEnd(a)
		} else if a.machine == nil {
			err = c.firstStep(a)
		} else if a.refuel() {
			err = a.machine.Advance()
		}
		if stepping = nil; mu != nil {
			mu.Lock()
		}
		if c.watched != nil && c.watched.Err() != nil || c.scope.hasRequests.Load() {
			c.poll()
		}
		if err == nil && c.first == nil {
			if peer := c.handOver(a); peer != nil {
				a = peer
				continue
			}
		}
		c.commit(a, err)
		a = c.nextAgent()
	}
	return true
}

// handOver is commit and nextAgent for the usual step of a dialogue: the agent has sent one
// message to a peer that waits, and waits as it did before. It returns that peer, now
// running, or nil if the step was of any other kind.
func (c *conversation[M]) handOver(a *agent[M]) *agent[M] {
	e := a.outbox.head
	if e == nil || e.next != nil || a.mail.size > 0 || !a.inbox.empty() || !a.waiting() || !a.reviewed() ||
		a.woken || a.stop != nil || len(a.holding) > 0 || a.blanks.size >= a.burst || c.pause != nil {
		return nil
	}
	peer := &c.agents[e.to]
	if peer.status != waiting || peer.mail.size > 0 {
		return nil
	}
	if a.waitKind != peer.waitKind {
		c.waiters[a.waitKind]++
		c.waiters[peer.waitKind]--
	}
	a.status, a.backlog = waiting, 0
	peer.unpark()
	peer.status, peer.endsSeen, peer.backlog = running, c.ended, 1
	c.tally.moved = true
	a.outbox.head, peer.mail.only, peer.mail.size = nil, e, 1
	return peer
}

// nextAgent returns the agent to take the next step, or nil.
func (c *conversation[M]) nextAgent() *agent[M] {
	for c.pause == nil || c.pause.Err() == nil {
		if c.pause != nil && c.scheduler != nil {
			c.simulate()
		}
		// A queued End may block for long on a Node. Inline it may still call Wake.
		if c.active == 0 && !c.over && (c.first == nil || !c.scope.inline) {
			c.settle()
		}
		if c.first == nil {
			if !c.scope.inline || c.retired {
				break
			}
			c.skipToNextTimer()
			continue
		}
		switch a := c.pop(); {
		case a.status == closing:
			return a
		case a.stop != nil:
			c.active--
			c.end(a, a.stop)
		default:
			a.status, a.endsSeen = running, c.ended
			return a
		}
	}
	return nil
}

// firstStep builds a served machine and runs it, without the lock.
func (c *conversation[M]) firstStep(a *agent[M]) error {
	m, err := c.services[a.self].factory.(factory[M])(a.Ctx(), &a.Core)
	if err != nil {
		return err
	}
	a.machine = m
	a.refuel()
	return m.Advance()
}

// poll takes in what has happened outside the conversation.
func (c *conversation[M]) poll() {
	if ctx := c.watched; ctx != nil && ctx.Err() != nil {
		c.watched = nil
		c.cancelStarter(contextError(ctx))
	}
	if c.scope.hasRequests.Load() {
		for _, request := range c.scope.takeRequests() {
			request(c)
		}
	}
}
