package lcc

import (
	"reflect"
	"sync"
)

// spareConversation takes the memory of one of the node's past conversations, if there is any.
// The pools are the node's own since that memory has a channel, which must stay in its testing/synctest bubble.
func spareConversation[M any](n *Node, p *Protocol[M]) *conversation[M] {
	known, ok := n.pools.Load(p)
	if !ok {
		known, _ = n.pools.LoadOrStore(p, new(sync.Pool))
	}
	pool := known.(*sync.Pool)
	if c, ok := pool.Get().(*conversation[M]); ok {
		return c
	}
	c := &conversation[M]{spec: p, pool: pool, starterEnded: make(chan struct{}, 1)}
	c.worker = c.work
	if c.firstWorker = c.worker; reflect.TypeFor[M]().Size() > lightPayload {
		c.firstWorker = func() {
			growStack(0)
			c.work()
		}
	}
	return c
}

// keptBlanks is the most spare envelopes that are worth keeping in a pool.
const keptBlanks = 4096

// leave releases the lock. The last user of a retired conversation returns its memory.
func (c *conversation[M]) leave() {
	c.users--
	last := c.retired && c.users == 0
	c.unlock()
	if !last {
		return
	}
	for i := range c.agents {
		a := &c.agents[i]
		a.standing, a.agent, a.ctx, a.memory = standing[M]{}, nil, nil, nil
	}
	if c.reserve.size > keptBlanks {
		c.reserve = envelopeStock[M]{}
	}
	c.course, c.mu, c.config = course[M]{}, nil, nil
	c.pool.Put(c)
}
