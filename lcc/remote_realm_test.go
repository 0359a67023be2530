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

// A realm is a network and a store in memory, shared by processes that can crash.
type realm struct {
	t       *testing.T
	durable bool

	mu        sync.Mutex
	random    *rand.Rand
	processes []*process
	parked    []lcc.Packet // that nobody listens for
	snapshots map[lcc.SnapshotKey]snapshot
	revision  uint64
	over      bool

	// fate returns the delay of each copy of a packet that is to arrive.
	fate func(lcc.Packet) []time.Duration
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

func inRealm(t *testing.T, durable bool, test func(*testing.T, *realm)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &realm{t: t, durable: durable, random: rand.New(rand.NewPCG(1, 2)), snapshots: make(map[lcc.SnapshotKey]snapshot)}
		defer w.end()
		test(t, w)
	})
}

func inBothModes(t *testing.T, test func(*testing.T, *realm)) {
	t.Run("durable", func(t *testing.T) { inRealm(t, true, test) })
	t.Run("volatile", func(t *testing.T) { inRealm(t, false, test) })
}

func (w *realm) end() {
	w.mu.Lock()
	w.over = true
	processes := slices.Clone(w.processes)
	w.mu.Unlock()
	for _, p := range processes {
		p.Node.Close()
	}
}

// pass lets time go by, and leaves the realm at rest.
func (w *realm) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// locked runs f with the realm to itself.
func (w *realm) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// wantClean checks that no conversation has left anything that would stay for good.
func (w *realm) wantClean() {
	w.t.Helper()
	w.pass(10 * time.Second)
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, s := range w.snapshots {
		if s.expires.IsZero() {
			w.t.Errorf("%v is stored for good: %s", key, s.data)
		}
	}
	for _, p := range w.processes {
		if n := p.Conversations(); n != 0 && !p.dead {
			w.t.Errorf("a node has %d live conversations", n)
		}
	}
	if w.unsettled != 0 || len(w.rejected) != 0 {
		w.t.Errorf("%d deliveries are unsettled, and these were rejected: %v", w.unsettled, w.rejected)
	}
}

// A process is one node's view of the realm.
type process struct {
	*lcc.Node
	w         *realm
	dead      bool
	listeners map[address]func(lcc.Delivery)
	held      []*delivery
}

type address struct {
	protocol string
	agent    lcc.ID
}

func (w *realm) start(opts ...lcc.Option) *process {
	p := &process{w: w, listeners: make(map[address]func(lcc.Delivery))}
	var store lcc.Store
	if w.durable {
		store = wiring{p}
	}
	observer := lcc.ObserverFunc(func(e lcc.Event) {
		if e.Kind == lcc.SetAside {
			w.locked(func() { w.setAside = append(w.setAside, e.Err) })
		}
	})
	p.Node = lcc.NewRemote(wiring{p}, store, append(opts, lcc.WithLogger(slog.New(slog.DiscardHandler)), lcc.WithObserver(observer))...)
	w.locked(func() { w.processes = append(w.processes, p) })
	return p
}

var errCrashed = errors.New("the process has crashed")

// boundary reports whether the process gets past a point at which it may crash.
func (p *process) boundary() bool {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	return p.survives()
}

func (p *process) survives() bool {
	if w := p.w; !p.dead {
		if w.boundaries++; w.boundaries == w.crashAt {
			p.die()
			go w.afterCrash(p)
		}
	}
	return !p.dead
}

// crash cuts the process off at once.
func (p *process) crash() {
	p.w.locked(p.die)
	p.Node.Close()
}

func (p *process) die() {
	p.dead = true
	clear(p.listeners)
	for _, d := range p.held {
		p.w.unsettled--
		if p.w.durable {
			p.w.carry(d.packet, time.Second)
		}
	}
	p.held = nil
}

func (w *realm) carry(packet lcc.Packet, delay time.Duration) {
	time.AfterFunc(delay, func() { w.deliver(packet) })
}

