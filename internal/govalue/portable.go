package govalue

import (
	"go/types"
	"reflect"

	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/portable"
)

// Portable says why a networked node would refuse values of type t, or returns nil.
func Portable(t types.Type) error { return portable.Check(typeOf(t)) }

// HoldsProtobuf reports whether t is a protobuf message, or leads to one.
func HoldsProtobuf(t types.Type) bool { return portable.HoldsProtobuf(typeOf(t)) }

// ProtobufByValue returns a protobuf message that t is or leads to without a pointer to it, or nil.
func ProtobufByValue(t types.Type) types.Type { return protobufByValue(t, typeSet{}) }

func protobufByValue(t types.Type, seen typeSet) types.Type {
	switch {
	case portable.IsProtobuf(typeOf(t)):
		return t
	case isProtobuf(t) || !seen.add(t):
		return nil
	}
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Array, *types.Map:
		return protobufByValue(elem(t), seen)
	}
	for _, field := range fields(t) {
		if message := protobufByValue(field.Type(), seen); message != nil {
			return message
		}
	}
	return nil
}

// isProtobuf reports whether t is a protobuf message or a pointer to one. Only the runtime may copy or measure it.
func isProtobuf(t types.Type) bool {
	if is[*types.Pointer](t) {
		t = elem(t)
	}
	return portable.IsProtobuf(typeOf(t))
}

// A goType shows a type to package portable, which has the rule.
type goType struct{ t types.Type }

func typeOf(t types.Type) goType { return goType{types.Unalias(t)} }

func (g goType) Elem() goType { return typeOf(elem(g.t)) }
func (g goType) Key() goType  { return typeOf(g.t.Underlying().(*types.Map).Key()) }

func (g goType) String() string { return types.TypeString(g.t, (*types.Package).Name) }

var basicKinds = map[types.BasicKind]reflect.Kind{
	types.Bool: reflect.Bool, types.String: reflect.String, types.UnsafePointer: reflect.UnsafePointer,
	types.Int: reflect.Int, types.Int8: reflect.Int8, types.Int16: reflect.Int16, types.Int32: reflect.Int32, types.Int64: reflect.Int64,
	types.Uint: reflect.Uint, types.Uint8: reflect.Uint8, types.Uint16: reflect.Uint16, types.Uint32: reflect.Uint32, types.Uint64: reflect.Uint64,
	types.Uintptr: reflect.Uintptr, types.Float32: reflect.Float32, types.Float64: reflect.Float64,
	types.Complex64: reflect.Complex64, types.Complex128: reflect.Complex128,
}

func (g goType) Kind() reflect.Kind {
	switch u := g.t.Underlying().(type) {
	case *types.Basic:
		return basicKinds[u.Kind()]
	case *types.Pointer:
		return reflect.Pointer
	case *types.Slice:
		return reflect.Slice
	case *types.Array:
		return reflect.Array
	case *types.Map:
		return reflect.Map
	case *types.Struct:
		return reflect.Struct
	case *types.Interface:
		return reflect.Interface
	case *types.Chan:
		return reflect.Chan
	case *types.Signature:
		return reflect.Func
	}
	return reflect.Invalid
}

func (g goType) Fields() (all []portable.Field[goType]) {
	s, ok := g.t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	for i := range s.NumFields() {
		f := s.Field(i)
		all = append(all, portable.Field[goType]{
			Name: f.Name(), Type: typeOf(f.Type()), Tag: reflect.StructTag(s.Tag(i)), Exported: f.Exported(), Embedded: f.Embedded(),
		})
	}
	return all
}

func (g goType) Methods() (methods portable.Methods) {
	// The stand-ins for these two lack the methods that the real types have.
	switch {
	case gotypes.Same(g.t, gotypes.Time):
		return portable.Marshal | portable.Unmarshal
	case gotypes.Same(g.t, gotypes.Term):
		return portable.MarshalJSON | portable.UnmarshalJSON
	}
	pointer := types.NewPointer(g.t)
	for method, has := range map[portable.Methods]bool{
		portable.MarshalJSON:   hasMarshal(pointer, "MarshalJSON"),
		portable.UnmarshalJSON: hasUnmarshal(pointer, "UnmarshalJSON"),
		portable.MarshalText:   hasMarshal(pointer, "MarshalText"),
		portable.UnmarshalText: hasUnmarshal(pointer, "UnmarshalText"),
		portable.ProtoReflect:  hasMethod(pointer, "ProtoMessage", nil) && types.NewMethodSet(pointer).Lookup(nil, "ProtoReflect") != nil,
	} {
		if has {
			methods |= method
		}
	}
	return methods
}
