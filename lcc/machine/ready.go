package machine

import (
	"math/bits"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/internal/rules"
)

// A ReadyQueue holds the agents of a conversation that are due a turn, oldest first. None is in it twice.
type ReadyQueue struct {
	// Paused makes Run return after each turn. Any goroutine may set it, and the driver clears it. The
	// queue sets it now and then while a machine keeps busy, so that the driver can let others in.
	Paused atomic.Bool

	ring       []*Core // its length is a power of two
	head, tail uint
	requeues   uint
	resting    [rules.Ended + 1]int
}

// Reset prepares the queue for a cast of idle agents.
func (q *ReadyQueue) Reset(agents int) {
	if len(q.ring) < agents {
		q.ring = make([]*Core, 1<<bits.Len(uint(agents)))
	}
	q.head = q.tail
	q.resting = [...]int{rules.Idle: agents, rules.Ended: 0}
}

// Len returns the number of agents in the queue.
func (q *ReadyQueue) Len() int { return int(q.tail - q.head) }

// Turns returns the number of turns that have begun.
func (q *ReadyQueue) Turns() uint { return q.head }

// Resting counts the agents by their activity when they last came to rest, or stopped.
func (q *ReadyQueue) Resting() [rules.Ended + 1]int { return q.resting }

// TimeLatestCall has its watcher told of the end of the call, if any, that the latest
// turn is in. It returns the role of that turn's agent, and whether there is such a call.
func (q *ReadyQueue) TimeLatestCall() (Role, bool) {
	c := *q.slot(q.head - 1)
	c.callTimed = c.unlocked
	return c.role, c.unlocked
}

// Promote rotates the queue until the agent at a position is first, and returns that agent.
func (q *ReadyQueue) Promote(position int) Peer {
	for range position {
		q.push(q.pop())
	}
	return (*q.slot(q.head)).self
}

func (q *ReadyQueue) slot(n uint) **Core { return &q.ring[n&uint(len(q.ring)-1)] }

func (q *ReadyQueue) push(c *Core) {
	*q.slot(q.tail) = c
	q.tail++
}

// requeuesPerPause bounds how long a machine that loops without calling a handler keeps the host's lock.
const requeuesPerPause = 64

func (q *ReadyQueue) requeue(c *Core) {
	q.push(c)
	q.requeues++
	if q.requeues%requeuesPerPause == 0 {
		q.Paused.Store(true)
	}
}

func (q *ReadyQueue) pop() *Core {
	q.head++
	return *q.slot(q.head - 1)
}

// recount counts a machine by the activity that it has now.
func (q *ReadyQueue) recount(c *Core) {
	if c.counted != c.activity {
		q.resting[c.counted]--
		q.resting[c.activity]++
		c.counted = c.activity
	}
}

// Run is the fast path of a driver. It steps the machines of the queue, which must not be empty,
// for as long as each then simply waits or goes back in the queue.
//
// It keeps the agent whose turn it is in *inTurn, so that the driver knows it after a panic. On return, *inTurn
// is 0 or the agent whose turn the driver must finish, and taken says whether that agent's step has run.
func (q *ReadyQueue) Run(inTurn *Peer) (step Step, taken bool) {
	for {
		c := q.pop()
		*inTurn = c.self
		if c.slowPath != 0 {
			return Step{}, false
		}
		if c.parent != nil && c.parent.Err() != nil {
			return Step{}, false
		}
		c.beginStep()
		if c.logic == nil && !c.build(c.host.Factory) {
			return c.endStep(nil), true
		}
		err := c.logic.Advance()
		switch {
		case err != nil || c.waitFlags != 0 || c.slowPath != 0:
			return c.endStep(err), true
		case c.activity < rules.Busy:
			c.rest()
		case c.activity == rules.Busy:
			q.requeue(c)
		default:
			return c.endStep(nil), true
		}
		if q.Len() == 0 || q.Paused.Load() {
			*inTurn = 0
			return Step{}, false
		}
	}
}

func (c *Core) rest() {
	c.queued = false
	c.host.Ready.recount(c)
}

// Rest ends a turn after which the machine waits for something to wake it.
func (q *ReadyQueue) Rest(m Machine) { m.core.rest() }

// Requeue ends a turn after which the machine needs another.
func (q *ReadyQueue) Requeue(m Machine) { q.requeue(m.core) }

// Supervise says whether Run is to leave each turn of a machine to the driver.
func (q *ReadyQueue) Supervise(m Machine, on bool) {
	m.core.slowPath &^= supervised
	if on {
		m.core.slowPath |= supervised
	}
}
