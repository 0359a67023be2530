package lcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
)

// stopAgent makes an agent fail with cause as soon as it is not in a handler.
func (c *conversation[M]) stopAgent(a *agent[M], cause error) {
	if a.stop != nil || a.status >= closing {
		return
	}
	a.stop = cause
	a.agent.interrupt(cause)
	switch a.status {
	case unmade:
		a.status = closed
		c.publishEnd(a, true)
	case waiting, held:
		c.schedule(a)
	}
}

func (c *conversation[M]) stopAll(cause error) {
	for i := range c.agents {
		c.stopAgent(&c.agents[i], cause)
	}
}

func (c *conversation[M]) cancelStarter(cause error) {
	if c.scope.inline {
		c.stopAll(cause)
		return
	}
	if c.fates[c.starter] != fateOpen {
		return
	}
	for i, service := range c.services {
		if i == c.starter || c.cancelPeers || service.config.cancelPeers {
			c.stopAgent(&c.agents[i], cause)
		}
	}
}

// end takes an agent that is not active out of the conversation. Its peers
// learn of it at once, as the End that is queued here may block.
func (c *conversation[M]) end(a *agent[M], err error) {
	if err != nil {
		a.err = a.failure(err)
	}
	a.status = closing
	a.agent.cancel(nil)
	if a.mail.size > 0 && c.scope.node.gateway != nil {
		c.returnUnread(a)
	}
	a.mail.discard()
	if a.timerSlot != 0 {
		c.setTimer(a, nil)
	}
	c.push(a)
	if a.endedBadly = err != nil; c.pipes == nil || !c.inFlight(a) {
		c.publishEnd(a, a.endedBadly)
	}
	if len(a.holding) > 0 {
		c.releaseSenders(a)
	}
}

// publishEnd records an end, and wakes only those to whom it matters.
func (c *conversation[M]) publishEnd(a *agent[M], failed bool) {
	c.rouseDozers()
	c.recordEnd(a.self, failed)
	if c.over {
		return
	}
	c.wakeAll(&c.agentWatchers[a.self])
	c.wakeAll(&c.anyWatchers)
	// The last of a role may itself be waiting for another of that role.
	if role := a.role; c.alive[role] <= 1 {
		c.wakeAll(&c.roleWatchers[role])
	}
}

func (c *conversation[M]) wakeAll(set *agentSet) {
	for i, word := range *set {
		for bit := range members(word) {
			c.wake(i*64 + bit)
		}
	}
	set.reset()
}

// settle decides what becomes of a conversation in which nobody can move now.
func (c *conversation[M]) settle() {
	if c.rouseDozers(); c.active > 0 {
		return
	}
	busy := c.waiters[waitMail] + c.waiters[waitEvent] + c.waiters[waitRetry]
	hasTimer := len(c.timers) > 0
	switch {
	case busy == 0 && (!hasTimer || c.ended > 0):
		c.endIdle()
	case hasTimer, c.waiters[waitRetry] > 0 && !c.scope.inline:
	default:
		c.failDeadlocked()
	}
}

// endIdle ends a conversation whose remaining machines are all idle.
func (c *conversation[M]) endIdle() {
	c.over = true
	for i := 0; c.waiters[waitIdle] > 0; i++ {
		a := &c.agents[i]
		if a.status != waiting {
			continue
		}
		c.waiters[waitIdle]--
		if i == c.starter {
			c.end(a, c.failedPeers())
		} else {
			c.end(a, nil)
		}
	}
}

func (c *conversation[M]) failDeadlocked() {
	var stuck []ID
	for i := range c.agents {
		if a := &c.agents[i]; a.status == waiting && a.waitKind != waitIdle {
			stuck = append(stuck, a.Self())
		}
	}
	cause := fmt.Errorf("%w: nothing can end the wait of %s", ErrDeadlock, quoteIDs(stuck))
	if c.waiters[waitRetry] > 0 {
		cause = fmt.Errorf("%w, and an inline node does not wait for Wake", cause)
	}
	// A peer's failure is the likely reason, so the caller should hear of it.
	if failed := c.failedPeers(); failed != nil {
		cause = fmt.Errorf("%w; %w", cause, failed)
	}
	for _, id := range stuck {
		c.stopAgent(&c.agents[c.search(id)], cause)
	}
}

// announceEnd is the last step of an agent. It runs without the lock.
func (c *conversation[M]) announceEnd(a *agent[M]) {
	ctx := endContext{a.agent}
	if a.err != nil && a.self != c.starter {
		// Deferred, so that neither End nor the logger can keep the other from running.
		defer a.end(ctx, a.err)
		what := servedFailure
		if _, foreign := a.machine.(*standIn[M]); foreign {
			what = "lcc: contact with a foreign agent was lost"
		}
		logFailure(ctx, cmp.Or(c.services[a.self].config.logger, c.logger), what, c.protocol, a.err)
		return
	}
	a.end(ctx, a.err)
}

const servedFailure = "lcc: a served machine failed"

func logFailure(ctx context.Context, logger *slog.Logger, what, protocol string, err error) {
	attrs := []slog.Attr{slog.String("protocol", protocol), slog.Any("error", err)}
	if crash, ok := errors.AsType[*PanicError](err); ok {
		attrs = append(attrs, slog.String("stack", string(crash.Stack)))
	}
	cmp.Or(logger, slog.Default()).LogAttrs(ctx, slog.LevelError, what, attrs...)
}

// close follows announceEnd, which returns an error only if it crashed.
func (c *conversation[M]) close(a *agent[M], crash error) {
	if crash != nil && a.machine != nil {
		a.err, a.machine = a.failedToEnd(a.err, crash), nil
		c.push(a) // once more, to be logged
		return
	}
	if a.err != nil && c.scheduler != nil {
		c.scheduler.Failed(a.Self(), a.self != c.starter, a.err)
	}
	if a.self != c.starter { // whose result has yet to be read
		a.spareMachine()
	}
	a.status, a.machine = closed, nil
	if c.open--; c.open == 0 {
		c.retire()
	}
	if a.self != c.starter {
		return
	}
	if c.unwatch != nil {
		c.unwatch()
	}
	c.scope.err = a.err
	if c.scope.done != nil {
		close(c.scope.done)
	} else if !c.scope.inline {
		c.starterEnded <- struct{}{}
	}
}

// retire cuts a conversation off from the outside once all its machines are closed.
func (c *conversation[M]) retire() {
	c.over, c.retired = true, true
	if c.alarm != nil {
		c.alarm.Stop()
	}
	s := c.scope
	if s.inline {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	s.conv = nil
	s.node.remove(s)
}
