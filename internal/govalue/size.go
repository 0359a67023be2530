package govalue

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/gotypes"
)

// layout is fixed so that the output is the same on every machine.
var layout = types.SizesFor("gc", "amd64")

// Size returns an int expression for the approximate bytes of content in x, of
// type t, or nil if every t has the same size. The expression may be a sum.
// A value of a shared type is not walked: only its length counts, if it has one.
func (v *Values) Size(x jen.Code, t types.Type) jen.Code {
	if is[*types.Struct](t) && !gotypes.Same(t, gotypes.Term) && v.varies(t) && !v.sizeNeedsReflection(t) {
		return v.sumFields(x, t)
	}
	return v.sizeOperand(x, t)
}

// sizeOperand is like Size, but calls a function for a struct, which keeps the
// code for nested structs linear.
func (v *Values) sizeOperand(x jen.Code, t types.Type) jen.Code {
	switch {
	case !v.varies(t):
		return nil
	case gotypes.Same(t, gotypes.Term):
		return jen.Add(x).Dot("Size").Call()
	case isBasic(t, types.IsString) || v.isShared(t):
		return jen.Len(x)
	case isCollection(t) && !slices.ContainsFunc(parts(t), v.varies):
		return timesLen(v.fixedSize(t), x)
	case !v.Nameable(t) || v.sizeNeedsReflection(t):
		return jen.Qual(gotypes.MachinePath, "SizeOf").Call(x)
	}
	return v.helperFor("size", t, func(name string) jen.Code {
		return jen.Comment(name + " returns the approximate number of bytes of content in v.").Line().
			Func().Id(name).Params(param().Add(v.Type(t))).Int().Block(v.sizeBody(t)...)
	}).Call(x)
}

func isCollection(t types.Type) bool { return is[*types.Slice](t) || is[*types.Map](t) }

// varies reports whether values of type t differ in size.
func (v *Values) varies(t types.Type) bool {
	switch {
	case gotypes.Same(t, gotypes.Term) || isBasic(t, types.IsString) || isCollection(t):
		return true
	case v.isShared(t) || gotypes.Same(t, gotypes.Time) || isLocation(t):
		return false
	case isUnknown(t) || hasUnknownField(t) || types.IsInterface(t) || isProtobuf(t) || is[*types.Pointer](t) && isRecursive(t):
		return true
	}
	return slices.ContainsFunc(parts(t), v.varies)
}

// sizeNeedsReflection reports whether straight-line code cannot measure a t.
func (v *Values) sizeNeedsReflection(t types.Type) bool {
	return isUnknown(t) || hasUnknownField(t) || types.IsInterface(t) || isProtobuf(t) || isRecursive(t) ||
		slices.ContainsFunc(fields(t), func(f *types.Var) bool { return !f.Exported() && v.varies(f.Type()) })
}

// fixedSize returns the bytes that each element of a slice or map takes, apart
// from its content. It is at least 1, so that empty elements count too.
func (v *Values) fixedSize(t types.Type) int {
	size := 0
	for _, part := range parts(t) {
		if !v.varies(part) {
			size += int(layout.Sizeof(part))
		}
	}
	return max(size, 1)
}

func timesLen(n int, x jen.Code) jen.Code {
	if n == 1 {
		return jen.Len(x)
	}
	return jen.Lit(n).Op("*").Len(x)
}

func (v *Values) sumFields(x jen.Code, t types.Type) jen.Code {
	sum := jen.Add()
	for _, field := range fields(t) {
		if size := v.sizeOperand(jen.Add(x).Dot(field.Name()), field.Type()); size != nil {
			if len(*sum) > 0 {
				sum.Op("+")
			}
			sum.Add(size)
		}
	}
	return sum
}

func (v *Values) sizeBody(t types.Type) []jen.Code {
	switch t.Underlying().(type) {
	case *types.Struct:
		return []jen.Code{jen.Return(v.sumFields(param(), t))}
	case *types.Pointer:
		return []jen.Code{
			returnIfNil(jen.Lit(0)),
			element().Op(":=").Op("*").Add(param()),
			jen.Return(v.Size(element(), elem(t))),
		}
	}
	total := jen.Id("n")
	variables := []jen.Code{jen.Id("_")}
	var loop []jen.Code
	if m, ok := t.Underlying().(*types.Map); ok && v.varies(m.Key()) {
		variables[0] = jen.Id("k")
		loop = append(loop, jen.Add(total).Op("+=").Add(v.Size(jen.Id("k"), m.Key())))
	}
	if v.varies(elem(t)) {
		variables = append(variables, element())
		loop = append(loop, jen.Add(total).Op("+=").Add(v.Size(element(), elem(t))))
	}
	return []jen.Code{
		jen.Add(total).Op(":=").Add(timesLen(v.fixedSize(t), param())),
		jen.For(jen.List(variables...).Op(":=").Range().Add(param())).Block(loop...),
		jen.Return(total),
	}
}
