package value

import (
	"math"
	"reflect"
	"time"
)

// SizeOf returns the approximate number of bytes of content in v, for checking
// it against a limit. What v refers to more than once is counted once.
// A protobuf message has the size of its binary form.
func SizeOf[T any](v T) int {
	switch p := any(&v).(type) {
	case *Term:
		return p.Size()
	case *string:
		return len(*p)
	case *[]byte:
		return len(*p)
	}
	return sizer{}.size(reflect.ValueOf(v))
}

// A sizer holds the references that have been counted.
type sizer map[reference]bool

func (s sizer) size(v reflect.Value) int {
	if !v.IsValid() || isNil(v) || v.Type() == reflect.TypeFor[*time.Location]() {
		return 0
	}
	if term, ok := termIn(v); ok {
		return term.Size()
	}
	if isReference(v) {
		if s[referenceTo(v)] {
			return 0
		}
		s[referenceTo(v)] = true
	}
	total := 0
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Pointer, reflect.Interface:
		return s.size(v.Elem())
	case reflect.Struct:
		if m, ok := protobufIn(v); ok {
			return protobuf.Size(m)
		}
		for i := range contentFields(v) {
			total = addSizes(total, s.size(v.Field(i)))
		}
	case reflect.Slice, reflect.Array:
		if v.Len() > 0 && isNumberOrBool(v.Index(0)) {
			return v.Len() * s.size(v.Index(0))
		}
		total = v.Len() // as in a Term, empty elements take room too
		for i := range v.Len() {
			total = addSizes(total, s.size(v.Index(i)))
		}
	case reflect.Map:
		total = v.Len()
		for key, value := range v.Seq2() {
			total = addSizes(total, addSizes(s.size(key), s.size(value)))
		}
	default:
		return int(v.Type().Size())
	}
	return total
}

func termIn(v reflect.Value) (Term, bool) {
	if v.Type() != reflect.TypeFor[Term]() || !v.CanInterface() {
		return Term{}, false
	}
	return reflect.TypeAssert[Term](v)
}

func isNumberOrBool(v reflect.Value) bool {
	return v.CanInt() || v.CanUint() || v.CanFloat() || v.CanComplex() || v.Kind() == reflect.Bool
}

// maxSize is where sizes stop growing. A term that holds another twice doubles
// in size at no cost, and must not wrap round to pass a limit. The headroom
// lets callers add sizes with a plain +.
const maxSize = min(1<<40, math.MaxInt>>2)

func addSizes(a, b int) int { return min(a+b, maxSize) }
