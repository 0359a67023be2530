package lcc

import (
	"fmt"
	"slices"
	"time"
)

// The limits on age and idleness are enforced by one timer per node, which
// visits every conversation. Starting one thus needs no timer and no clock.

// sweepPeriod is how often to look so as to be late by a sixteenth at most:
// one period can pass before the count begins, and one after it is full.
func (l *Limits) sweepPeriod() time.Duration { return max(min(l.Age, l.Idle)/32, time.Millisecond) }

// sweepWithin sets the sweeper, unless it is set for that period or a shorter
// one. The node must be locked.
func (n *Node) sweepWithin(period time.Duration) {
	switch {
	case n.sweepPeriod != 0 && n.sweepPeriod <= period:
		return
	case n.sweeper == nil:
		n.sweeper = time.AfterFunc(period, n.sweep)
	default:
		n.sweeper.Reset(period)
	}
	n.sweepPeriod = period
}

func (n *Node) sweep() {
	n.mu.Lock()
	live := slices.Clone(n.live)
	n.sweepPeriod = 0
	n.mu.Unlock()

	now := time.Now()
	for _, s := range live {
		s.do(func(c controls) { c.enforceTimeLimits(now) })
	}
}

// A tally is what the sweeper has seen of a conversation.
type tally struct {
	moved      bool // a step has been queued or has ended since the last sweep
	firstSeen  time.Time
	lastActive time.Time
}

func (c *conversation[M]) enforceTimeLimits(now time.Time) {
	t := &c.tally
	if t.firstSeen.IsZero() {
		t.firstSeen, t.lastActive = now, now
	}
	if t.moved || len(c.timers) > 0 {
		t.moved, t.lastActive = false, now
	}
	switch {
	case now.Sub(t.firstSeen) >= c.limits.Age:
		c.stopAll(c.limits.tooOld())
	case now.Sub(t.lastActive) >= c.limits.Idle:
		c.stopAll(c.limits.idleTooLong())
	default:
		n := c.scope.node
		n.mu.Lock()
		n.sweepWithin(c.limits.sweepPeriod())
		n.mu.Unlock()
	}
}

func (l *Limits) tooOld() error {
	return fmt.Errorf("%w: the conversation has lasted %v", ErrTooOld, l.Age)
}

func (l *Limits) idleTooLong() error {
	return fmt.Errorf("%w: nothing has happened for %v", ErrIdleTooLong, l.Idle)
}
