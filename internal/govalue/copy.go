package govalue

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"
)

// Copy returns an expression for a copy of x, of type t, that shares nothing
// changeable with it. That holds only if t is [Values.Copyable].
func (v *Values) Copy(x jen.Code, t types.Type) jen.Code {
	switch {
	case !v.holdsReferences(t):
		return jen.Add(x)
	case hasMethod(t, "Clone", nil, t) && !is[*types.Pointer](t) && !types.IsInterface(t):
		return jen.Add(x).Dot("Clone").Call()
	case !hasClone(t) && is[*types.Slice](t) && !v.holdsReferences(elem(t)):
		return jen.Qual("slices", "Clone").Call(x)
	case !hasClone(t) && is[*types.Map](t) && !v.holdsReferences(elem(t)):
		return jen.Qual("maps", "Clone").Call(x)
	case !v.Nameable(t) || !hasClone(t) && v.needsReflection(t):
		return runtimeCall("DeepCopy", x)
	}
	return v.helperFor("copy", t, func(name string) jen.Code {
		return jen.Comment(name + " returns a copy of v that shares nothing changeable with it.").Line().
			Func().Id(name).Params(param().Add(v.Type(t))).Add(v.Type(t)).Block(v.copyBody(t)...)
	}).Call(x)
}

// needsReflection reports whether straight-line code cannot copy a t.
func (v *Values) needsReflection(t types.Type) bool {
	if isProtobuf(t) {
		return true
	}
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Array, *types.Map:
		return isRecursive(t) && !hasClone(elem(t))
	case *types.Struct:
		return isRecursive(t) || hasUnknownField(t) || slices.ContainsFunc(fields(t), func(f *types.Var) bool {
			return !f.Exported() && v.holdsReferences(f.Type())
		})
	}
	return true
}

func (v *Values) copyBody(t types.Type) []jen.Code {
	own, key := jen.Id("own"), jen.Id("k")
	if hasClone(t) {
		return cloneBody(t)
	}
	switch t.Underlying().(type) {
	case *types.Pointer:
		body := []jen.Code{returnIfNil(jen.Nil()), jen.Add(own).Op(":=").Op("*").Add(param())}
		if v.holdsReferences(elem(t)) {
			body = append(body, v.detach(own, elem(t)))
		}
		return append(body, jen.Return(jen.Op("&").Add(own)))
	case *types.Slice:
		return []jen.Code{param().Op("=").Qual("slices", "Clone").Call(param()), v.detachElements(t), jen.Return(param())}
	case *types.Array:
		return []jen.Code{v.detachElements(t), jen.Return(param())}
	case *types.Map:
		return []jen.Code{
			jen.Add(own).Op(":=").Qual("maps", "Clone").Call(param()),
			jen.For(jen.List(key, element()).Op(":=").Range().Add(param())).Block(
				jen.Add(own).Index(key).Op("=").Add(v.Copy(element(), elem(t))),
			),
			jen.Return(own),
		}
	}
	var body []jen.Code
	for _, field := range fields(t) {
		if v.holdsReferences(field.Type()) {
			body = append(body, v.detach(param().Dot(field.Name()), field.Type()))
		}
	}
	return append(body, jen.Return(param()))
}

// cloneBody calls a Clone method that needs a variable, or must not be given nil.
func cloneBody(t types.Type) []jen.Code {
	clone, pointer := param().Dot("Clone").Call(), types.NewPointer(t)
	switch {
	case hasMethod(t, "Clone", nil, t):
		return []jen.Code{returnIfNil(jen.Nil()), jen.Return(clone)}
	case hasMethod(pointer, "Clone", nil, pointer):
		return []jen.Code{jen.Return(jen.Op("*").Add(clone))}
	}
	return []jen.Code{jen.Return(clone)}
}

// detach returns a statement that replaces the variable x by its copy.
func (v *Values) detach(x jen.Code, t types.Type) jen.Code {
	return jen.Add(x).Op("=").Add(v.Copy(x, t))
}

func (v *Values) detachElements(t types.Type) jen.Code {
	return jen.For(jen.Id("i").Op(":=").Range().Add(param())).Block(v.detach(param().Index(jen.Id("i")), elem(t)))
}
