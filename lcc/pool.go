package lcc

import (
	"reflect"
	"slices"
	"sync"
)

// A conversationPool holds the memory of a node's past conversations in one protocol. It is the
// node's own since that memory has a channel, which must stay in its testing/synctest bubble.
type conversationPool struct {
	protocol any       // a *Protocol[M]
	spares   sync.Pool // of *conversation[M]
}

func (n *Node) poolOf(protocol any) *conversationPool {
	for {
		known := n.pools.Load()
		var pools []*conversationPool
		if known != nil {
			pools = *known
		}
		for _, pool := range pools {
			if pool.protocol == protocol {
				return pool
			}
		}
		more := append(slices.Clip(pools), &conversationPool{protocol: protocol})
		n.pools.CompareAndSwap(known, &more)
	}
}

func spareConversation[M any](n *Node, p *Protocol[M]) *conversation[M] {
	pool := n.poolOf(p)
	if c, ok := pool.spares.Get().(*conversation[M]); ok {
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
	c.pool.spares.Put(c)
}
