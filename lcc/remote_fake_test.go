package lcc_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

const (
	mostBytes         = 1 << 20 // in a packet
	mostSnapshotBytes = 64 << 20

	// A process that is dead or cut off counts as live for leaseTime, and keeps its deliveries for redeliveryTime.
	leaseTime      = 3 * time.Second
	redeliveryTime = 5 * time.Second
)

// A fakeNetwork is a network and a store in memory, shared by processes that can crash or be
// cut off. It fails the test if a node breaks the contract of package backend.
type fakeNetwork struct {
	t       *testing.T
	durable bool

	mu        sync.Mutex
	random    *rand.Rand
	processes []*process
	queues    map[address]*queue
	members   map[address][]*member
	endpoints map[address]bool
	snapshots map[snapshotKey]snapshot
	revision  uint64
	over      bool
	// room is closed when the network takes messages again, and is nil unless it is full.
	room chan struct{}

	// delays returns the delay of each copy of a packet that is to arrive.
	delays func(lcc.Packet) []time.Duration
	// headers, if set, returns those that a packet is stored with.
	headers func(lcc.Packet) map[string]string
	// latency returns the time that a call takes to reach the backend, or its answer to come back.
	latency func() time.Duration
	// onStore and onDeliver see each packet, and onCommit each change that is made. They hold the lock.
	onStore, onDeliver func(lcc.Packet)
	onCommit           func(snapshotKey, snapshot)
	// trace, if set, is given a line for each operation.
	trace func(string)
	// crashAt is the boundary at which a process dies, counting from 1.
	crashAt, boundaries int
	afterCrash          func(*process)
	keepsLog            bool
	logger              *slog.Logger // of the processes that start from now on

	log                  []lcc.Packet
	saves, timers, sends int
	unsettled            int
	rejected, setAside   []error
}

type address struct {
	protocol string
	agent    lcc.ID
}

func onFakeNetwork(t *testing.T, durable bool, test func(*testing.T, *fakeNetwork)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &fakeNetwork{t: t, durable: durable, random: rand.New(rand.NewPCG(1, 2)), queues: make(map[address]*queue),
			members: make(map[address][]*member), endpoints: make(map[address]bool), snapshots: make(map[snapshotKey]snapshot)}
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

// after runs f with the fakeNetwork to itself when some time has passed, unless the test is over by then.
func (r *fakeNetwork) after(d time.Duration, f func()) {
	time.AfterFunc(d, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.over {
			f()
		}
	})
}

// wantClean checks that no conversation has left anything that would stay for good.
func (r *fakeNetwork) wantClean() {
	r.t.Helper()
	r.pass(10 * time.Second)
	var live []*process
	r.locked(func() {
		for key, s := range r.snapshots {
			if s.expires.IsZero() {
				r.t.Errorf("%v is stored for good as %s %s: %s", key, stateNames[s.state], s.reason, s.data)
			}
		}
		if r.unsettled != 0 || len(r.rejected) != 0 {
			r.t.Errorf("%d deliveries are unsettled, and these were rejected: %v", r.unsettled, r.rejected)
		}
		live = slices.DeleteFunc(slices.Clone(r.processes), func(p *process) bool { return p.dead })
	})
	for _, p := range live {
		if n := p.Conversations(); n != 0 {
			r.t.Errorf("%s has %d live conversations", p.name, n)
		}
	}
}

// A process is one node's view of the fakeNetwork.
type process struct {
	*lcc.Node
	r    *fakeNetwork
	name string
	// skew is how far its clock is ahead of the backend's.
	skew time.Duration

	dead   bool // it has crashed, or has closed its network
	lapsed bool // the others no longer count it as live
	outage *outage

	listeners []*listener
	members   []*member
	held      map[*delivery]bool
}

// An outage is a time for which a process cannot reach the backend.
type outage struct {
	// paused is set if the process does not run either, and so cannot notice.
	paused bool
	over   chan struct{}
	// backlog holds what was on its way to or from the process. Each function runs without the lock.
	backlog []func()
}

func (r *fakeNetwork) start(opts ...lcc.Option) *process { return r.startSkewed(0, opts...) }

// startSkewed starts a process whose clock is ahead by skew. The options must give its node that clock.
func (r *fakeNetwork) startSkewed(skew time.Duration, opts ...lcc.Option) *process {
	p := &process{r: r, skew: skew, held: make(map[*delivery]bool)}
	var store lcc.Store
	if r.durable {
		store = wiring{p}
	}
	observer := lcc.ObserverFunc(func(e lcc.Event) {
		if e.Kind == lcc.SetAside {
			r.locked(func() { r.setAside = append(r.setAside, e.Err) })
		}
	})
	opts = append([]lcc.Option{lcc.WithLogger(cmp.Or(r.logger, slog.New(slog.DiscardHandler))), lcc.WithObserver(observer)}, opts...)
	p.Node = lcc.NewRemote(wiring{p}, store, opts...)
	r.locked(func() {
		r.processes = append(r.processes, p)
		p.name = fmt.Sprint("p", len(r.processes))
	})
	return p
}

