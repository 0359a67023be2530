package value

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/lccgen/lccgen/internal/portable"
)

// CheckPortable says why values of the type that pointer points to would not come back whole from JSON, or returns nil.
func CheckPortable(pointer any) error {
	_, err := checkedCodec(reflect.TypeOf(pointer).Elem())
	return err
}

// A goType shows a type to package portable, which has the rule.
type goType struct{ reflect.Type }

func (t goType) String() string { return strings.ReplaceAll(t.Type.String(), "interface {}", "any") }

func (t goType) Elem() goType { return goType{t.Type.Elem()} }
func (t goType) Key() goType  { return goType{t.Type.Key()} }

func (t goType) Fields() (fields []portable.Field[goType]) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Type.Fields() {
		fields = append(fields, portable.Field[goType]{Name: f.Name, Type: goType{f.Type}, Tag: f.Tag, Exported: f.IsExported(), Embedded: f.Anonymous})
	}
	return fields
}

var methodInterfaces = map[portable.Methods]reflect.Type{
	portable.MarshalJSON:   reflect.TypeFor[json.Marshaler](),
	portable.UnmarshalJSON: reflect.TypeFor[json.Unmarshaler](),
	portable.MarshalText:   reflect.TypeFor[encoding.TextMarshaler](),
	portable.UnmarshalText: reflect.TypeFor[encoding.TextUnmarshaler](),
}

func (t goType) Methods() (methods portable.Methods) {
	pointer := reflect.PointerTo(t.Type)
	for method, iface := range methodInterfaces {
		if pointer.Implements(iface) {
			methods |= method
		}
	}
	// No interface can ask for this method, since only protobuf can name its result.
	if _, ok := pointer.MethodByName("ProtoReflect"); ok && pointer.Implements(reflect.TypeFor[ProtoMessage]()) {
		methods |= portable.ProtoReflect
	}
	return methods
}
