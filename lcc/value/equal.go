package value

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Equal reports whether a and b are the same value as LCC sees it. It is like
// [reflect.DeepEqual], cycles included, except that a nil slice or map equals an
// empty one, NaN equals itself, and a type with the method Equal(T) bool, such as
// [Term] or [time.Time], is compared by that method. Protobuf compares its own
// messages, and math/big its numbers. Methods cannot be called on unexported fields,
// which are compared by their content, and times among them by their instant.
func Equal[T any](a, b T) bool {
	switch p := any(&a).(type) {
	case *Term:
		return p.Equal(*any(&b).(*Term))
	case *ID:
		return *p == *any(&b).(*ID)
	case *string:
		return *p == *any(&b).(*string)
	case *int64:
		return *p == *any(&b).(*int64)
	case *int:
		return *p == *any(&b).(*int)
	}
	return compareValues(a, b) == 0
}

// compareValues orders any two values, in agreement with [Equal].
func compareValues(a, b any) int {
	var c comparer
	return c.compare(reflect.ValueOf(a), reflect.ValueOf(b))
}

type comparer struct {
	seen map[[2]reference]int
}

func (c *comparer) compare(a, b reflect.Value) int {
	if !a.IsValid() || !b.IsValid() {
		return compareBools(a.IsValid(), b.IsValid())
	}
	if a.Type() != b.Type() {
		return compareTypes(a.Type(), b.Type())
	}
	equal, ok := callMethod(a, b, "Equal", reflect.TypeFor[bool]())
	if !ok {
		return c.compareContent(a, b)
	}
	if equal.Bool() {
		return 0
	}
	if order, ok := callMethod(a, b, "Compare", reflect.TypeFor[int]()); ok && order.Int() != 0 {
		return cmp.Compare(order.Int(), 0)
	}
	return cmp.Or(c.compareContent(a, b), 1)
}

// callMethod calls a.name(b), or (&a).name(&b), if there is such a method with that result.
func callMethod(a, b reflect.Value, name string, result reflect.Type) (reflect.Value, bool) {
	t := a.Type()
	if !a.CanInterface() || t.Kind() == reflect.Interface || t.Kind() == reflect.Pointer {
		return reflect.Value{}, false // the method is found on the value within
	}
	m, ok := reflect.PointerTo(t).MethodByName(name)
	if !ok || m.Type.NumIn() != 2 || m.Type.NumOut() != 1 || m.Type.Out(0) != result {
		return reflect.Value{}, false
	}
	switch m.Type.In(1) {
	case t:
	case reflect.PointerTo(t):
		b = pointerTo(b)
	default:
		return reflect.Value{}, false
	}
	return m.Func.Call([]reflect.Value{pointerTo(a), b})[0], true
}

func (c *comparer) compareContent(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case a.CanComplex():
		x, y := a.Complex(), b.Complex()
		return cmp.Or(cmp.Compare(real(x), real(y)), cmp.Compare(imag(x), imag(y)))
	case isReference(a):
		return c.compareOnce(a, b)
	}
	return c.compareParts(a, b)
}

// compareOnce takes a pair that it meets inside itself to be equal, which ends a cycle.
func (c *comparer) compareOnce(a, b reflect.Value) int {
	pair := [2]reference{referenceTo(a), referenceTo(b)}
	if order, ok := c.seen[pair]; ok || pair[0] == pair[1] {
		return order
	}
	if c.seen == nil {
		c.seen = make(map[[2]reference]int)
	}
	c.seen[pair] = 0
	order := c.compareParts(a, b)
	c.seen[pair] = order
	return order
}

func (c *comparer) compareParts(a, b reflect.Value) int {
	switch a.Kind() {
	case reflect.Bool:
		return compareBools(a.Bool(), b.Bool())
	case reflect.String:
		return strings.Compare(a.String(), b.String())
	case reflect.Pointer, reflect.Interface:
		return c.compare(a.Elem(), b.Elem())
	case reflect.Struct:
		return c.compareStructs(a, b)
	case reflect.Slice, reflect.Array:
		if a.Len() != b.Len() {
			return cmp.Compare(a.Len(), b.Len())
		}
		return c.compareElements(a, b)
	case reflect.Map:
		if a.Len() != b.Len() {
			return cmp.Compare(a.Len(), b.Len())
		}
		return slices.CompareFunc(c.sortedEntries(a), c.sortedEntries(b), c.compareEntries)
	}
	return cmp.Compare(a.Pointer(), b.Pointer()) // channels and functions have only identity
}

func (c *comparer) compareElements(a, b reflect.Value) int {
	for i := range a.Len() {
		if order := c.compare(a.Index(i), b.Index(i)); order != 0 {
			return order
		}
	}
	return 0
}

func (c *comparer) compareStructs(a, b reflect.Value) int {
	if m, ok := protobufIn(a); ok {
		other, _ := protobufIn(b)
		return compareProtobuf(m, other)
	}
	if isTime(a.Type()) {
		x, y := instantOf(a), instantOf(b)
		return slices.Compare(x[:], y[:])
	}
	// One number can have several forms, such as a mantissa with zeros at its end.
	if a.Type().PkgPath() == "math/big" {
		if order, ok := callMethod(a, b, "Cmp", reflect.TypeFor[int]()); ok {
			return int(order.Int())
		}
	}
	for i := range contentFields(a) {
		if order := c.compare(a.Field(i), b.Field(i)); order != 0 {
			return order
		}
	}
	return 0
}

// isTime reports whether the struct t is time.Time, or is defined as it.
func isTime(t reflect.Type) bool {
	return t.NumField() == 3 && t.ConvertibleTo(reflect.TypeFor[time.Time]())
}

// instantOf returns the seconds and nanoseconds of a time whose methods are out of reach. Its fields cannot simply be
// compared, since they change when it is stored: it loses its monotonic clock, and its zone becomes an offset.
// The layout is that in the comment on the fields of time.Time.
func instantOf(t reflect.Value) [2]int64 {
	const (
		hasMonotonic   = 1 << 63
		nanosecondBits = 30
		secondsTo1885  = 59453308800 // from the year 1
	)
	wall, seconds := t.Field(0).Uint(), t.Field(1).Int()
	if wall&hasMonotonic != 0 {
		seconds = secondsTo1885 + int64(wall&^hasMonotonic>>nanosecondBits)
	}
	return [2]int64{seconds, int64(wall & (1<<nanosecondBits - 1))}
}

type mapEntry struct{ key, value reflect.Value }

func (c *comparer) compareEntries(a, b mapEntry) int {
	if order := c.compare(a.key, b.key); order != 0 {
		return order
	}
	return c.compare(a.value, b.value)
}

func (c *comparer) sortedEntries(m reflect.Value) []mapEntry {
	entries := make([]mapEntry, 0, m.Len())
	for key, value := range m.Seq2() {
		entries = append(entries, mapEntry{key, value})
	}
	slices.SortFunc(entries, c.compareEntries)
	return entries
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return +1
	}
	return -1
}

// compareTypes orders two different types, which may have the same name.
func compareTypes(a, b reflect.Type) int {
	return cmp.Or(
		strings.Compare(a.String(), b.String()),
		strings.Compare(a.PkgPath(), b.PkgPath()),
		cmp.Compare(reflect.ValueOf(a).Pointer(), reflect.ValueOf(b).Pointer()),
	)
}
