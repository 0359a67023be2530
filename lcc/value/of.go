package value

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// TermOf returns v as a Term:
//
//   - a Term is itself, and a [Message] is the result of its Term method;
//   - an [ID] or a bool is an atom;
//   - a [time.Duration] is a string, such as "1m30s";
//   - other integers, floats and strings, named or not, are numbers and strings;
//   - a slice is a list, unless it is a slice of bytes;
//   - anything else is opaque, including a [time.Time] and an integer too large
//     for an int64: the Term holds a copy, made by [DeepCopy].
//
// [As] is its inverse.
func TermOf[T any](v T) Term {
	if t, ok := commonTermOf(&v); ok {
		return t
	}
	return reflectTermOf(v, nil)
}

// commonTermOf converts *p without reflection, if it is of a common type.
func commonTermOf(p any) (Term, bool) {
	switch p := p.(type) {
	case *Term:
		return *p, true
	case *ID:
		return Atom(string(*p)), true
	case *string:
		return String(*p), true
	case *bool:
		return Atom(strconv.FormatBool(*p)), true
	case *int:
		return Int(int64(*p)), true
	case *int32:
		return Int(int64(*p)), true
	case *int64:
		return Int(*p), true
	case *float64:
		return Float(*p), true
	case *[]Term:
		return List(*p...), true
	case *[]ID:
		return listOf(*p), true
	case *[]string:
		return listOf(*p), true
	case *[]int64:
		return listOf(*p), true
	}
	return Term{}, false
}

func listOf[T any](list []T) Term {
	items := make([]Term, len(list))
	for i, item := range list {
		items[i] = TermOf(item)
	}
	return adopt(ListTerm, "", items)
}

// reflectTermOf converts x, which is an element of the enclosing slices.
func reflectTermOf(x any, enclosing []reference) Term {
	v := reflect.ValueOf(x)
	switch x := x.(type) {
	case Term:
		return x
	case ID:
		return Atom(string(x))
	case time.Duration:
		return String(x.String())
	case Message:
		if v.Kind() != reflect.Pointer || !v.IsNil() {
			return x.Term()
		}
	}
	switch {
	case v.CanInt():
		return Int(v.Int())
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return Int(int64(v.Uint()))
	case v.CanFloat():
		return Float(v.Float())
	case v.Kind() == reflect.String:
		return String(v.String())
	case v.Kind() == reflect.Bool:
		return Atom(strconv.FormatBool(v.Bool()))
	case v.IsValid() && isList(v.Type()) && !slices.Contains(enclosing, referenceTo(v)):
		enclosing = append(enclosing, referenceTo(v))
		items := make([]Term, v.Len())
		for i := range items {
			items[i] = reflectTermOf(v.Index(i).Interface(), enclosing)
		}
		return adopt(ListTerm, "", items)
	}
	return opaque(x)
}

func isList(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem() != reflect.TypeFor[byte]()
}
