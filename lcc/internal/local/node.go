// Package local runs whole conversations in one process.
//
// A conversation keeps a queue of the agents that have something to do, and gives each a turn.
// Its mode says on which goroutine and by which clock: in real time, inline, or in a simulation.
package local

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Node is the driver of a node whose agents are all in this process.
type Node struct {
	services *driver.Registry
	newMode  func(*conversation) mode
	newID    func() string
	foreign  Foreign // nil unless a cast may name agents that are not served here

	// pools holds a *sync.Pool of conversations for each *machine.Protocol. They are the
	// node's own since a conversation has a channel, which must stay in its testing/synctest bubble.
	pools sync.Map

	// mu may be taken while a conversation is locked, and never the reverse.
	mu      sync.Mutex
	live    []*scope
	byID    map[string]*scope
	drained chan struct{} // made when the node closes; closed once live is empty
	sweeper *sweeper      // nil unless the node runs in real time
}

func newNode(opts []driver.Option) (*driver.Node, *Node) {
	node := driver.NewNode(opts)
	n := &Node{services: &node.Services, newID: driver.UniqueID, byID: make(map[string]*scope)}
	node.Driver = n
	node.Operator = driver.InMemory(node, n)
	return node, n
}

// Run implements [driver.Driver].
func (n *Node) Run(r driver.Request) (driver.Outcome, error) {
	c, err := n.open(r, nil)
	if err != nil {
		return nil, err
	}
	c.mode.run()
	return c, nil
}

// Start implements [driver.Driver].
func (n *Node) Start(r driver.Request) (driver.Handle, error) {
	h := &handle{done: make(chan struct{}), turn: make(chan struct{}, 1)}
	c, err := n.open(r, h)
	if err != nil {
		return nil, err
	}
	c.mode.start()
	return h, nil
}

// open makes a live conversation that nobody runs yet. The handle is nil if the caller waits.
func (n *Node) open(r driver.Request, h *handle) (*conversation, error) {
	c := n.spareConversation(r.Cast.Protocol)
	if !c.hasServicesOf(r.Cast) {
		services, err := n.services.LookUp(r.Cast)
		if n.foreign != nil && errors.Is(err, rules.ErrNotServed) {
			services, err = n.foreign.Services(r.Cast, r.Config)
		}
		if err != nil {
			return nil, err
		}
		c.setCast(r.Cast, services)
	}
	c.begin(r, h)
	return c, n.admit(c.scope, r.Config)
}

// spareConversation returns the memory of an earlier conversation, if there is any.
func (n *Node) spareConversation(p *machine.Protocol) *conversation {
	pool, ok := n.pools.Load(p)
	if !ok {
		pool, _ = n.pools.LoadOrStore(p, new(sync.Pool))
	}
	c, ok := pool.(*sync.Pool).Get().(*conversation)
	if !ok {
		c = &conversation{node: n, protocol: p, pool: pool.(*sync.Pool)}
		c.mode = n.newMode(c)
	}
	return c
}

// admit makes a conversation live.
func (n *Node) admit(s *scope, cfg *driver.Config) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.drained != nil {
		return rules.ErrClosed
	}
	if err := rules.CheckConversations(&cfg.Limits, len(n.live)); err != nil {
		return err
	}
	if id := cfg.Conversation; id != "" {
		if n.byID[id] != nil {
			return rules.Duplicate(id)
		}
		n.byID[id] = s
		s.chosen = true
		s.id.Store(&cfg.Conversation)
	}
	n.live = append(n.live, s)
	s.slot = len(n.live)
	if n.sweeper != nil {
		n.sweeper.schedule(&cfg.Limits)
	}
	return nil
}

// name gives a conversation its default id, by which Wake can then find it.
func (n *Node) name(s *scope) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.id.Load() != nil {
		return
	}
	id := n.newID()
	s.id.Store(&id)
	if s.slot != 0 {
		n.byID[id] = s
	}
}

// remove forgets a conversation that is over.
func (n *Node) remove(s *scope) {
	n.mu.Lock()
	defer n.mu.Unlock()
	last := len(n.live) - 1
	moved := n.live[last]
	n.live[s.slot-1] = moved
	moved.slot = s.slot
	n.live[last] = nil
	n.live = n.live[:last]
	s.slot = 0
	if id := s.id.Load(); id != nil {
		delete(n.byID, *id)
	}
	n.finishIfDrained()
}

// Serve implements [driver.Driver]. A service is looked up when a conversation starts.
func (n *Node) Serve(*driver.Service) error { return nil }

// Unserve implements [driver.Driver].
func (n *Node) Unserve(*driver.Service) {}

// Wake implements [driver.Driver].
func (n *Node) Wake(conversation string, agent value.ID) bool {
	s := n.scopeOf(conversation)
	if s == nil {
		return false
	}
	number := s.Cast.Number(agent)
	return number >= 0 && s.wake(number)
}

func (n *Node) scopeOf(conversation string) *scope {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.byID[conversation]
}

// Conversations implements [driver.Driver].
func (n *Node) Conversations() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.live)
}

// Shutdown implements [driver.Driver].
func (n *Node) Shutdown(ctx context.Context) error {
	live, drained := n.refuseMore()
	for _, s := range live {
		s.conversation.mode.drive(ctx, s)
	}
	return driver.WaitFor(ctx, drained)
}

// Close implements [driver.Driver].
func (n *Node) Close() error {
	live, _ := n.refuseMore()
	for _, s := range live {
		s.stop(rules.ErrNodeClosed, (*conversation).stopUnlessSucceeded)
	}
	grace, cancel := context.WithTimeout(context.Background(), rules.CloseGrace)
	defer cancel()
	if n.Shutdown(grace) == nil {
		return nil
	}
	var cut atomic.Int64
	for _, s := range live {
		s.stop(rules.ErrNodeClosed, func(c *conversation, cause error) {
			if slices.ContainsFunc(c.agents, func(a *agent) bool { return a.stop == nil && a.status < ending }) {
				cut.Add(1)
			}
			c.stopAll(cause)
		})
	}
	return errors.Join(n.Shutdown(context.Background()), rules.CutShort(int(cut.Load())))
}

func (n *Node) refuseMore() (live []*scope, drained <-chan struct{}) {
	n.services.RefuseMore()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.drained == nil {
		n.drained = make(chan struct{})
		n.finishIfDrained()
	}
	return slices.Clone(n.live), n.drained
}

func (n *Node) finishIfDrained() {
	if n.drained == nil || len(n.live) > 0 {
		return
	}
	if n.sweeper != nil {
		n.sweeper.stop()
	}
	n.services.RemoveAll()
	close(n.drained)
}
