package govalue

import (
	"go/types"
	"slices"

	"github.com/lccgen/lccgen/internal/gotypes"
)

func isBasic(t types.Type, info types.BasicInfo) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&info != 0
}

// isUnknown reports whether t is defined by code that is not generated yet.
func isUnknown(t types.Type) bool {
	return t.Underlying() == nil || t.Underlying() == types.Typ[types.Invalid]
}

func isUnsafePointer(t types.Type) bool { return t.Underlying() == types.Typ[types.UnsafePointer] }

func isTermOrTime(t types.Type) bool {
	return gotypes.Same(t, gotypes.Term) || gotypes.Same(t, gotypes.Time)
}

func isLocation(t types.Type) bool {
	return types.TypeString(types.Unalias(t), nil) == "*time.Location"
}

func (v *Values) isShared(t types.Type) bool {
	return slices.ContainsFunc(v.shared, func(s types.Type) bool { return gotypes.Same(s, t) })
}

// is reports whether t's underlying type is a T.
func is[T types.Type](t types.Type) bool {
	_, ok := t.Underlying().(T)
	return ok
}

// elem returns the element type of a pointer, slice, array or map.
func elem(t types.Type) types.Type { return t.Underlying().(interface{ Elem() types.Type }).Elem() }

// fields returns the fields of t, if it is a struct, without the blank ones.
func fields(t types.Type) []*types.Var {
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	return slices.DeleteFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return f.Name() == "_" })
}

// parts returns the types of the values directly within a t or referred to by it.
func parts(t types.Type) []types.Type {
	switch u := t.Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Array:
		return []types.Type{elem(t)}
	case *types.Map:
		return []types.Type{u.Key(), u.Elem()}
	}
	var all []types.Type
	for _, field := range fields(t) {
		all = append(all, field.Type())
	}
	return all
}

// A typeSet holds types by their full spelling.
type typeSet map[string]bool

// add reports whether t is new to the set.
func (s typeSet) add(t types.Type) bool {
	key := types.TypeString(t, nil)
	isNew := !s[key]
	s[key] = true
	return isNew
}

// isRecursive reports whether a t can contain another, and so may be a cycle.
func isRecursive(t types.Type) bool {
	seen := typeSet{}
	var leadsBack func(types.Type) bool
	leadsBack = func(part types.Type) bool {
		return gotypes.Same(part, t) || seen.add(part) && slices.ContainsFunc(parts(part), leadsBack)
	}
	return slices.ContainsFunc(parts(t), leadsBack)
}

// hasUnknownField reports whether t is a struct that embeds or has a field of an unknown type.
func hasUnknownField(t types.Type) bool {
	s, ok := t.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool { return isUnknown(f.Type()) })
}

// hasMethod reports whether t's method set has name with these parameters and results.
func hasMethod(t types.Type, name string, params []types.Type, results ...types.Type) bool {
	method := types.NewMethodSet(t).Lookup(nil, name)
	if method == nil {
		return false
	}
	signature := method.Type().(*types.Signature)
	return !signature.Variadic() && tupleIs(signature.Params(), params) && tupleIs(signature.Results(), results)
}

var bytesType, errorType = types.NewSlice(types.Typ[types.Byte]), types.Universe.Lookup("error").Type()

func hasMarshal(t types.Type, name string) bool { return hasMethod(t, name, nil, bytesType, errorType) }

func hasUnmarshal(t types.Type, name string) bool {
	return hasMethod(t, name, []types.Type{bytesType}, errorType)
}

func tupleIs(tuple *types.Tuple, want []types.Type) bool {
	return slices.EqualFunc(slices.Collect(tuple.Variables()), want, func(v *types.Var, t types.Type) bool {
		return gotypes.Same(v.Type(), t)
	})
}
