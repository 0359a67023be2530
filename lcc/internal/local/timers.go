package local

import (
	"cmp"
	"container/heap"
	"time"
)

// A timer is the time at which an agent wants its next step.
type timer struct {
	at   time.Time
	slot int // the position in the heap, plus one; 0 if the agent has no timer
}

// A timerHeap holds the agents that have a timer, earliest first.
type timerHeap []*agent

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(h[i].timer.at.Compare(h[j].timer.at), h[i].number-h[j].number) < 0
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timer.slot = i + 1
	h[j].timer.slot = j + 1
}

func (h *timerHeap) Push(x any) {
	a := x.(*agent)
	*h = append(*h, a)
	a.timer.slot = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	*h = (*h)[:last]
	a.timer.slot = 0
	return a
}

// updateTimer makes an agent's timer what its machine wants.
func (c *conversation) updateTimer(a *agent) {
	at, wanted := a.machine.Deadline()
	switch {
	case wanted && a.timer.slot == 0:
		a.timer.at = at
		heap.Push(&c.timers, a)
		c.mode.timerSet()
	case wanted:
		a.timer.at = at
		heap.Fix(&c.timers, a.timer.slot-1)
		c.mode.timerSet()
	default:
		c.clearTimer(a)
	}
}

func (c *conversation) clearTimer(a *agent) {
	if a.timer.slot != 0 {
		heap.Remove(&c.timers, a.timer.slot-1)
	}
}

// fireTimers wakes the agents whose time has come.
func (c *conversation) fireTimers() {
	now := c.mode.Now()
	for len(c.timers) > 0 && !c.timers[0].timer.at.After(now) {
		heap.Pop(&c.timers).(*agent).machine.Wake()
	}
}
