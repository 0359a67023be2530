package value

import (
	"errors"
	"reflect"
)

// messageMethods serves a program that does not import lccproto. The generator adds that import where a spec
// names a message, but cannot see one in the state of a handler or in a Term.
//
// Every generated message carries the functions to which package proto hands its work, as a protoiface.Methods.
// They are called here by reflection. JSON is not among them, so these messages travel in the binary form.
type messageMethods struct{}

var errNoAdapter = errors.New(`reading this protobuf message needs import _ "github.com/lccgen/lccgen/lcc/lccproto"`)

// These are protoiface.MarshalDeterministic and protowire.DefaultRecursionLimit.
const (
	marshalDeterministic uint8 = 1
	protobufDepth        int   = 10000
)

// inputs holds the fields of the struct that is the argument of one of those functions.
type inputs map[string]reflect.Value

func reflectionOf(m ProtoMessage) reflect.Value {
	return reflect.ValueOf(m).MethodByName("ProtoReflect").Call(nil)[0]
}

func methodsOf(m ProtoMessage) reflect.Value {
	return reflectionOf(m).MethodByName("ProtoMethods").Call(nil)[0]
}

// callProtobuf calls the function of a name that m carries, and returns the struct that is its result.
func callProtobuf(m ProtoMessage, name string, in inputs) (_ reflect.Value, err error) {
	function := methodsOf(m).Elem().FieldByName(name)
	argument := reflect.New(function.Type().In(0)).Elem()
	for field, value := range in {
		argument.FieldByName(field).Set(value)
	}
	results := function.Call([]reflect.Value{argument})
	if len(results) > 1 {
		err, _ = reflect.TypeAssert[error](results[1])
	}
	return results[0], err
}

func (messageMethods) Clone(m ProtoMessage) ProtoMessage {
	own := reflect.New(reflect.TypeOf(m).Elem()).Interface().(ProtoMessage)
	_, _ = callProtobuf(m, "Merge", inputs{"Source": reflectionOf(m), "Destination": reflectionOf(own)})
	return own
}

func (messageMethods) Equal(a, b ProtoMessage) bool {
	out, _ := callProtobuf(a, "Equal", inputs{"MessageA": reflectionOf(a), "MessageB": reflectionOf(b)})
	return out.FieldByName("Equal").Bool()
}

func (messageMethods) Size(m ProtoMessage) int {
	out, _ := callProtobuf(m, "Size", inputs{"Message": reflectionOf(m)})
	return int(out.FieldByName("Size").Int())
}

func (messageMethods) Marshal(m ProtoMessage) ([]byte, error) {
	out, err := callProtobuf(m, "Marshal", inputs{"Message": reflectionOf(m), "Flags": reflect.ValueOf(marshalDeterministic)})
	return out.FieldByName("Buf").Bytes(), err
}

func (messageMethods) Unmarshal(data []byte, m ProtoMessage) (err error) {
	// An extension is looked up in a registry that cannot be reached from here, and protobuf then panics.
	defer func() {
		if recover() != nil {
			err = errNoAdapter
		}
	}()
	_, err = callProtobuf(m, "Unmarshal", inputs{"Message": reflectionOf(m), "Buf": reflect.ValueOf(data), "Depth": reflect.ValueOf(protobufDepth)})
	return err
}

func (messageMethods) ToJSON(ProtoMessage) ([]byte, error) { return nil, errNoAdapter }
func (messageMethods) FromJSON([]byte, ProtoMessage) error { return errNoAdapter }
