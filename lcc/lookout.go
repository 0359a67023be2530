package lcc

import (
	"runtime"
	"sync"
)

// Any step may block, so work that is queued behind one needs somebody to notice. A
// spare worker for each such step would mostly arrive in vain, and drag the conversation
// from one processor to another. So a node has one lookout, which exists only while some
// conversation has work queued, and which starts a worker where a step is taking long.
// It uses no clock, so it behaves the same in virtual time.

type lookout struct {
	mu      sync.Mutex
	watched []*scope
	active  bool
}

// watch has the lookout visit a conversation until that has no work queued.
func (l *lookout) watch(s *scope) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watched = append(l.watched, s)
	if !l.active {
		l.active = true
		go l.run()
	}
}

func (l *lookout) run() {
	var room [8]*scope
	for watched := room[:0]; ; {
		kept := watched[:0]
		for _, s := range watched {
			if s.needsWatching() {
				kept = append(kept, s)
			}
		}
		clear(watched[len(kept):])
		if watched = l.takeOn(kept); len(watched) == 0 {
			return
		}
		runtime.Gosched()
		for range pauseLength / len(watched) {
		}
	}
}

// pauseLength is the turns of an empty loop between two visits to a lone conversation. It takes
// a few microseconds, which is long for a step that does not block and short for one that does.
const pauseLength = 8000

// takeOn adds the conversations that are new to watched. If there are then none, the lookout must leave.
func (l *lookout) takeOn(watched []*scope) []*scope {
	l.mu.Lock()
	defer l.mu.Unlock()
	watched = append(watched, l.watched...)
	clear(l.watched)
	l.watched = l.watched[:0]
	l.active = len(watched) > 0
	return watched
}

func (s *scope) needsWatching() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conv != nil && s.conv.lookIn()
}

// coverQueue is called before a step that leaves work queued. It reports whether the caller must start a worker.
func (c *conversation[M]) coverQueue() bool {
	if c.blocks {
		return c.needsWorker()
	}
	if !c.watchedOver {
		c.watchedOver, c.stepsSeen = true, c.steps-1
		c.scope.node.lookout.watch(c.scope)
	}
	return false
}

// lookIn starts a worker if no step has begun since the last visit, and reports whether another is needed.
func (c *conversation[M]) lookIn() bool {
	if c.first != nil && c.stepsSeen == c.steps {
		c.blocks = true
		c.callWorker()
	}
	c.stepsSeen, c.watchedOver = c.steps, c.first != nil && !c.blocks
	return c.watchedOver
}
