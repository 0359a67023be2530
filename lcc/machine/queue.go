package machine

import "slices"

// A queue holds values, oldest first, in one slice that it uses again and again.
// A push moves no item within that slice, so a reader's pointer stays good until it removes one.
type queue[T any] struct {
	items []T
	head  int // the items before it have been removed, and are zero
}

// keptItems is the most room that an empty queue keeps, so that a burst does not hold its memory for ever.
const keptItems = 4096

func (q *queue[T]) len() int { return len(q.items) - q.head }

func (q *queue[T]) at(i int) *T { return &q.items[q.head+i] }

// push adds a zero item, and returns it.
func (q *queue[T]) push() *T {
	n := len(q.items)
	if n == cap(q.items) {
		q.items = slices.Grow(q.items, n+1) // append would grow a long slice by only a quarter
	}
	q.items = q.items[:n+1]
	return &q.items[n]
}

// remove removes item number i, in a time that grows with i only.
func (q *queue[T]) remove(i int) {
	if i > 0 {
		copy(q.items[q.head+1:], q.items[q.head:q.head+i])
	}
	var zero T
	q.items[q.head] = zero
	q.head++
	switch left := q.len(); {
	case left == 0 && cap(q.items) > keptItems:
		*q = queue[T]{}
	case left == 0:
		q.items = q.items[:0]
		q.head = 0
	case q.head > left+64:
		copy(q.items, q.items[q.head:])
		clear(q.items[left:])
		q.items = q.items[:left]
		q.head = 0
	}
}
