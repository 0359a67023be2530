package machine

import (
	"slices"

	"github.com/lccgen/lccgen/lcc/value"
)

// A machine has two kinds of list. An owned list is a field that is changed in place, by append
// and by the functions up to [Share]. A shared list is never changed, so anything may refer to it.
//
// Copying a long list into or out of an owned field would make a cheap step costly. So the copy
// waits until the list is changed. Until then the field borrows the items, and shows that by having
// no spare capacity. A short list is never borrowed, and stays at the start of its memory, so that
// the next conversation can use all of that memory again.

// shortList is the length up to which a list is simply copied or moved.
const shortList = 64

func mayBeBorrowed[T any](list []T) bool { return len(list) > shortList && len(list) == cap(list) }

// Emptied returns an owned list without its items. It keeps the memory of a short one, and is never nil.
func Emptied[T any](list []T) []T {
	if list == nil || len(list) > shortList {
		return []T{}
	}
	clear(list)
	return list[:0]
}

// Replace returns the new value of an owned list that is to hold items. They are never changed.
func Replace[T any](list, items []T) []T {
	if items == nil || len(items) > shortList {
		return slices.Clip(items)
	}
	return append(Emptied(list), items...)
}

// RemoveFirst removes the first n items of an owned list.
func RemoveFirst[T any](list []T, n int) []T {
	switch {
	case len(list) <= shortList:
		return closeUp(list, 0, n)
	case len(list)-n <= shortList:
		return append([]T{}, list[n:]...)
	case !mayBeBorrowed(list):
		clear(list[:n])
	}
	return list[n:]
}

// RemoveAt removes the item at index i of an owned list. In a long list it moves the shorter side.
func RemoveAt[T any](list []T, i int) []T {
	last := len(list) - 1
	switch {
	case last == shortList:
		return slices.Concat(list[:i], list[i+1:])
	case mayBeBorrowed(list) && (i == 0 || i == last):
		return Without(list, i)
	case mayBeBorrowed(list):
		return slices.Delete(slices.Clone(list), i, i+1)
	case last > shortList && i < last/2:
		copy(list[1:], list[:i])
		clear(list[:1])
		return list[1:]
	}
	return closeUp(list, i, 1)
}

// closeUp removes n items at index i. For a few items, plain loops cost a third of what [slices.Delete] does.
func closeUp[T any](list []T, i, n int) []T {
	var zero T
	for j, item := range list[i+n:] {
		list[i+j] = item
	}
	for j := range n {
		list[len(list)-1-j] = zero
	}
	return list[:len(list)-n]
}

// Prepend puts items at the start of an owned list.
func Prepend[S ~[]T, T any](b *Buffers, field *S, items ...T) {
	list := *field
	if len(list) <= shortList {
		*field = slices.Insert(list, 0, items...)
		return
	}
	memory, _ := b.owned[field].([]T)
	start := len(memory) - cap(list)
	if mayBeBorrowed(list) || start < len(items) || &memory[start] != &list[0] {
		// The room at the end shows that the list is not borrowed, and serves append.
		start = len(items) + len(list)
		memory = make([]T, start+len(list)+len(list)/4)
		copy(memory[start:], list)
		if b.owned == nil {
			b.owned = map[any]any{}
		}
		b.owned[field] = memory
	}
	*field = memory[start-len(items) : start+len(list)]
	copy(*field, items)
}

// Share returns the items of an owned list as a shared list.
func Share[S ~[]T, T any](field *S) S {
	if len(*field) <= shortList {
		return slices.Clone(*field)
	}
	*field = slices.Clip(*field)
	return *field
}

// Buffers holds the spare room around the lists of one machine, so that extending a list at
// either end takes amortised constant time per item. The zero value is ready to use.
type Buffers struct {
	owned  map[any]any            // for the address of a field, the []T in which [Prepend] last put it
	shared []interface{ reset() } // a *buffer[T] for each place in the spec that extends a shared list
}

// reset lets go of every list.
func (b *Buffers) reset() {
	b.owned = nil
	for _, buffer := range b.shared {
		if buffer != nil {
			buffer.reset()
		}
	}
}

// A buffer holds the results of one place. They cover items[lo:hi], and the rest is free.
type buffer[T any] struct {
	items  []T
	lo, hi int
}

func (b *buffer[T]) reset() { *b = buffer[T]{} }

func bufferAt[T any](b *Buffers, place int) *buffer[T] {
	for len(b.shared) <= place {
		b.shared = append(b.shared, nil)
	}
	found, ok := b.shared[place].(*buffer[T])
	if !ok {
		found = new(buffer[T])
		b.shared[place] = found
	}
	return found
}

// holdsAt reports whether list is the covered part of the buffer that starts at i.
func (b *buffer[T]) holdsAt(list []T, i int) bool {
	return len(list) == 0 || b.lo <= i && i+len(list) <= b.hi && &list[0] == &b.items[i]
}

// restart takes new memory that holds list, with free room before and after it.
func (b *buffer[T]) restart(list []T, before, after int) {
	b.items = make([]T, before+len(list)+after)
	b.lo = before
	b.hi = before + len(list)
	copy(b.items[b.lo:], list)
}

// roomToGrow returns the spare room for a list of n items. Many lists stay at one item,
// and the others are spared their first few reallocations.
func roomToGrow(n int) int {
	if n == 1 {
		return 0
	}
	return max(n, 6)
}

// Prepended returns items followed by a shared list. Each call in a machine has its own number as place.
func Prepended[T any](buffers *Buffers, place int, list []T, items ...T) []T {
	if len(items) == 0 {
		return slices.Clip(list)
	}
	b, n := bufferAt[T](buffers, place), len(items)+len(list)
	if len(items) > b.lo || !b.holdsAt(list, b.lo) {
		b.restart(list, len(items)+roomToGrow(n), 0)
	}
	b.lo -= len(items)
	copy(b.items[b.lo:], items)
	return slices.Clip(b.items[b.lo : b.lo+n])
}

// Appended returns a shared list followed by items. Its place is as for [Prepended].
func Appended[T any](buffers *Buffers, place int, list []T, items ...T) []T {
	if len(items) == 0 {
		return slices.Clip(list)
	}
	b, n := bufferAt[T](buffers, place), len(list)+len(items)
	if len(items) > len(b.items)-b.hi || !b.holdsAt(list, b.hi-len(list)) {
		b.restart(list, 0, len(items)+roomToGrow(n))
	}
	b.hi += copy(b.items[b.hi:], items)
	return slices.Clip(b.items[b.hi-n : b.hi])
}

// Without returns a shared list without its item at index i.
// It copies nothing if that item is the first or the last.
func Without[T any](list []T, i int) []T {
	before, after := list[:i], list[i+1:]
	switch {
	case len(before) == 0:
		return slices.Clip(after)
	case len(after) == 0:
		return slices.Clip(before)
	}
	return slices.Clip(slices.Concat(before, after))
}

// IndexOf returns the index of the first item of list that is [value.Equal] to v, or -1.
func IndexOf[T any](list []T, v T) int {
	return slices.IndexFunc(list, func(item T) bool { return value.Equal(item, v) })
}
