package local

import (
	"cmp"
	"context"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/value"
)

// stopAgent makes an agent fail with cause as soon as it is not in a handler.
func (c *conversation) stopAgent(a *agent, cause error) {
	if a.stop != nil || a.status >= ending {
		return
	}
	a.stop = cause
	a.machine.Interrupt(cause)
	switch {
	case !a.built && a.service != nil:
		c.shared.RecordEnd(a.number, true)
		c.closeUnbuilt(a)
	case a.status == held:
		c.resume(a)
	default:
		a.machine.Wake()
	}
}

// closeUnbuilt closes a served agent that was never needed, and so has no handler to tell.
func (c *conversation) closeUnbuilt(a *agent) {
	a.machine.Stop(nil)
	a.status = closed
	c.resumeSenders(a)
	c.closeOne()
}

func (c *conversation) stopAll(cause error) {
	for _, a := range c.agents {
		c.stopAgent(a, cause)
	}
}

// stopUnlessSucceeded spares a conversation whose starter has succeeded, as its caller takes the work for done.
func (c *conversation) stopUnlessSucceeded(cause error) {
	if starter := c.agents[c.cast.Starter]; starter.status < ending || starter.failed {
		c.stopAll(cause)
	}
}

func (c *conversation) cancelStarter(cause error) {
	if c.scope.CancelAll {
		c.stopAll(cause)
		return
	}
	c.stopStarter(cause)
}

// stopStarter stops the starter, and the agents that have asked to be cancelled with it.
func (c *conversation) stopStarter(cause error) {
	if c.agents[c.cast.Starter].status >= ending {
		return
	}
	for _, a := range c.agents {
		if a.service == nil || driver.CancelsWithStarter(c.config, a.service) {
			c.stopAgent(a, cause)
		}
	}
}

// noticeCancel acts on the end of the starter's context.
func (c *conversation) noticeCancel() {
	if ctx := c.scope.Parent; ctx.Err() != nil && !c.cancelled {
		c.cancelled = true
		c.cancelStarter(rules.ContextError(ctx))
	}
}

func (c *conversation) summary() rules.Summary {
	return rules.Summary{Count: c.ready.Resting(), HasTimer: len(c.timers) > 0, Wakeable: c.mode.wakeable()}
}

// excused reports whether the default limits on time are suspended.
func (c *conversation) excused() bool {
	summary := c.summary()
	summary.HasFailure = len(c.shared.Failed()) > 0
	return rules.IsExcused(&summary)
}

// settle ends the agents of a conversation in which nobody will move again.
func (c *conversation) settle() {
	if c.busy > 0 || c.ready.Len() > c.endsDue {
		return
	}
	summary := c.summary()
	switch rules.Judge(&summary) {
	case rules.Finished:
		if idle := summary.Idle(); idle > 0 {
			c.endIdle(idle)
		}
	case rules.Deadlocked:
		c.failStuck(&summary)
	}
}

// endIdle ends the agents that are left. Their ends are not recorded, since nobody is left to see them.
func (c *conversation) endIdle(left int) {
	failed := c.shared.Failed()
	for i := 0; left > 0; i++ {
		a := c.agents[i]
		if a.status != live {
			continue
		}
		left--
		if !a.built {
			c.closeUnbuilt(a)
			continue
		}
		c.stopMachine(a, rules.IdleEnd(a.service == nil, failed))
		c.endsDue++
		a.machine.Wake() // which queues it
	}
}

func (c *conversation) failStuck(summary *rules.Summary) {
	var stuck []value.ID
	for _, a := range c.agents {
		if a.status == live && !a.machine.Status().Activity.IsIdle() {
			stuck = append(stuck, c.cast.IDs[a.number])
		}
	}
	cause := rules.Deadlock(summary, stuck, c.shared.Failed())
	for _, id := range stuck {
		c.stopAgent(c.agents[c.cast.Number(id)], cause)
	}
}

// end stops the machine of an agent whose turn it is. Its peers learn of that before its OnEnd, which may block.
func (c *conversation) end(a *agent, err error) {
	c.stopMachine(a, err)
	c.mode.ended(a)
}

func (c *conversation) stopMachine(a *agent, err error) {
	if c.node.foreign != nil {
		c.reportUnread(a)
		c.stopRefusedSender(a)
	}
	a.machine.Stop(err)
	a.failed = a.machine.Status().Err != nil
	a.pressure.wasHeld = false
	a.status = ending
	c.clearTimer(a)
}

// queueEnd leaves an agent's OnEnd for another turn.
func (c *conversation) queueEnd(a *agent) {
	c.endsDue++
	c.ready.Requeue(a.machine)
}

// recordEnd lets the peers of an agent know that it has ended.
func (c *conversation) recordEnd(a *agent) { c.shared.RecordEnd(a.number, a.failed) }

// unlogged returns the error of an agent that has no caller, unless that has been logged.
func (a *agent) unlogged() error {
	if err := a.machine.Status().Err; err != nil && err != a.logged && (a.service != nil || a.conversation.host != nil) {
		return err
	}
	return nil
}

// callOnEnd calls an agent's OnEnd, and closes it. If the logger, an observer or OnEnd crashes, another turn does the rest.
func (c *conversation) callOnEnd(a *agent) {
	c.mode.beforeOnEnd()
	if err := a.unlogged(); err != nil {
		c.logFailure(a, err)
	}
	a.machine.OnEnd(a.ctx.WithoutCancel())
	c.close(a)
}

func (c *conversation) logFailure(a *agent, err error) {
	a.logged = err
	cancelled := c.cancelled || a.stop == context.Canceled || c.agents[c.cast.Starter].stop == context.Canceled
	service := cmp.Or(a.service, c.host)
	a.machine.Call(func() { driver.LogFailure(a.ctx.WithoutCancel(), c.config, service, c.protocol.Name, err, cancelled) })
}

func (c *conversation) close(a *agent) {
	a.status = closed
	c.closeOne()
	if a.service == nil {
		c.starterErr = a.machine.Status().Err
		if h := c.scope.handle; h != nil {
			h.logic = a.logic
			h.err = c.starterErr
			close(h.done)
		}
	}
	c.mode.closed(a)
}

// taskEnded follows the return of a function that a decision has run in the background.
func (c *conversation) taskEnded(a *agent) {
	if a.status < ending {
		a.machine.TaskEnded()
	}
	c.closeOne()
}

// closeOne notes that one thing less keeps the conversation open. With the last, the node forgets it.
func (c *conversation) closeOne() {
	c.open--
	if c.open == 0 {
		c.mode.retire()
		c.node.remove(c.scope)
	}
}
