package govalue

import (
	"go/types"
	"slices"

	"github.com/lccgen/lccgen/internal/gotypes"
)

func (v *Values) isLocal(pkg *types.Package) bool { return pkg == nil || pkg.Path() == v.outputPath }

// Nameable reports whether the output package can write t. The type of another
// package's field, or the element of its slice, may well be unexported or internal.
func (v *Values) Nameable(t types.Type) bool {
	t = v.spelling(t)
	return v.isVisible(t) && !slices.ContainsFunc(gotypes.Mentions(t), func(t types.Type) bool { return !v.Nameable(t) })
}

// spelling returns the type to write for t. That is t, unless it has a part that is out of sight
// and an alias stands for it, or it is itself an alias that is out of sight.
func (v *Values) spelling(t types.Type) types.Type {
	if v.isVisibleThroughout(t) {
		return t
	}
	for _, alias := range v.aliases {
		if gotypes.Same(alias, t) && v.isVisibleThroughout(alias) {
			return alias
		}
	}
	if alias, ok := t.(*types.Alias); ok && !v.isVisible(t) {
		return v.spelling(alias.Rhs())
	}
	return t
}

func (v *Values) isVisibleThroughout(t types.Type) bool {
	return v.isVisible(t) && !slices.ContainsFunc(gotypes.Mentions(t), func(t types.Type) bool { return !v.isVisibleThroughout(t) })
}

// isVisible reports whether the output package may use the names in t, apart from those in the types that t mentions.
func (v *Values) isVisible(t types.Type) bool {
	switch t := t.(type) {
	case declared:
		obj := t.Obj()
		return v.isLocal(obj.Pkg()) || obj.Exported() && gotypes.Visible(obj.Pkg().Path(), v.outputPath)
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return v.isPrivate(f) })
	case *types.Interface:
		return !slices.ContainsFunc(slices.Collect(t.ExplicitMethods()), func(m *types.Func) bool { return v.isPrivate(m) })
	}
	return !isUnknown(t)
}

// isPrivate reports whether a field or a method belongs to another package alone.
func (v *Values) isPrivate(obj types.Object) bool { return !obj.Exported() && !v.isLocal(obj.Pkg()) }
