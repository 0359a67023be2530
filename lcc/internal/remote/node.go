// Package remote runs one agent's part of conversations that span processes.
//
// A [Node] has an endpoint for each agent and protocol, which receives its packets. An
// endpoint has a session for each conversation, which takes turns: it takes packets in, lets the
// machine step, saves a snapshot, publishes what was sent, and acknowledges the packets.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// New returns a node on a network. It is durable unless the store is nil.
func New(network backend.Network, store backend.Store, opts []driver.Option) *driver.Node {
	node := driver.NewNode(opts)
	r := &Node{node: node, network: network, store: store, endpoints: make(map[value.ID][]*endpoint), live: make(map[string]int)}
	r.ctx, r.abort = context.WithCancel(context.Background())
	r.released = make(chan struct{})
	if network == nil {
		node.Err = errors.New("there is no network")
	}
	node.Driver = r
	return node
}

// A Node is the driver of a networked node.
type Node struct {
	node    *driver.Node
	network backend.Network
	store   backend.Store
	ctx     context.Context // of calls to the network and the store
	abort   context.CancelFunc

	halted   atomic.Bool // Close has been called
	draining atomic.Bool // Shutdown or Close has been called

	lastBegan atomic.Int64 // a wire.Instant
	strays    atomic.Int64 // bytes held in memory for conversations whose opening has not come
	workers   workerPool

	// endpointsMu is held while an endpoint is opened or closed. It is taken before an endpoint's
	// lock, and that before liveMu.
	endpointsMu sync.RWMutex
	endpoints   map[value.ID][]*endpoint // nil once released

	liveMu     sync.Mutex
	live       map[string]int // sessions by conversation
	released   chan struct{}  // closed when the network is
	releaseErr error
}

func (r *Node) durable() bool { return r.store != nil }

func (r *Node) logger() *slog.Logger { return cmp.Or(r.node.Config.Logger, slog.Default()) }

func (r *Node) patience() time.Duration { return r.node.Config.Patience }

// tick is the unit in which a volatile node runs out of patience.
func (r *Node) tick() time.Duration { return r.patience() / 8 }

// beginning returns the time, made later than any that it has returned before.
func (r *Node) beginning() wire.Instant {
	for {
		last := r.lastBegan.Load()
		if next := max(int64(wire.Now()), last+1); r.lastBegan.CompareAndSwap(last, next) {
			return wire.Instant(next)
		}
	}
}

// withEndpoint calls use with the endpoint of an agent, which it opens if need be. The endpoint
// is locked meanwhile.
func (r *Node) withEndpoint(p *machine.Protocol, agent value.ID, use func(*endpoint) error) error {
	found := func() (bool, error) {
		for _, known := range r.endpoints[agent] {
			if known.protocol == p {
				known.mu.Lock()
				defer known.mu.Unlock()
				return true, use(known)
			}
		}
		return false, nil
	}
	r.endpointsMu.RLock()
	ok, err := found()
	r.endpointsMu.RUnlock()
	if ok {
		return err
	}
	r.endpointsMu.Lock()
	defer r.endpointsMu.Unlock()
	if ok, err := found(); ok {
		return err
	}
	if r.draining.Load() {
		return rules.ErrClosed
	}
	if err := cmp.Or(wire.CheckName(string(agent)), wire.CheckMessageTypes(p)); err != nil {
		return err
	}
	opened := newEndpoint(r, p, agent)
	if err := opened.listen(); err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	r.endpoints[agent] = append(r.endpoints[agent], opened)
	_, err = found()
	opened.open()
	return err
}

// Serve implements [driver.Driver].
func (r *Node) Serve(s *driver.Service) error {
	return r.withEndpoint(s.Protocol, s.ID, func(p *endpoint) error {
		p.services[s.Role].Store(s)
		return nil
	})
}