func (w *realm) deliver(packet lcc.Packet) {
	w.mu.Lock()
	to := address{packet.Protocol, packet.To}
	var able []*process
	for _, p := range w.processes {
		if p.listeners[to] != nil && !w.over {
			able = append(able, p)
		}
	}
	if able == nil {
		if w.durable {
			w.parked = append(w.parked, packet)
		}
		w.mu.Unlock()
		return
	}
	p := able[w.random.IntN(len(able))]
	d, receive := &delivery{p, packet}, p.listeners[to]
	p.held = append(p.held, d)
	w.unsettled++
	alive := p.survives()
	w.mu.Unlock()
	if alive {
		receive(d)
	}
}

// inject delivers text as a packet.
func (w *realm) inject(protocol string, from, to lcc.ID, text string) {
	w.deliver(lcc.Packet{Protocol: protocol, From: from, To: to, Data: []byte(text)})
	synctest.Wait()
}

type delivery struct {
	process *process
	packet  lcc.Packet
}

func (d *delivery) Packet() lcc.Packet { return d.packet }

func (d *delivery) settle(then func(*realm)) {
	p := d.process
	p.w.locked(func() {
		if !p.survives() {
			return
		}
		i := slices.Index(p.held, d)
		if i < 0 {
			p.w.t.Errorf("settled twice: %s", d.packet.Data)
			return
		}
		p.held[i] = p.held[len(p.held)-1]
		p.held = p.held[:len(p.held)-1]
		p.w.unsettled--
		then(p.w)
		p.survives()
	})
}

func (d *delivery) Done() { d.settle(func(*realm) {}) }

func (d *delivery) Retry(after time.Duration) {
	d.settle(func(w *realm) {
		if w.durable && !w.over {
			w.carry(d.packet, max(after, time.Millisecond))
		}
	})
}

func (d *delivery) Reject(reason error) {
	d.settle(func(w *realm) { w.rejected = append(w.rejected, reason) })
}

// wiring is the Network and the Store of a process.
type wiring struct{ *process }

func (p wiring) Listen(protocol string, agent lcc.ID, receive func(lcc.Delivery)) (func(), error) {
	w, at := p.w, address{protocol, agent}
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.dead {
		return nil, errCrashed
	}
	p.listeners[at] = receive
	for _, packet := range w.parked {
		w.carry(packet, 0)
	}
	w.parked = nil
	return func() { w.locked(func() { delete(p.listeners, at) }) }, nil
}

func (p wiring) Publish(_ context.Context, packets []lcc.Packet) error {
	w := p.w
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, packet := range packets {
		if !p.survives() {
			return errCrashed
		}
		if len(packet.Data) > mostBytes {
			w.t.Errorf("a packet has %d bytes", len(packet.Data))
		}
		if w.keepsLog {
			w.log = append(w.log, packet)
		}
		delays := []time.Duration{0}
		if !packet.Due.IsZero() {
			w.timers++
			delays[0] = time.Until(packet.Due)
		} else if w.sends++; w.fate != nil {
			delays = w.fate(packet)
		}
		for _, delay := range delays {
			w.carry(packet, delay)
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

func (w *realm) stored(key lcc.SnapshotKey) snapshot {
	if s := w.snapshots[key]; s.expires.IsZero() || time.Now().Before(s.expires) {
		return s
	}
	return snapshot{}
}

func (p wiring) Load(_ context.Context, key lcc.SnapshotKey) ([]byte, uint64, error) {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	if p.dead {
		return nil, 0, errCrashed
	}
	s := p.w.stored(key)
	return s.data, s.revision, nil
}

func (p wiring) Save(_ context.Context, key lcc.SnapshotKey, data []byte, revision uint64, keep time.Duration) (uint64, error) {
	w := p.w
	w.mu.Lock()
	defer w.mu.Unlock()
	if !p.survives() {
		return 0, errCrashed
	}
	if w.stored(key).revision != revision {
		return 0, lcc.ErrConflict
	}
	w.saves++
	w.revision++
	s := snapshot{data: slices.Clone(data), revision: w.revision}
	if keep > 0 {
		s.expires = time.Now().Add(keep)
	}
	if w.snapshots[key] = s; !p.survives() {
		return 0, errCrashed
	}
	return s.revision, nil
}
