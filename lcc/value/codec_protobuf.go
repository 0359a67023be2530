package value

import (
	"reflect"

	"github.com/lccgen/lccgen/internal/portable"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

// A protobufCodec writes a message as protobuf's JSON if that restores it, and otherwise in the binary form.
// The JSON has no place for unknown fields, nor for an Any of a type that the program lacks.
type protobufCodec struct{ methods portable.Methods }

// binaryKey is the only key of the object that holds the binary form. No field of a message can have that name.
const binaryKey = "@protobuf"

func (c protobufCodec) write(dst []byte, v reflect.Value, _ int) ([]byte, error) {
	var text []byte
	attempt := func(write func() ([]byte, error)) error {
		err := guard(v, func() (err error) {
			text, err = write()
			return err
		})
		if err != nil {
			return err
		}
		return checkComesBack(v, func(back reflect.Value) error { return readAll(c, text[len(dst):], back) })
	}
	// A null, which is the JSON of one google.protobuf.Value, would be read as a nil pointer.
	if attempt(func() ([]byte, error) { return c.appendJSON(dst, v) }) == nil && string(text[len(dst):]) != null {
		return text, nil
	}
	err := attempt(func() ([]byte, error) {
		data, err := protobuf.Marshal(v.Addr().Interface().(ProtoMessage))
		return append(appendBytes(jsontext.PutKey(append(dst, '{'), binaryKey), data), '}'), err
	})
	return text, err
}

// hasOwnJSON is true of a message that has been given marshalling methods, as those of structpb have.
func (c protobufCodec) hasOwnJSON() bool {
	return c.methods.Any(portable.Marshal) && c.methods.Any(portable.Unmarshal)
}

func (c protobufCodec) appendJSON(dst []byte, v reflect.Value) ([]byte, error) {
	if c.hasOwnJSON() {
		return methodCodec{methods: c.methods}.marshal(dst, v, 0)
	}
	data, err := protobuf.ToJSON(v.Addr().Interface().(ProtoMessage))
	if err != nil {
		return dst, err
	}
	return appendCompact(dst, data) // protobuf adds spaces that vary from build to build
}

func (c protobufCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	m := v.Addr().Interface().(ProtoMessage)
	start := *s
	if data, ok := scanBinary(s); ok {
		return guard(v, func() error { return protobuf.Unmarshal(data, m) })
	}
	*s = start
	if c.hasOwnJSON() {
		return methodCodec{methods: c.methods}.read(s, v)
	}
	return guard(v, func() error { return protobuf.FromJSON(s.Value(), m) })
}

// scanBinary reads the binary form, if that comes next.
func scanBinary(s *jsontext.Scanner) (data []byte, ok bool) {
	for key := range s.Keys() {
		if ok || string(key) != binaryKey || s.Peek() != '"' || DecodeJSON(s.Value(), &data) != nil {
			return nil, false
		}
		ok = true
	}
	return data, ok
}
