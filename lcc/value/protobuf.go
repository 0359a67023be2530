package value

import (
	"bytes"
	"cmp"
	"iter"
	"reflect"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/internal/portable"
)

// A ProtoMessage is a pointer to a generated protobuf message. Such a message also has the method
// ProtoReflect, whose result this package cannot name.
type ProtoMessage interface{ ProtoMessage() }

// Protobuf holds the functions of the protobuf module, which this package may not import. No message that they are given is nil.
type Protobuf interface {
	Clone(m ProtoMessage) ProtoMessage
	Equal(a, b ProtoMessage) bool
	Size(m ProtoMessage) int
	// Marshal is deterministic.
	Marshal(m ProtoMessage) ([]byte, error)
	Unmarshal(data []byte, m ProtoMessage) error
	ToJSON(m ProtoMessage) ([]byte, error)
	FromJSON(data []byte, m ProtoMessage) error
}

var protobuf Protobuf = messageMethods{}

// UseProtobuf is called by package lccproto as it is initialised.
func UseProtobuf(p Protobuf) { protobuf = p }

// HoldsProtobuf reports whether the type that pointer points to is a protobuf message, or leads to one.
func HoldsProtobuf(pointer any) bool { return holdsProtobuf(reflect.TypeOf(pointer).Elem()) }

var (
	holdsProtobuf = remembered(portable.HoldsProtobuf[goType])
	// isProtobuf reports whether a type is the struct of a message.
	isProtobuf = remembered(portable.IsProtobuf[goType])
)

// remembered returns a function that asks a question only once of each type.
func remembered(ask func(goType) bool) func(reflect.Type) bool {
	var answers sync.Map // of reflect.Type to bool
	return func(t reflect.Type) bool {
		answer, known := answers.Load(t)
		if !known {
			answer = ask(goType{t})
			answers.Store(t, answer)
		}
		return answer.(bool)
	}
}

// protobufIn returns the message that the struct v is. It cannot reach one in an unexported field.
// Without package lccproto it also leaves out a dynamic message, which carries no functions.
func protobufIn(v reflect.Value) (ProtoMessage, bool) {
	if v.Kind() != reflect.Struct || !v.CanInterface() || !isProtobuf(v.Type()) {
		return nil, false
	}
	m := pointerTo(v).Interface().(ProtoMessage)
	return m, protobuf != messageMethods{} || !methodsOf(m).IsNil()
}

// contentFields yields the indexes of the fields of a struct. It is also for a message that [protobufIn]
// cannot reach, and leaves out the fields that protobuf changes when a message is only read.
func contentFields(v reflect.Value) iter.Seq[int] {
	return func(yield func(int) bool) {
		isMessage := !v.CanInterface() && isProtobuf(v.Type())
		for i := range v.NumField() {
			if isMessage && slices.Contains([]string{"state", "sizeCache"}, v.Type().Field(i).Name) {
				continue
			}
			if !yield(i) {
				return
			}
		}
	}
}

// compareProtobuf orders two messages of one type.
func compareProtobuf(a, b ProtoMessage) int {
	if protobuf.Equal(a, b) {
		return 0
	}
	x, _ := protobuf.Marshal(a) // those that have no encoding are still told apart, if in no fixed order
	y, _ := protobuf.Marshal(b)
	return cmp.Or(bytes.Compare(x, y), 1)
}
