// Package lccproto has the runtime copy, compare, measure and encode protobuf messages by the functions
// of packages proto and protojson. It has no API: importing it is enough.
//
// Generated code imports it if the spec names a type that holds a message. No other package
// of the runtime does, so a program with no messages does not depend on protobuf.
//
// A message that only a handler's stored state or an lcc.Term holds is kept whole without this
// package, but in protobuf's binary form. Import it yourself to have those stored as JSON too:
//
//	import _ "github.com/lccgen/lccgen/lcc/lccproto"
package lccproto

import (
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/lccgen/lccgen/lcc/value"
)

func init() { value.UseProtobuf(functions{}) }

// functions allows a message to lack required fields, since it must come back as it went in.
type functions struct{}

func (functions) Clone(m value.ProtoMessage) value.ProtoMessage {
	return proto.Clone(m.(proto.Message)).(value.ProtoMessage)
}

func (functions) Equal(a, b value.ProtoMessage) bool {
	return proto.Equal(a.(proto.Message), b.(proto.Message))
}

func (functions) Size(m value.ProtoMessage) int { return proto.Size(m.(proto.Message)) }

func (functions) Marshal(m value.ProtoMessage) ([]byte, error) {
	return proto.MarshalOptions{AllowPartial: true, Deterministic: true}.Marshal(m.(proto.Message))
}

func (functions) Unmarshal(data []byte, m value.ProtoMessage) error {
	return proto.UnmarshalOptions{AllowPartial: true}.Unmarshal(data, m.(proto.Message))
}

func (functions) ToJSON(m value.ProtoMessage) ([]byte, error) {
	return protojson.MarshalOptions{AllowPartial: true}.Marshal(m.(proto.Message))
}

func (functions) FromJSON(data []byte, m value.ProtoMessage) error {
	return protojson.UnmarshalOptions{AllowPartial: true}.Unmarshal(data, m.(proto.Message))
}
