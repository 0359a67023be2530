package lcc

import (
	"cmp"
	"container/heap"
	"time"
)

// A timerHeap holds the agents that have a wake time, earliest first.
type timerHeap[M any] []*agent[M]

func (h timerHeap[M]) Len() int { return len(h) }

func (h timerHeap[M]) Less(i, j int) bool {
	return cmp.Or(h[i].wakeAt.Compare(h[j].wakeAt), h[i].self-h[j].self) < 0
}

func (h timerHeap[M]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timerSlot, h[j].timerSlot = i+1, j+1
}

func (h *timerHeap[M]) Push(x any) {
	a := x.(*agent[M])
	*h = append(*h, a)
	a.timerSlot = len(*h)
}

func (h *timerHeap[M]) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	*h, a.timerSlot = (*h)[:last], 0
	return a
}

// setTimer changes an agent's wake time, or with nil removes the one it has.
func (c *conversation[M]) setTimer(a *agent[M], at *time.Time) {
	switch {
	case at == nil:
		heap.Remove(&c.timers, a.timerSlot-1)
		return
	case a.timerSlot == 0:
		a.wakeAt = *at
		heap.Push(&c.timers, a)
	default:
		a.wakeAt = *at
		heap.Fix(&c.timers, a.timerSlot-1)
	}
	c.setAlarm()
}

// setAlarm makes the runtime timer go off no later than the first wake time.
// One that is early is left alone, as most timeouts are put off again and again.
func (c *conversation[M]) setAlarm() {
	if c.scope.inline || len(c.timers) == 0 {
		return
	}
	at := c.timers[0].wakeAt
	switch s := c.scope; {
	case !c.alarmAt.IsZero() && !at.Before(c.alarmAt):
		return
	case c.alarm == nil:
		c.alarm = time.AfterFunc(time.Until(at), func() { s.do(controls.fireTimers) })
	default:
		c.alarm.Reset(time.Until(at))
	}
	c.alarmAt = at
}

// fireTimers wakes the agents whose time has come.
func (c *conversation[M]) fireTimers() {
	now := c.clock.read()
	for len(c.timers) > 0 && !c.timers[0].wakeAt.After(now) {
		c.wake(heap.Pop(&c.timers).(*agent[M]).self)
	}
	c.alarmAt = time.Time{}
	c.setAlarm()
}

// skipToNextTimer moves the clock of an inline conversation that waits for one.
func (c *conversation[M]) skipToNextTimer() {
	at := c.timers[0].wakeAt
	if at.Sub(c.clock.start) > c.limits.Age {
		c.clock.now = c.clock.start.Add(c.limits.Age)
		c.stopAll(c.limits.tooOld())
		return
	}
	c.clock.now = at
	c.fireTimers()
}