// Unserve closes those of an agent's endpoints that are not needed any more.
func (r *Node) Unserve(s *driver.Service) { r.closeEndpoints(s.ID, nil) }

// closeEndpoints closes one of an agent's endpoints, or with nil each, unless it is needed.
func (r *Node) closeEndpoints(agent value.ID, only *endpoint) {
	r.endpointsMu.Lock()
	defer r.endpointsMu.Unlock()
	var kept []*endpoint
	for _, o := range r.endpoints[agent] {
		if only != nil && o != only || !o.shut(false) {
			kept = append(kept, o)
		}
	}
	if kept == nil {
		delete(r.endpoints, agent)
	} else {
		r.endpoints[agent] = kept
	}
}

// Wake implements [driver.Driver].
func (r *Node) Wake(conversation string, agent value.ID) (woken bool) {
	r.endpointsMu.RLock()
	endpoints := r.endpoints[agent]
	r.endpointsMu.RUnlock()
	for _, o := range endpoints {
		woken = o.wake(conversation) || woken
	}
	return woken
}

// enter counts a session as live. With first it must be the first of its conversation.
func (r *Node) enter(conversation string, limits *rules.Limits, first bool) error {
	r.liveMu.Lock()
	defer r.liveMu.Unlock()
	switch sessions := r.live[conversation]; {
	case r.draining.Load() && (sessions == 0 || first):
		return rules.ErrClosed
	case sessions > 0 && first:
		return rules.Duplicate(conversation)
	case sessions == 0:
		if err := rules.CheckConversations(limits, len(r.live)); err != nil {
			return err
		}
	}
	r.live[conversation]++
	return nil
}

func (r *Node) leave(conversation string) {
	r.liveMu.Lock()
	defer r.liveMu.Unlock()
	if r.live[conversation]--; r.live[conversation] == 0 {
		delete(r.live, conversation)
		r.releaseIfDrained()
	}
}

// refuseMore begins the end of the node.
func (r *Node) refuseMore() {
	r.liveMu.Lock()
	defer r.liveMu.Unlock()
	if !r.draining.Swap(true) {
		r.node.Services.RefuseMore()
		r.releaseIfDrained()
	}
}

// releaseIfDrained needs liveMu.
func (r *Node) releaseIfDrained() {
	if r.draining.Load() && len(r.live) == 0 {
		r.node.Services.RemoveAll()
		go r.release()
	}
}

func (r *Node) release() {
	r.endpointsMu.Lock()
	var endpoints []*endpoint
	for _, each := range r.endpoints {
		endpoints = append(endpoints, each...)
	}
	r.endpoints = nil
	r.endpointsMu.Unlock()
	for _, o := range endpoints {
		o.shut(true)
	}
	r.workers.jobs.Wait()
	for _, o := range endpoints {
		o.abandon()
	}
	r.abort()
	if r.network != nil {
		r.releaseErr = r.network.Close()
	}
	close(r.released)
}

// Conversations implements [driver.Driver].
func (r *Node) Conversations() int {
	r.liveMu.Lock()
	defer r.liveMu.Unlock()
	return len(r.live)
}

// Shutdown implements [driver.Driver].
func (r *Node) Shutdown(ctx context.Context) error {
	r.refuseMore()
	if err := driver.WaitFor(ctx, r.released); err != nil {
		return err
	}
	return r.releaseErr
}

// closeGrace is how long Close lets a volatile node try to tell its peers.
const closeGrace = 2 * time.Second

// Close implements [driver.Driver].
func (r *Node) Close() error {
	r.halted.Store(true)
	r.refuseMore()
	if r.durable() {
		r.abort()
	} else {
		defer time.AfterFunc(closeGrace, r.abort).Stop()
	}
	r.endpointsMu.RLock()
	for _, endpoints := range r.endpoints {
		for _, o := range endpoints {
			o.halt()
		}
	}
	r.endpointsMu.RUnlock()
	return r.Shutdown(context.Background())
}
