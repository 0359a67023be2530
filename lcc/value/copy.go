package value

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"time"
)

// DeepCopy returns a copy of v that shares no map, slice or pointer with it.
// Cycles, and pointers that are equal within v, are kept so in the copy.
//
//   - A [Term], a [time.Time], a *[time.Location] and an error are immutable,
//     and are not copied. Nor are the keys of a map.
//   - A type with the method Clone() T is copied by that method, which must not
//     call DeepCopy on its own receiver.
//   - A protobuf message is copied by protobuf.
//   - A struct with references in unexported fields, such as a big.Int, is
//     copied by its binary, gob, text or JSON marshalling methods, if the result is [Equal].
//
// What none of this can reach stays shared: channels, functions, and the
// unexported references of a struct that cannot be cloned or marshalled.
func DeepCopy[T any](v T) T {
	if !holdsReferences(reflect.TypeFor[T]()) {
		return v
	}
	own := v
	copier{}.detach(reflect.ValueOf(&own).Elem())
	return own
}

// IsImmutable reports whether nobody can change a value of a type by way of a copy of it.
func IsImmutable(t reflect.Type) bool { return !holdsReferences(t) }

// A copier maps each reference that it has met to its copy.
type copier map[reference]reflect.Value

// detach replaces the references within the variable v by copies.
func (c copier) detach(v reflect.Value) {
	if !holdsReferences(v.Type()) || isNil(v) {
		return
	}
	if !isReference(v) {
		c.replace(v)
		return
	}
	original := referenceTo(v)
	if own, ok := c[original]; ok {
		v.Set(own)
		return
	}
	c.replace(v)
	c[original] = variableOf(v)
}

func (c copier) replace(v reflect.Value) {
	if clone(v) {
		return
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Interface:
		v.Set(c.copyOf(v.Elem()))
	case reflect.Pointer:
		if m, ok := protobufIn(v.Elem()); ok {
			// Even to read the struct would race with protobuf's own use of it.
			v.Set(reflect.ValueOf(protobuf.Clone(m)))
			return
		}
		own := c.note(v, reflect.New(t.Elem()))
		own.Elem().Set(v.Elem())
		c.detach(own.Elem())
		v.Set(own)
	case reflect.Slice:
		own := c.note(v, reflect.MakeSlice(t, v.Len(), v.Len()))
		reflect.Copy(own, v)
		c.detachElements(own)
		v.Set(own)
	case reflect.Map:
		own := c.note(v, reflect.MakeMapWithSize(t, v.Len()))
		for key, value := range v.Seq2() {
			own.SetMapIndex(key, c.copyOf(value))
		}
		v.Set(own)
	case reflect.Array:
		c.detachElements(v)
	case reflect.Struct:
		if m, ok := protobufIn(v); ok {
			v.Set(reflect.ValueOf(protobuf.Clone(m)).Elem())
		} else if !hidesReferences(t) || !remarshal(v) {
			c.detachFields(v)
		}
	}
}

// note records a copy before it is filled, so that a cycle finds it.
func (c copier) note(original, own reflect.Value) reflect.Value {
	c[referenceTo(original)] = own
	return own
}

func (c copier) copyOf(v reflect.Value) reflect.Value {
	own := variableOf(v)
	c.detach(own)
	return own
}

func (c copier) detachElements(v reflect.Value) {
	if holdsReferences(v.Type().Elem()) {
		for i := range v.Len() {
			c.detach(v.Index(i))
		}
	}
}

func (c copier) detachFields(v reflect.Value) {
	for field, value := range v.Fields() {
		if field.IsExported() {
			c.detach(value)
		} else if embedsStruct(field) {
			c.detachFields(value)
		}
	}
}

// clone replaces v by the result of its Clone method, if it has one.
// The method may take and return either the value or a pointer to it.
func clone(v reflect.Value) bool {
	method := v.Addr().MethodByName("Clone")
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		method = v.MethodByName("Clone")
	}
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return false
	}
	switch method.Type().Out(0) {
	case v.Type():
		v.Set(method.Call(nil)[0])
		return true
	case reflect.PointerTo(v.Type()):
		if own := method.Call(nil)[0]; !own.IsNil() {
			v.Set(own.Elem())
			return true
		}
	}
	return false
}

// The gob interfaces are repeated here so that no program links encoding/gob for them.
type (
	gobEncoder interface{ GobEncode() ([]byte, error) }
	gobDecoder interface{ GobDecode([]byte) error }
)

// remarshal replaces the struct v by the result of marshalling and unmarshalling it.
// The forms that are least likely to lose anything come first.
func remarshal(v reflect.Value) bool {
	return v.IsZero() ||
		roundTrip(v, encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary) ||
		roundTrip(v, gobEncoder.GobEncode, gobDecoder.GobDecode) ||
		roundTrip(v, encoding.TextMarshaler.MarshalText, encoding.TextUnmarshaler.UnmarshalText) ||
		roundTrip(v, json.Marshaler.MarshalJSON, json.Unmarshaler.UnmarshalJSON)
}

func roundTrip[M, U any](v reflect.Value, marshal func(M) ([]byte, error), unmarshal func(U, []byte) error) bool {
	own := reflect.New(v.Type())
	from, canMarshal := v.Addr().Interface().(M)
	to, canUnmarshal := own.Interface().(U)
	if !canMarshal || !canUnmarshal || embeds(v.Type(), reflect.TypeFor[M]()) {
		return false
	}
	data, err := marshal(from)
	// The data may be v's own buffer, and the copy may keep it.
	if err != nil || unmarshal(to, slices.Clone(data)) != nil {
		return false
	}
	// A copy that lacks something would be sent, or stored, as if it were the value.
	if new(comparer).compare(v, own.Elem()) != 0 {
		return false
	}
	v.Set(own.Elem())
	return true
}

// embeds reports whether the struct t may have iface's methods only by
// promotion, in which case they know nothing of its other fields.
func embeds(t, iface reflect.Type) bool {
	for field := range t.Fields() {
		if field.Anonymous && (field.Type.Implements(iface) || reflect.PointerTo(field.Type).Implements(iface)) {
			return true
		}
	}
	return false
}

// embedsStruct reports whether field is an embedded struct, whose exported
// fields can be set even if its own name is unexported.
func embedsStruct(field reflect.StructField) bool {
	return field.Anonymous && field.Type.Kind() == reflect.Struct
}

// hidesReferences reports whether the struct t has references that reflection cannot set.
func hidesReferences(t reflect.Type) bool {
	for field := range t.Fields() {
		if !field.IsExported() && holdsReferences(field.Type) && (!embedsStruct(field) || hidesReferences(field.Type)) {
			return true
		}
	}
	return false
}

var referenceHolders sync.Map // of reflect.Type to bool

// holdsReferences reports whether assigning a t may share something that can change.
func holdsReferences(t reflect.Type) bool {
	if holds, ok := referenceHolders.Load(t); ok {
		return holds.(bool)
	}
	holds := !isImmutable(t) && findReferences(t)
	referenceHolders.Store(t, holds)
	return holds
}

func findReferences(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.Chan, reflect.Func:
		return true
	case reflect.Array:
		return t.Len() > 0 && holdsReferences(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if holdsReferences(field.Type) {
				return true
			}
		}
	}
	return false
}

func isImmutable(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[Term](), reflect.TypeFor[time.Time](), reflect.TypeFor[*time.Location]():
		return true
	}
	return t.Implements(reflect.TypeFor[error]())
}
