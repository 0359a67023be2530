// Package remote runs one agent's part of conversations that span processes.
//
// A [Node] has an endpoint for each agent and protocol, which receives its packets and has a loop that
// gives turns to its sessions. A session hosts one machine. Its record is the state of the conversation
// as this agent knows it, and does no I/O. In a turn, the session takes packets in, lets the machine
// step, commits, publishes and acknowledges. What those mean is up to the endpoint's mode, volatile or durable.
package remote

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/live"
	"github.com/lccgen/lccgen/lcc/internal/remote/loop"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/stored"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// New returns a node on a network. It is durable unless the store is nil.
func New(network backend.Network, store backend.Store, opts []driver.Option) *driver.Node {
	front := driver.NewNode(opts)
	n := &Node{front: front, config: front.Config, network: network, store: store, released: make(chan struct{})}
	n.endpoints = make(map[value.ID][]*endpoint)
	n.live = live.NewSet()
	n.output = loop.New(&n.jobs, false)
	n.ctx, n.abort = context.WithCancel(context.Background())
	if network == nil {
		front.Err = errors.New("there is no network")
	}
	front.Driver = n
	front.Operator = driver.InMemory(front, n)
	if store != nil {
		front.Operator = &stored.Operator{Network: network, Store: store, Clock: n.config.Clock, Closed: n.ctx.Done(), Flush: n.flush}
	}
	return front
}

// WithClock gives a node another clock than the system's, so that tests can set the clocks of processes apart.
func WithClock(now func() time.Time) driver.Option {
	return driver.NewOption("WithClock", driver.OnNode, func(c *driver.Config) { c.Clock = now })
}

// A Node is the driver of a networked node.
type Node struct {
	front   *driver.Node
	config  *driver.Config
	network backend.Network
	store   backend.Store   // nil on a volatile node
	ctx     context.Context // of calls to the network and the store
	abort   context.CancelFunc

	live      *live.Set
	lastBegan atomic.Int64 // a wire.Instant
	strays    atomic.Int64 // bytes held in memory for conversations whose opening has not come
	jobs      sync.WaitGroup
	tasks     sync.WaitGroup // of decisions
	output    *loop.Loop     // publishes the batches of all volatile endpoints

	// endpointsMu is taken before an endpoint's lock, and that before the lock of live.
	endpointsMu sync.RWMutex
	endpoints   map[value.ID][]*endpoint // nil once released
	listeners   sync.Map                 // of a volatile node, from backend.Endpoint to *listener

	closing    atomic.Bool   // Close has ended the grace, and no durable turn may begin
	halted     atomic.Bool   // it has begun to cancel handlers
	released   chan struct{} // closed when the network is
	releaseErr error
}

// Now implements [machine.Clock].
func (n *Node) Now() time.Time { return n.config.Clock() }

func (n *Node) now() wire.Instant { return wire.InstantOf(n.Now()) }

func (n *Node) logger() *slog.Logger { return cmp.Or(n.config.Logger, slog.Default()) }

// tick is the unit in which a node runs out of patience.
func (n *Node) tick() time.Duration { return n.config.Patience / 8 }

// beginning returns the time, made later than any that it has returned before.
func (n *Node) beginning() wire.Instant {
	for {
		last := n.lastBegan.Load()
		next := max(int64(n.now()), last+1)
		if n.lastBegan.CompareAndSwap(last, next) {
			return wire.Instant(next)
		}
	}
}

func (n *Node) findEndpoint(p *machine.Protocol, agent value.ID) *endpoint {
	for _, e := range n.endpoints[agent] {
		if e.protocol == p {
			return e
		}
	}
	return nil
}

// withEndpoint calls use with the endpoint of an agent, which it begins to open if need be. The endpoint
// is locked meanwhile. Nothing here waits for the network, so an outage holds up no other caller.
func (n *Node) withEndpoint(p *machine.Protocol, agent value.ID, use func(*endpoint) error) error {
	locked := func(e *endpoint) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		return use(e)
	}
	n.endpointsMu.RLock()
	if e := n.findEndpoint(p, agent); e != nil {
		defer n.endpointsMu.RUnlock()
		return locked(e)
	}
	n.endpointsMu.RUnlock()

	n.endpointsMu.Lock()
	defer n.endpointsMu.Unlock()
	if e := n.findEndpoint(p, agent); e != nil {
		return locked(e)
	}
	if n.live.Draining() {
		return rules.ErrClosed
	}
	if err := cmp.Or(wire.CheckName(string(agent)), wire.CheckMessageTypes(p)); err != nil {
		return err
	}
	e := newEndpoint(n, p, agent)
	n.endpoints[agent] = append(n.endpoints[agent], e)
	err := locked(e)
	go e.open()
	return err
}

// removeEndpoints takes those of an agent's endpoints off the node for which drop returns true.
func (n *Node) removeEndpoints(agent value.ID, drop func(*endpoint) bool) {
	n.endpointsMu.Lock()
	defer n.endpointsMu.Unlock()
	kept := slices.DeleteFunc(slices.Clone(n.endpoints[agent]), drop)
	if len(kept) == 0 {
		delete(n.endpoints, agent)
	} else {
		n.endpoints[agent] = kept
	}
}

func (n *Node) endpointsOf(agent value.ID) []*endpoint {
	n.endpointsMu.RLock()
	defer n.endpointsMu.RUnlock()
	return n.endpoints[agent]
}

func (n *Node) allEndpoints() (all []*endpoint) {
	n.endpointsMu.RLock()
	defer n.endpointsMu.RUnlock()
	for _, each := range n.endpoints {
		all = append(all, each...)
	}
	return all
}

// Serve implements [driver.Driver].
func (n *Node) Serve(s *driver.Service) error {
	var e *endpoint
	err := n.withEndpoint(s.Protocol, s.ID, func(found *endpoint) error {
		e = found
		e.services[s.Role].Store(s)
		return nil
	})
	if err != nil {
		return err
	}
	if err := cmp.Or(driver.WaitFor(s.Ctx, e.opened), e.openError()); err != nil {
		return err
	}
	e.mode.servicesChanged()
	return nil
}

// Unserve closes those of an agent's endpoints that are not needed any more.
func (n *Node) Unserve(s *driver.Service) {
	n.removeEndpoints(s.ID, (*endpoint).closeIfUnused)
	for _, e := range n.endpointsOf(s.ID) {
		if e.isOpen() {
			e.mode.servicesChanged()
		}
	}
}

// Wake implements [driver.Driver].
func (n *Node) Wake(conversation string, agent value.ID) (woken bool) {
	for _, e := range n.endpointsOf(agent) {
		woken = e.isOpen() && e.mode.wake(conversation) || woken
	}
	return woken || n.store != nil && n.front.Signal(n.ctx, driver.Wake, conversation, []value.ID{agent}) == nil
}

// flush is [stored.Operator.Flush].
func (n *Node) flush(ctx context.Context, at backend.Endpoint, conversation string) {
	for _, e := range n.endpointsOf(at.Agent) {
		if e.protocol.Name == at.Protocol {
			e.mode.flush(ctx, conversation)
		}
	}
}

// Conversations implements [driver.Driver].
func (n *Node) Conversations() int { return n.live.Conversations() }
