package govalue

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"
)

// Equal returns the conditions that a and b, both of type t, are and are not
// the same value. Either may be an operand of && or ||.
func (v *Values) Equal(a, b jen.Code, t types.Type) (equal, notEqual jen.Code) {
	switch {
	case v.Comparable(t):
		return jen.Add(a).Op("==").Add(b), jen.Add(a).Op("!=").Add(b)
	case hasEqual(t):
		equal = jen.Add(a).Dot("Equal").Call(b)
	case hasPointerEqual(t):
		equal = runtimeCall("Equal", a, b)
	case is[*types.Slice](t) && v.Comparable(elem(t)):
		equal = jen.Qual("slices", "Equal").Call(a, b)
	case is[*types.Slice](t) && hasEqual(elem(t)) && v.Nameable(elem(t)):
		equal = jen.Qual("slices", "EqualFunc").Call(a, b, v.Type(elem(t)).Dot("Equal"))
	case is[*types.Map](t) && !slices.ContainsFunc(parts(t), v.incomparable):
		equal = jen.Qual("maps", "Equal").Call(a, b)
	default:
		equal = runtimeCall("Equal", a, b)
	}
	return equal, jen.Op("!").Add(equal)
}

// Comparable reports whether == compares values of type t by their content.
func (v *Values) Comparable(t types.Type) bool {
	if isUnknown(t) || hasUnknownField(t) || hasEqual(t) || hasPointerEqual(t) {
		return false
	}
	switch t.Underlying().(type) {
	case *types.Basic, *types.Chan:
		return true
	case *types.Struct, *types.Array:
		return types.Comparable(t) && !slices.ContainsFunc(parts(t), v.incomparable)
	}
	return false
}

func (v *Values) incomparable(t types.Type) bool { return !v.Comparable(t) }

// hasEqual reports whether a.Equal(b) can be called on any two values of type t.
func hasEqual(t types.Type) bool {
	return !is[*types.Pointer](t) && !types.IsInterface(t) && hasMethod(t, "Equal", []types.Type{t}, types.Typ[types.Bool])
}

// hasPointerEqual reports whether t has an Equal method that needs an address.
func hasPointerEqual(t types.Type) bool {
	pointer, result := types.NewPointer(t), types.Typ[types.Bool]
	return hasMethod(pointer, "Equal", []types.Type{t}, result) || hasMethod(pointer, "Equal", []types.Type{pointer}, result)
}
