package gotypes

import (
	"go/types"
	"iter"
	"slices"
)

// Same reports whether a and b are the same Go type. Unlike [types.Identical]
// it knows a named type by its import path and name, so a stand-in such as
// [Time] is the same as the loaded type.
func Same(a, b types.Type) bool {
	a, b = types.Unalias(a), types.Unalias(b)
	if a == b {
		return true
	}
	switch a := a.(type) {
	case *types.Basic:
		b, ok := b.(*types.Basic)
		return ok && a.Kind() == b.Kind()
	case *types.Named:
		b, ok := b.(*types.Named)
		return ok && nameOf(a.Obj()) == nameOf(b.Obj()) && pairwise(a.TypeArgs().Types(), b.TypeArgs().Types(), Same)
	case *types.Pointer:
		b, ok := b.(*types.Pointer)
		return ok && Same(a.Elem(), b.Elem())
	case *types.Slice:
		b, ok := b.(*types.Slice)
		return ok && Same(a.Elem(), b.Elem())
	case *types.Array:
		b, ok := b.(*types.Array)
		return ok && a.Len() == b.Len() && Same(a.Elem(), b.Elem())
	case *types.Map:
		b, ok := b.(*types.Map)
		return ok && Same(a.Key(), b.Key()) && Same(a.Elem(), b.Elem())
	case *types.Chan:
		b, ok := b.(*types.Chan)
		return ok && a.Dir() == b.Dir() && Same(a.Elem(), b.Elem())
	case *types.Struct:
		b, ok := b.(*types.Struct)
		return ok && sameFields(a, b)
	case *types.Signature:
		b, ok := b.(*types.Signature)
		return ok && a.Variadic() == b.Variadic() && sameTuple(a.Params(), b.Params()) && sameTuple(a.Results(), b.Results())
	case *types.Interface:
		b, ok := b.(*types.Interface)
		return ok && pairwise(a.Methods(), b.Methods(), func(m, n *types.Func) bool {
			return m.Id() == n.Id() && Same(m.Type(), n.Type())
		})
	}
	return false
}

func sameFields(a, b *types.Struct) bool {
	if a.NumFields() != b.NumFields() {
		return false
	}
	for i := range a.NumFields() {
		f, g := a.Field(i), b.Field(i)
		if f.Id() != g.Id() || f.Embedded() != g.Embedded() || a.Tag(i) != b.Tag(i) || !Same(f.Type(), g.Type()) {
			return false
		}
	}
	return true
}

func sameTuple(a, b *types.Tuple) bool {
	return pairwise(a.Variables(), b.Variables(), func(v, w *types.Var) bool { return Same(v.Type(), w.Type()) })
}

func pairwise[T any](a, b iter.Seq[T], same func(T, T) bool) bool {
	return slices.EqualFunc(slices.Collect(a), slices.Collect(b), same)
}

func nameOf(obj types.Object) name {
	if obj.Pkg() == nil {
		return name{ident: obj.Name()}
	}
	if obj.Pkg().Path() == valuePath {
		return name{RuntimePath, obj.Name()}
	}
	return name{obj.Pkg().Path(), obj.Name()}
}
