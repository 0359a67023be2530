package lccnats

import (
	"maps"
	"slices"
	"sync"
)

const (
	// maxFresh paces a listener to the node. A delivery that is held for long stops
	// counting, so that blocked conversations do not stall the others.
	maxFresh = 2048
	// These bound the memory of all that a listener holds.
	maxHeld      = 1 << 18
	maxHeldBytes = 256 << 20
)

// A window holds the unsettled deliveries of a listener.
type window struct {
	mu     sync.Mutex
	room   sync.Cond
	ages   map[*delivery]int // in calls of age
	fresh  int
	bytes  int
	closed bool
}

func newWindow() *window {
	w := &window{ages: map[*delivery]int{}}
	w.room.L = &w.mu
	return w
}

// admit waits for room and adds d, or reports false if the window is closed.
func (w *window) admit(d *delivery) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.closed && (w.fresh >= maxFresh || len(w.ages) >= maxHeld || w.bytes >= maxHeldBytes) {
		w.room.Wait()
	}
	if w.closed {
		return false
	}
	w.ages[d] = 0
	w.fresh++
	w.bytes += len(d.packet.Data)
	return true
}

// remove reports whether d was held.
func (w *window) remove(d *delivery) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	age, held := w.ages[d]
	if !held {
		return false
	}
	if age == 0 {
		w.fresh--
	}
	delete(w.ages, d)
	w.bytes -= len(d.packet.Data)
	w.room.Broadcast()
	return true
}

// age makes every delivery one tick older, and returns those whose age is a multiple of every.
func (w *window) age(every int) (due []*delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for d, age := range w.ages {
		w.ages[d] = age + 1
		if (age+1)%every == 0 {
			due = append(due, d)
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

func (w *window) all() []*delivery {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.ages))
}
