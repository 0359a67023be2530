package gotypes

import (
	"go/types"
	"maps"
	"slices"
)

// Aliases returns the exported aliases that the expressions given to [Resolve] mention, and then those that their
// packages declare. One of them may be the only name that the output package has for an unexported or internal type.
func (r *Resolved) Aliases() []*types.Alias {
	var all []*types.Alias
	var collect func(types.Type)
	collect = func(t types.Type) {
		if alias, ok := t.(*types.Alias); ok {
			if alias.Obj().Exported() && !slices.Contains(all, alias) {
				all = append(all, alias)
			}
			collect(alias.Rhs())
		}
		for _, part := range Mentions(t) {
			collect(part)
		}
	}
	for _, expr := range r.exprs {
		if t, err := r.Type(expr); err == nil {
			collect(t)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.packages)) {
		pkg, err := r.importable(path)
		if err != nil {
			continue
		}
		for _, ident := range typeNames(pkg.Types.Scope(), false) {
			if alias, ok := pkg.Types.Scope().Lookup(ident).Type().(*types.Alias); ok && alias.TypeParams().Len() == 0 {
				collect(alias)
			}
		}
	}
	return all
}

// Mentions returns the types that must be written in order to write t. For a declared type those are only its type arguments.
func Mentions(t types.Type) (all []types.Type) {
	switch t := t.(type) {
	case interface{ TypeArgs() *types.TypeList }:
		return slices.Collect(t.TypeArgs().Types())
	case *types.Map:
		return []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		return []types.Type{t.Elem()}
	case *types.Struct:
		for field := range t.Fields() {
			all = append(all, field.Type())
		}
	case *types.Signature:
		for _, v := range slices.Concat(slices.Collect(t.Params().Variables()), slices.Collect(t.Results().Variables())) {
			all = append(all, v.Type())
		}
	case *types.Interface:
		all = slices.Collect(t.EmbeddedTypes())
		for method := range t.ExplicitMethods() {
			all = append(all, method.Type())
		}
	}
	return all
}
