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
// looks at whichever call is running. If that goes on for long, the role is assumed to block again.
const (
	quickCall      = 20 * time.Microsecond
	slowCall       = 100 * time.Microsecond // more than quickCall, since the watchdog's visit delays the call
	callsToTrust   = 1000
	watchdogPeriod = time.Millisecond
	// untimedCalls is how many calls of an agent are not timed after a slow one. The clock would
	// otherwise take a tenth of the time of a conversation whose handlers always block.
	untimedCalls = 50
)

// roleStats is what a node knows of the calls of one role.
type roleStats struct {
	quickCalls atomic.Int32 // in a row
	// running counts the calls that are being timed. A quick call counts only if there is no other,
	// or a burst of new conversations could win trust before the first of their slow calls has ended.
	running atomic.Int32
}

// blocking is what one conversation knows of calls that may block. The conversation's lock guards it.
type blocking struct {
	watchdog *watchdog
	stats    []roleStats // by role, and shared with the node's other conversations

	watched bool // the watchdog has it on its list
	// trustedSinceVisit holds the trusted roles that have begun a call since the watchdog's last visit.
	trustedSinceVisit []bool
	visitedAt         time.Duration
}

// A callWatcher watches the calls of one agent.
type callWatcher struct {
	m       *realTime
	role    machine.Role
	timed   bool // from the beginning of the call, and not only since a visit
	began   time.Duration
	untimed int // calls left
}

// CallBegins implements [machine.CallWatcher].
func (w *callWatcher) CallBegins() (timed bool) {
	b := &w.m.blocking
	if b.stats[w.role].quickCalls.Load() < callsToTrust {
		w.m.callWorker()
		if w.untimed > 0 {
			w.untimed--
			return false
		}
		b.stats[w.role].running.Add(1)
		w.timed = true
		w.began = b.watchdog.elapsed()
		return true
	}
	b.trustedSinceVisit[w.role] = true
	if !b.watched {
		b.watched = true
		b.watchdog.watch(w.m)
	}
	return false
}

// CallEnded implements [machine.CallWatcher].
func (w *callWatcher) CallEnded() {
	b := &w.m.blocking
	stats, now := &b.stats[w.role], b.watchdog.elapsed()
	slow, alone := now-b.visitedAt > slowCall, false
	if w.timed {
		w.timed = false
		slow = now-w.began >= quickCall
		alone = stats.running.Add(-1) == 0
	}
	if slow {
		stats.quickCalls.Store(0)
		w.untimed = untimedCalls
	} else if alone {
		stats.quickCalls.Add(1)
	}
}

// inspect times the rest of a call that holds others up, and starts a worker if that call has
// lasted since the watchdog's last visit. It reports whether another visit is needed.
func (m *realTime) inspect() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := &m.blocking
	b.watched = slices.Contains(b.trustedSinceVisit, true)
	clear(b.trustedSinceVisit)
	if m.workers == 0 || m.workerDue || m.c.ready.Len() == 0 {
		return b.watched
	}
	b.visitedAt = b.watchdog.elapsed()
	role, inCall := m.c.ready.TimeLatestCall()
	if !b.watched {
		if inCall {
			b.stats[role].quickCalls.Store(0)
		}
		m.callWorker()
	}
	return b.watched
}

// A watchdog visits the conversations of a node that have lately made trusted calls. It has no timer set while there are none.
type watchdog struct {
	began time.Time
	stats sync.Map // from *machine.Protocol to []roleStats

	mu      sync.Mutex // may be taken while a conversation is locked, and never the reverse
	watched []*realTime
}

func newWatchdog() *watchdog { return &watchdog{began: time.Now()} }

// elapsed reads only the monotonic clock, which costs half of what [time.Now] does.
func (w *watchdog) elapsed() time.Duration { return time.Since(w.began) }

func (w *watchdog) statsOf(p *machine.Protocol) []roleStats {
	stats, _ := w.stats.LoadOrStore(p, make([]roleStats, len(p.Roles)))
	return stats.([]roleStats)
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
