package mail

import (
	"maps"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

const (
	// maxFresh paces a listener to the node. A delivery that is held for long stops
	// counting, so that blocked conversations do not stall the others.
	maxFresh = 2048
	// maxHeld bounds the packets that a listener holds, as [link.MaxHeldBytes] bounds their data.
	maxHeld = 1 << 18
)

// A window holds the unsettled batches of a listener.
type window struct {
	mu          sync.Mutex
	room        sync.Cond
	ages        map[*batch]int // in calls of age
	held, fresh int            // packets
	bytes       int
	closed      bool
}

func newWindow() *window {
	w := &window{ages: map[*batch]int{}}
	w.room.L = &w.mu
	return w
}

// admit waits for room and adds p, or reports false if the window is closed.
func (w *window) admit(p *batch) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.closed && (w.fresh >= maxFresh || w.held >= maxHeld || w.bytes >= link.MaxHeldBytes) {
		w.room.Wait()
	}
	if w.closed {
		return false
	}
	w.ages[p] = 0
	w.held += p.unsettled
	w.fresh += p.unsettled
	w.bytes += p.size
	return true
}

// settle counts one packet of p less. It reports whether that was the last, and p was held.
func (w *window) settle(p *batch) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.release(p, 1)
}

// remove reports whether p was held.
func (w *window) remove(p *batch) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.release(p, p.unsettled)
}

func (w *window) release(p *batch, packets int) bool {
	age, held := w.ages[p]
	if !held {
		return false
	}
	if age == 0 {
		w.fresh -= packets
	}
	w.held -= packets
	p.unsettled -= packets
	if p.unsettled == 0 {
		delete(w.ages, p)
		w.bytes -= p.size
	}
	w.room.Broadcast()
	return p.unsettled == 0
}

// age makes every batch one tick older, and returns those whose age is a multiple of every.
func (w *window) age(every int) (due []*batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for p, age := range w.ages {
		w.ages[p] = age + 1
		if (age+1)%every == 0 {
			due = append(due, p)
		}
	}
	w.fresh = 0
	w.room.Broadcast()
	return due
}

// close admits no more.
func (w *window) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.room.Broadcast()
}

func (w *window) isClosed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.closed
}

func (w *window) all() []*batch {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.ages))
}
