package local

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/machine"
)

// A handler that blocks must not hold up the agents that are queued behind it. Starting a
// spare worker before each call would be safe, but costs more than a whole conversation whose
// handlers do not block. So a role is assumed to block, and gets spare workers, until many of
// its calls in a row have returned at once. After that it is trusted, and a watchdog timer
// catches the call that blocks after all. The role is then assumed to block again.
const (
	quickCall      = 20 * time.Microsecond
	callsToTrust   = 1000
	watchdogPeriod = time.Millisecond
)

// A record counts how many calls of a role have been quick in a row, up to callsToTrust.
type record struct{ quickCalls atomic.Int32 }

// blocking is what one conversation knows of calls that may block. The conversation's lock guards it.
type blocking struct {
	watchdog *watchdog
	records  []record // by role, and shared with the node's other conversations

	watched bool // the watchdog has it on its list
	// covered holds the trusted roles that have begun a call since the watchdog's last visit.
	covered []bool
}

// A callWatcher watches the calls of one agent.
type callWatcher struct {
	m     *realTime
	role  machine.Role
	began time.Duration
}

// CallBegins implements [machine.CallWatcher].
func (w *callWatcher) CallBegins() (timed bool) {
	b := &w.m.blocking
	if b.records[w.role].quickCalls.Load() < callsToTrust {
		w.m.callWorker()
		w.began = b.watchdog.elapsed()
		return true
	}
	b.covered[w.role] = true
	if !b.watched {
		b.watched = true
		b.watchdog.watch(w.m)
	}
	return false
}

// CallEnded implements [machine.CallWatcher].
func (w *callWatcher) CallEnded() {
	b := &w.m.blocking
	if b.watchdog.elapsed()-w.began < quickCall {
		b.records[w.role].quickCalls.Add(1)
	} else {
		b.records[w.role].quickCalls.Store(0)
	}
}

// inspect starts a worker if a trusted call has held others up since the watchdog's last visit.
// It reports whether another visit is needed.
func (m *realTime) inspect() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := &m.blocking
	b.watched = slices.Contains(b.covered, true)
	clear(b.covered)
	if b.watched || m.workers == 0 || m.workerDue || m.c.ready.Len() == 0 {
		return b.watched
	}
	for _, a := range m.c.agents {
		if a.machine.Status().InCall {
			b.records[a.role].quickCalls.Store(0)
		}
	}
	m.callWorker()
	return false
}

// A watchdog visits the conversations of a node that have lately made trusted calls. It has no timer set while there are none.
type watchdog struct {
	began   time.Time
	records sync.Map // from *machine.Protocol to []record

	mu      sync.Mutex // may be taken while a conversation is locked, and never the reverse
	watched []*realTime
}

func newWatchdog() *watchdog { return &watchdog{began: time.Now()} }

// elapsed reads only the monotonic clock, which costs half of what [time.Now] does.
func (w *watchdog) elapsed() time.Duration { return time.Since(w.began) }

func (w *watchdog) recordsOf(p *machine.Protocol) []record {
	records, _ := w.records.LoadOrStore(p, make([]record, len(p.Roles)))
	return records.([]record)
}

func (w *watchdog) watch(m *realTime) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watched = append(w.watched, m)
	if len(w.watched) == 1 {
		time.AfterFunc(watchdogPeriod, w.visit)
	}
}

func (w *watchdog) visit() {
	w.mu.Lock()
	watched := w.watched
	w.watched = nil
	w.mu.Unlock()
	for _, m := range watched {
		if m.inspect() {
			w.watch(m)
		}
	}
}
