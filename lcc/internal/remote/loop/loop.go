// Package loop runs jobs back to back on one goroutine, and lets no job that blocks hold up the others.
package loop

import (
	"math"
	"runtime"
	"sync"
	"time"
)

// A Loop runs jobs, such as the turns of one endpoint, back to back on one goroutine, which is what lets their
// output travel together. But a job may block. So until jobs have proved to be quick, the loop calls
// a spare goroutine before each, and afterwards a timer notices when the queue stops moving.
type Loop struct {
	jobs       *sync.WaitGroup
	trustAfter int // quick jobs in a row

	mu    sync.Mutex
	queue []Job
	next  int  // index into queue
	due   bool // a goroutine has been called and has not arrived
	quick int
	// running counts the jobs that began in this generation. Older ones are taken to be blocked.
	running, generation int

	// Goroutines with nothing to do wait to be called, until dismissal sends them all away.
	wake      sync.Cond
	idle      int
	dismissal *time.Timer // nil unless it is running
	stopped   bool        // no more jobs are expected, so none waits

	watchdog       *time.Timer
	watching       bool
	finished, seen int // jobs in all, and when the watchdog last saw a queue; seen is -1 if it has not
}

// A Job is something for a loop to do.
type Job interface{ Work() }

// A Func is a function as a [Job].
type Func func()

// Work calls f.
func (f Func) Work() { f() }

const (
	quickJob     = 100 * time.Microsecond
	quickRun     = 256
	watchdogTick = time.Millisecond
	// idleTime is the longest that a goroutine waits for more work, since a new one must grow its stack again.
	idleTime = 100 * time.Millisecond
)

// New returns a loop whose unfinished jobs a wait group counts. If they are known to block, it never takes them for quick.
func New(jobs *sync.WaitGroup, blocking bool) *Loop {
	l := &Loop{jobs: jobs, trustAfter: quickRun}
	l.wake.L = &l.mu
	if blocking {
		l.trustAfter = math.MaxInt
	}
	return l
}

// Add puts a job at the end of the queue.
func (l *Loop) Add(j Job) {
	l.jobs.Add(1)
	l.mu.Lock()
	l.queue = append(l.queue, j)
	l.attend()
	l.mu.Unlock()
}

// attend sees to it that the queue is not left behind a job that blocks. It needs the lock.
func (l *Loop) attend() {
	switch {
	case l.next == len(l.queue) || l.due:
	case l.running > 0 && l.quick >= l.trustAfter:
		l.watch()
	case l.idle > 0:
		l.due = true
		l.idle--
		l.wake.Signal()
	default:
		l.due = true
		go l.run()
	}
}

func (l *Loop) watch() {
	if l.watching {
		return
	}
	l.watching = true
	l.seen = -1
	if l.watchdog == nil {
		l.watchdog = time.AfterFunc(watchdogTick, l.check)
	} else {
		l.watchdog.Reset(watchdogTick)
	}
}

func (l *Loop) check() {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.next == len(l.queue) || l.due:
		l.watching = false
	case l.seen >= 0 && l.finished-l.seen < int(watchdogTick/quickJob)/2:
		l.watching = false
		l.quick = 0
		l.attend()
	default:
		l.seen = l.finished
		l.watchdog.Reset(watchdogTick)
	}
}

// run is a goroutine of the loop. One that is woken without being called finds nothing due, and leaves.
func (l *Loop) run() {
	l.mu.Lock()
	for l.due {
		// Go runs a goroutine that has just been woken before those that were waiting, which may have more jobs to add.
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
		l.due = false
		for l.next < len(l.queue) && (l.running == 0 || l.quick < l.trustAfter) {
			l.runNext()
		}
		l.attend()
		if l.stopped {
			break
		}
		if l.dismissal == nil {
			l.dismissal = time.AfterFunc(idleTime, l.dismiss)
		}
		l.idle++
		l.wake.Wait()
	}
	l.mu.Unlock()
}

// dismiss sends the idle goroutines away.
func (l *Loop) dismiss() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dismissal = nil
	l.idle = 0
	l.wake.Broadcast()
}

// Stop lets no goroutine outlast the jobs.
func (l *Loop) Stop() {
	l.mu.Lock()
	l.stopped = true
	l.mu.Unlock()
	l.dismiss()
}

// runNext releases the lock for one job.
func (l *Loop) runNext() {
	j := l.queue[l.next]
	l.next++
	if 2*l.next >= len(l.queue) {
		left := copy(l.queue, l.queue[l.next:])
		clear(l.queue[left:])
		l.queue, l.next = l.queue[:left], 0
	}
	l.running++
	l.attend()
	generation, returned := l.generation, false
	var began time.Time
	if l.quick < l.trustAfter {
		began = time.Now()
	}
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		l.finish(generation, began)
		l.jobs.Done()
		if !returned { // a handler has called runtime.Goexit
			l.attend()
			l.mu.Unlock()
		}
	}()
	j.Work()
	returned = true
}

func (l *Loop) finish(generation int, began time.Time) {
	l.finished++
	if generation == l.generation {
		l.running--
	}
	switch {
	case began.IsZero() || l.quick >= l.trustAfter:
	case time.Since(began) > quickJob:
		l.quick = 0
	default:
		l.quick++
		if l.quick == l.trustAfter {
			l.generation++
			l.running = 0
		}
	}
}
