package portable

import (
	"reflect"
	"slices"
)

// IsProtobuf reports whether t is the struct of a protobuf message. A struct that only
// embeds one has its methods too, but protobuf would see nothing of it but the embedded message.
func IsProtobuf[T Type[T]](t T) bool {
	embedsMessage := func(f Field[T]) bool { return f.Embedded && target(f.Type).Methods().All(ProtoReflect) }
	return t.Kind() == reflect.Struct && t.Methods().All(ProtoReflect) && !slices.ContainsFunc(t.Fields(), embedsMessage)
}

// HoldsProtobuf reports whether t is a protobuf message, or leads to one at any depth.
func HoldsProtobuf[T Type[T]](t T) bool {
	seen := map[T]bool{}
	var holds func(T) bool
	holds = func(t T) bool {
		if seen[t] {
			return false
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			return holds(t.Elem())
		}
		return IsProtobuf(t) || slices.ContainsFunc(t.Fields(), func(f Field[T]) bool { return holds(f.Type) })
	}
	return holds(t)
}
