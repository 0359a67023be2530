package lcc_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// A fakeNetwork is a network and a store in memory, shared by processes that can crash.
type fakeNetwork struct {
	t       *testing.T
	durable bool

	mu        sync.Mutex
	random    *rand.Rand
	processes []*process
	parked    []lcc.Packet // that nobody listens for
	snapshots map[lcc.SnapshotKey]snapshot
	revision  uint64
	over      bool

	// delays returns the delay of each copy of a packet that is to arrive.
	delays func(lcc.Packet) []time.Duration
	// crashAt is the boundary at which a process dies, counting from 1.
	crashAt, boundaries int
	afterCrash          func(*process)
	keepsLog            bool

	log                  []lcc.Packet
	saves, timers, sends int
	unsettled            int
	rejected, setAside   []error
}

type snapshot struct {
	data     []byte
	revision uint64
	expires  time.Time
}

const mostBytes = 1 << 20

func onFakeNetwork(t *testing.T, durable bool, test func(*testing.T, *fakeNetwork)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &fakeNetwork{t: t, durable: durable, random: rand.New(rand.NewPCG(1, 2)), snapshots: make(map[lcc.SnapshotKey]snapshot)}
		defer r.end()
		test(t, r)
	})
}

func inBothModes(t *testing.T, test func(*testing.T, *fakeNetwork)) {
	t.Run("durable", func(t *testing.T) { onFakeNetwork(t, true, test) })
	t.Run("volatile", func(t *testing.T) { onFakeNetwork(t, false, test) })
}

func (r *fakeNetwork) end() {
	r.mu.Lock()
	r.over = true
	processes := slices.Clone(r.processes)
	r.mu.Unlock()
	for _, p := range processes {
		p.Node.Close()
	}
}

// pass lets time go by, and leaves the fakeNetwork at rest.
func (r *fakeNetwork) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// locked runs f with the fakeNetwork to itself.
func (r *fakeNetwork) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// wantClean checks that no conversation has left anything that would stay for good.
func (r *fakeNetwork) wantClean() {
	r.t.Helper()
	r.pass(10 * time.Second)
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, s := range r.snapshots {
		if s.expires.IsZero() {
			r.t.Errorf("%v is stored for good: %s", key, s.data)
		}
	}
	for _, p := range r.processes {
		if n := p.Conversations(); n != 0 && !p.dead {
			r.t.Errorf("a node has %d live conversations", n)
		}
	}
	if r.unsettled != 0 || len(r.rejected) != 0 {
		r.t.Errorf("%d deliveries are unsettled, and these were rejected: %v", r.unsettled, r.rejected)
	}
}

// A process is one node's view of the fakeNetwork.
type process struct {
	*lcc.Node
	r         *fakeNetwork
	dead      bool
	listeners map[address]func(lcc.Delivery)
	held      map[*delivery]bool
}

type address struct {
	protocol string
	agent    lcc.ID
}

func (r *fakeNetwork) start(opts ...lcc.Option) *process {
	p := &process{r: r, listeners: make(map[address]func(lcc.Delivery)), held: make(map[*delivery]bool)}
	var store lcc.Store
	if r.durable {
		store = wiring{p}
	}
	observer := lcc.ObserverFunc(func(e lcc.Event) {
		if e.Kind == lcc.SetAside {
			r.locked(func() { r.setAside = append(r.setAside, e.Err) })
		}
	})
	p.Node = lcc.NewRemote(wiring{p}, store, append(opts, lcc.WithLogger(slog.New(slog.DiscardHandler)), lcc.WithObserver(observer))...)
	r.locked(func() { r.processes = append(r.processes, p) })
	return p
}

var errCrashed = errors.New("the process has crashed")

// boundary reports whether the process gets past a point at which it may crash.
func (p *process) boundary() bool {
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	return p.survives()
}

func (p *process) survives() bool {
	if r := p.r; !p.dead {
		if r.boundaries++; r.boundaries == r.crashAt {
			p.die()
			go r.afterCrash(p)
		}
	}
	return !p.dead
}

// crash cuts the process off at once.
func (p *process) crash() {
	p.r.locked(p.die)
	p.Node.Close()
}

func (p *process) die() {
	p.dead = true
	clear(p.listeners)
	for d := range p.held {
		p.r.unsettled--
		if p.r.durable {
			p.r.carry(d.packet, time.Second)
		}
	}
	p.held = nil
}

func (r *fakeNetwork) carry(packet lcc.Packet, delay time.Duration) {
	time.AfterFunc(delay, func() { r.deliver(packet) })
}

