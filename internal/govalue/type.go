package govalue

import (
	"go/types"
	"strconv"

	"github.com/dave/jennifer/jen"
)

// A declared type is a named type or an alias.
type declared interface {
	Obj() *types.TypeName
	TypeArgs() *types.TypeList
}

// Type returns t as the output package writes it. That compiles only if t is [Values.Nameable].
func (v *Values) Type(t types.Type) *jen.Statement {
	switch t := v.spelling(t).(type) {
	case declared:
		return v.declaredType(t)
	case *types.Pointer:
		return jen.Op("*").Add(v.Type(t.Elem()))
	case *types.Slice:
		return jen.Index().Add(v.Type(t.Elem()))
	case *types.Array:
		return jen.Index(jen.Id(strconv.FormatInt(t.Len(), 10))).Add(v.Type(t.Elem()))
	case *types.Map:
		return jen.Map(v.Type(t.Key())).Add(v.Type(t.Elem()))
	case *types.Chan:
		return v.chanType(t)
	case *types.Signature:
		return jen.Func().Add(v.signature(t))
	case *types.Struct:
		return v.structType(t)
	case *types.Interface:
		return v.interfaceType(t)
	}
	if isUnsafePointer(t) {
		return v.qualify(types.Unsafe, "Pointer")
	}
	return jen.Id(types.Default(t).String())
}

func (v *Values) declaredType(t declared) *jen.Statement {
	code := v.qualify(t.Obj().Pkg(), t.Obj().Name())
	if t.TypeArgs().Len() == 0 {
		return code
	}
	return code.TypesFunc(func(g *jen.Group) {
		for arg := range t.TypeArgs().Types() {
			g.Add(v.Type(arg))
		}
	})
}

func (v *Values) qualify(pkg *types.Package, name string) *jen.Statement {
	if v.isLocal(pkg) {
		return jen.Id(name)
	}
	v.imports[pkg.Path()] = pkg.Name()
	return jen.Qual(pkg.Path(), name)
}

func (v *Values) chanType(t *types.Chan) *jen.Statement {
	elem := v.Type(t.Elem())
	if _, nested := t.Elem().(*types.Chan); nested {
		elem = jen.Parens(elem) // an arrow would bind to the outer chan
	}
	switch t.Dir() {
	case types.SendOnly:
		return jen.Chan().Op("<-").Add(elem)
	case types.RecvOnly:
		return jen.Op("<-").Chan().Add(elem)
	}
	return jen.Chan().Add(elem)
}

func (v *Values) signature(t *types.Signature) *jen.Statement {
	list := func(tuple *types.Tuple, variadic bool) (codes []jen.Code) {
		for i := range tuple.Len() {
			t := tuple.At(i).Type()
			if variadic && i == tuple.Len()-1 {
				return append(codes, jen.Op("...").Add(v.Type(t.(*types.Slice).Elem())))
			}
			codes = append(codes, v.Type(t))
		}
		return codes
	}
	return jen.Params(list(t.Params(), t.Variadic())...).Params(list(t.Results(), false)...)
}

func (v *Values) structType(t *types.Struct) *jen.Statement {
	return jen.StructFunc(func(g *jen.Group) {
		for i := range t.NumFields() {
			line := g.Null()
			if !t.Field(i).Embedded() {
				line.Id(t.Field(i).Name())
			}
			line.Add(v.Type(t.Field(i).Type()))
			if t.Tag(i) != "" {
				line.Lit(t.Tag(i))
			}
		}
	})
}

func (v *Values) interfaceType(t *types.Interface) *jen.Statement {
	if t.Empty() {
		return jen.Any()
	}
	return jen.InterfaceFunc(func(g *jen.Group) {
		for embedded := range t.EmbeddedTypes() {
			g.Add(v.Type(embedded))
		}
		for method := range t.ExplicitMethods() {
			g.Id(method.Name()).Add(v.signature(method.Signature()))
		}
	})
}

// Zero returns the zero value of t, for a place that gives it its type.
func (v *Values) Zero(t types.Type) *jen.Statement {
	switch t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return v.Type(t).Values()
	}
	switch {
	case isUnknown(t):
		return jen.Op("*").New(v.Type(t))
	case isBasic(t, types.IsBoolean):
		return jen.False()
	case isBasic(t, types.IsString):
		return jen.Lit("")
	case isBasic(t, types.IsNumeric):
		return jen.Lit(0)
	}
	return jen.Nil()
}
