// Package portable holds the rule for which Go types can travel as JSON and come back whole.
//
// The generator applies it to go/types, for its warning. The runtime applies it to reflect, for
// a node's error and to build its codec. Both do so through [Type], so the rule is written once.
// The runtime imports this package, which must therefore need only the standard library.
package portable

import "reflect"

// Type is what the rule asks of a Go type. T is the type that implements it.
type Type[T any] interface {
	comparable
	// String names the type as package reflect would.
	String() string
	// Kind is [reflect.Invalid] for a type of which nothing is known yet, and which is taken to travel.
	Kind() reflect.Kind
	// Elem is for a pointer, slice, array or map, and Key for a map.
	Elem() T
	Key() T
	// Fields is empty unless the type is a struct.
	Fields() []Field[T]
	// Methods are those of a pointer to the type, with the promoted ones.
	Methods() Methods
}

// A Field is a field of a struct.
type Field[T any] struct {
	Name     string
	Type     T
	Tag      reflect.StructTag
	Exported bool
	Embedded bool
}

// Methods is a set of the methods that bear on how a value is encoded.
type Methods uint8

// The methods. ProtoReflect stands for it and ProtoMessage, which every generated protobuf message has.
const (
	MarshalJSON Methods = 1 << iota
	UnmarshalJSON
	MarshalText
	UnmarshalText
	ProtoReflect

	Marshal   = MarshalJSON | MarshalText
	Unmarshal = UnmarshalJSON | UnmarshalText
)

// All reports whether m has each of the given methods.
func (m Methods) All(wanted Methods) bool { return m&wanted == wanted }

// Any reports whether m has one of the given methods.
func (m Methods) Any(wanted Methods) bool { return m&wanted != 0 }

// IsInteger reports whether a kind is one of integers, with a sign or without.
func IsInteger(kind reflect.Kind) bool { return reflect.Int <= kind && kind <= reflect.Uintptr }

// target returns what t points to, or t if it is not a pointer.
func target[T Type[T]](t T) T {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