func (r *fakeNetwork) deliver(packet lcc.Packet) {
	r.mu.Lock()
	to := address{packet.Protocol, packet.To}
	var able []*process
	for _, p := range r.processes {
		if p.listeners[to] != nil && !r.over {
			able = append(able, p)
		}
	}
	if able == nil {
		if r.durable {
			r.parked = append(r.parked, packet)
		}
		r.mu.Unlock()
		return
	}
	p := able[r.random.IntN(len(able))]
	d, receive := &delivery{p, packet}, p.listeners[to]
	p.held[d] = true
	r.unsettled++
	alive := p.survives()
	r.mu.Unlock()
	if alive {
		receive(d)
	}
}

// inject delivers text as a packet.
func (r *fakeNetwork) inject(protocol string, from, to lcc.ID, text string) {
	r.deliver(lcc.Packet{Protocol: protocol, From: from, To: to, Data: []byte(text)})
	synctest.Wait()
}

type delivery struct {
	process *process
	packet  lcc.Packet
}

func (d *delivery) Packet() lcc.Packet { return d.packet }

func (d *delivery) settle(then func(*fakeNetwork)) {
	p := d.process
	p.r.locked(func() {
		if !p.survives() {
			return
		}
		if !p.held[d] {
			p.r.t.Errorf("settled twice: %s", d.packet.Data)
			return
		}
		delete(p.held, d)
		p.r.unsettled--
		then(p.r)
		p.survives()
	})
}

func (d *delivery) Done() { d.settle(func(*fakeNetwork) {}) }

func (d *delivery) Retry(after time.Duration) {
	d.settle(func(r *fakeNetwork) {
		if r.durable && !r.over {
			r.carry(d.packet, max(after, time.Millisecond))
		}
	})
}

func (d *delivery) Reject(reason error) {
	d.settle(func(r *fakeNetwork) { r.rejected = append(r.rejected, reason) })
}

// wiring is the Network and the Store of a process.
type wiring struct{ *process }

func (p wiring) Listen(protocol string, agent lcc.ID, receive func(lcc.Delivery)) (func(), error) {
	r, at := p.r, address{protocol, agent}
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.dead {
		return nil, errCrashed
	}
	p.listeners[at] = receive
	for _, packet := range r.parked {
		r.carry(packet, 0)
	}
	r.parked = nil
	return func() { r.locked(func() { delete(p.listeners, at) }) }, nil
}

func (p wiring) Publish(_ context.Context, packets []lcc.Packet) error {
	r := p.r
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, packet := range packets {
		if !p.survives() {
			return errCrashed
		}
		if len(packet.Data) > mostBytes {
			r.t.Errorf("a packet has %d bytes", len(packet.Data))
		}
		if packet.Data = slices.Clone(packet.Data); r.keepsLog {
			r.log = append(r.log, packet)
		}
		delays := []time.Duration{0}
		if !packet.Due.IsZero() {
			r.timers++
			delays[0] = time.Until(packet.Due)
		} else if r.sends++; r.delays != nil {
			delays = r.delays(packet)
		}
		for _, delay := range delays {
			r.carry(packet, delay)
		}
	}
	if !p.survives() {
		return errCrashed
	}
	return nil
}

func (wiring) MaxPacket() int   { return mostBytes }
func (wiring) MaxSnapshot() int { return mostBytes }
func (wiring) Close() error     { return nil }

func (r *fakeNetwork) stored(key lcc.SnapshotKey) snapshot {
	if s := r.snapshots[key]; s.expires.IsZero() || time.Now().Before(s.expires) {
		return s
	}
	return snapshot{}
}

func (p wiring) Load(_ context.Context, key lcc.SnapshotKey) ([]byte, uint64, error) {
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	if p.dead {
		return nil, 0, errCrashed
	}
	s := p.r.stored(key)
	return s.data, s.revision, nil
}

func (p wiring) Save(_ context.Context, key lcc.SnapshotKey, data []byte, revision uint64, keep time.Duration) (uint64, error) {
	r := p.r
	r.mu.Lock()
	defer r.mu.Unlock()
	if !p.survives() {
		return 0, errCrashed
	}
	if r.stored(key).revision != revision {
		return 0, lcc.ErrConflict
	}
	r.saves++
	r.revision++
	s := snapshot{data: slices.Clone(data), revision: r.revision}
	if keep > 0 {
		s.expires = time.Now().Add(keep)
	}
	if r.snapshots[key] = s; !p.survives() {
		return 0, errCrashed
	}
	return s.revision, nil
}
