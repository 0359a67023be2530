package lcc

import "slices"

// Lists is scratch space for building lists, which are slices that are never
// changed. A machine keeps one for each place in the spec that extends a list,
// so that accumulating takes amortised constant time per item and yet every
// earlier result stays as it was.
//
// The zero value is ready to use. A Lists must not be copied after its first use.
type Lists[T any] struct {
	buf    []T
	lo, hi int // results cover buf[lo:hi]; the rest is free
}

// roomToGrow returns the spare room for a list of n items. Many lists stay at one item,
// and the others are spared their first few reallocations.
func roomToGrow(n int) int {
	if n == 1 {
		return 0
	}
	return max(n, 6)
}

// Prepend returns items followed by list, with no spare capacity.
func (l *Lists[T]) Prepend(list []T, items ...T) []T {
	if len(items) == 0 {
		return slices.Clip(list)
	}
	n := len(items) + len(list)
	if len(items) > l.lo || !l.holdsAt(list, l.lo) {
		l.restart(list, len(items)+roomToGrow(n), 0)
	}
	l.lo -= len(items)
	copy(l.buf[l.lo:], items)
	return slices.Clip(l.buf[l.lo : l.lo+n])
}

// Append returns list followed by items, with no spare capacity.
func (l *Lists[T]) Append(list []T, items ...T) []T {
	if len(items) == 0 {
		return slices.Clip(list)
	}
	n := len(list) + len(items)
	if len(items) > len(l.buf)-l.hi || !l.holdsAt(list, l.hi-len(list)) {
		l.restart(list, 0, len(items)+roomToGrow(n))
	}
	l.hi += copy(l.buf[l.hi:], items)
	return slices.Clip(l.buf[l.hi-n : l.hi])
}

// holdsAt reports whether list is the covered part of the buffer that starts at i.
func (l *Lists[T]) holdsAt(list []T, i int) bool {
	return len(list) == 0 || l.lo <= i && i+len(list) <= l.hi && &list[0] == &l.buf[i]
}

// restart starts a new buffer that holds list, with free room before and after it.
func (l *Lists[T]) restart(list []T, before, after int) {
	l.buf = make([]T, before+len(list)+after)
	l.lo, l.hi = before, before+len(list)
	copy(l.buf[l.lo:], list)
}

// Without returns list without its item at index i, and leaves list as it is.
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

// IndexOf returns the index of the first item of list that is [Equal] to v, or -1.
func IndexOf[T any](list []T, v T) int {
	return slices.IndexFunc(list, func(item T) bool { return Equal(item, v) })
}

// A Shrinking list is one that a machine takes items out of, one after another, and
// keeps nowhere else. The zero value is ready to use.
type Shrinking[T any] struct{ own []T }

// Without is like the function [Without]. If list is the result of the last call, and
// that had been copied, it changes list in place, moving the items on the shorter side.
func (s *Shrinking[T]) Without(list []T, i int) []T {
	last := len(list) - 1
	switch {
	case len(s.own) != len(list) || &s.own[0] != &list[0]:
		if list = Without(list, i); i == 0 || i == last {
			return list // still a part of the caller's
		}
	case i <= last/2:
		copy(list[1:], list[:i])
		list = list[1:]
	default:
		copy(list[i:], list[i+1:])
		list = list[:last:last]
	}
	s.own = list
	return list
}

// Release says that the last result may now be held elsewhere too.
func (s *Shrinking[T]) Release() { s.own = nil }