func (p *process) tracef(format string, args ...any) {
	if p.r.trace != nil {
		p.r.trace(p.name + " " + fmt.Sprintf(format, args...))
	}
}

var errCrashed = errors.New("the process has crashed")

// boundary reports whether the process gets past a point at which it may crash.
func (p *process) boundary() bool {
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	return p.survives()
}

func (p *process) survives() bool {
	if p.dead {
		return false
	}
	r := p.r
	r.boundaries++
	if r.boundaries == r.crashAt {
		p.die()
		go r.afterCrash(p)
	}
	return !p.dead
}

// crash cuts the process off at once, and for good.
func (p *process) crash() {
	p.r.locked(p.die)
	p.Node.Close()
}

func (p *process) die() {
	if p.dead {
		return
	}
	p.tracef("is gone")
	p.dead = true
	p.listeners = nil
	if p.outage != nil {
		close(p.outage.over)
		p.outage = nil
	}
	p.r.unsettled -= len(p.held)
	for d := range p.held {
		p.r.after(redeliveryTime, d.takeBack)
	}
	p.held = nil
	p.r.after(leaseTime, p.lapse)
	for _, q := range p.r.queues {
		q.wakeDrains()
	}
}

// cutOff begins an outage, in which the process's calls wait and nothing reaches it.
func (p *process) cutOff(paused bool) {
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	if p.dead || p.outage != nil {
		return
	}
	p.tracef("is cut off (paused: %t)", paused)
	o := &outage{paused: paused, over: make(chan struct{})}
	p.outage = o
	p.r.after(leaseTime, func() {
		if p.outage == o {
			p.lapse()
		}
	})
	for d := range p.held {
		d.takeBackUnlessOver(o)
	}
}

// reconnect ends an outage. The process's members are live again, under the same names.
func (p *process) reconnect() {
	var backlog []func()
	p.r.locked(func() {
		if p.outage == nil {
			return
		}
		p.tracef("is back")
		backlog = p.outage.backlog
		close(p.outage.over)
		p.outage = nil
		if p.lapsed {
			p.lapsed = false
			for _, m := range p.members {
				m.tellOthers()
				m.tell()
			}
		}
		for _, l := range p.listeners {
			p.r.queue(l.at).release()
		}
	})
	for _, f := range backlog {
		f()
	}
}

func (p *process) lapse() {
	if p.lapsed {
		return
	}
	p.lapsed = true
	for _, m := range p.members {
		if m.left {
			continue
		}
		p.tracef("loses its lease on %s", string(m.at.agent))
		m.tellOthers()
		if p.outage != nil && !p.outage.paused {
			go m.changed()
		}
	}
}

// travel takes as long as one way of a call to the backend, outages included.
func (p *process) travel(ctx context.Context) error {
	r := p.r
	var latency time.Duration
	r.locked(func() {
		if r.latency != nil {
			latency = r.latency()
		}
	})
	if latency > 0 {
		select {
		case <-time.After(latency):
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		r.mu.Lock()
		dead, o := p.dead, p.outage
		r.mu.Unlock()
		if dead {
			return errCrashed
		}
		if o == nil {
			return nil
		}
		select {
		case <-o.over:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// call runs f at the backend, with the lock. An error on the way back hides that f has had its effects.
func (p *process) call(ctx context.Context, f func() error) error {
	err := p.travel(ctx)
	if err != nil {
		return err
	}
	p.r.locked(func() {
		err = errCrashed
		if !p.dead {
			err = f()
		}
	})
	if err != nil {
		return err
	}
	return p.travel(ctx)
}

// wiring is the Network and the Store of a process.
type wiring struct{ *process }

var (
	_ backend.Network = wiring{}
	_ backend.Store   = wiring{}
)

func (wiring) MaxPacket() int   { return mostBytes }
func (wiring) MaxSnapshot() int { return mostSnapshotBytes }

var errFull = errors.New("the network is full")

func (p wiring) Full() (reason error) {
	p.r.locked(func() {
		if p.r.room != nil {
			reason = errFull
		}
	})
	return reason
}

// setFull begins or ends a time in which only timers can be published.
func (r *fakeNetwork) setFull(full bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case full && r.room == nil:
		r.room = make(chan struct{})
	case !full && r.room != nil:
		close(r.room)
		r.room = nil
	}
}

// Close loses whatever the process has left unsettled, as a crash does.
func (p wiring) Close() error {
	p.r.locked(p.die)
	return nil
}
