package value

import "reflect"

// A reference identifies what a pointer, map or slice refers to, so that a walk
// over a value can tell that it has been there before.
type reference struct {
	typ     reflect.Type
	address uintptr
	length  int
}

func isReference(v reflect.Value) bool {
	kind := v.Kind()
	return kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice
}

func referenceTo(v reflect.Value) reference {
	r := reference{typ: v.Type(), address: v.Pointer()}
	if v.Kind() == reflect.Slice {
		r.length = v.Len()
	}
	return r
}

func isNil(v reflect.Value) bool {
	return (isReference(v) || v.Kind() == reflect.Interface) && v.IsNil()
}

// variableOf returns a new variable that holds v.
func variableOf(v reflect.Value) reflect.Value {
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}

// pointerTo returns a pointer to v, or to a copy if v has no address.
func pointerTo(v reflect.Value) reflect.Value {
	if !v.CanAddr() {
		v = variableOf(v)
	}
	return v.Addr()
}
