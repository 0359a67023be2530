// Package govalue writes the Go code that names, copies, measures and compares
// values of a given type.
//
// An operand passed to it must be a primary expression, such as m.Job or f(x).
// It may be evaluated more than once, and is never modified.
package govalue

import (
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/gotypes"
)

// Values writes code for one output package.
type Values struct {
	outputPath string
	shared     []types.Type
	aliases    []*types.Alias
	imports    map[string]string
	helpers    map[string]*helper // by name
	reserved   []string
}

// A helper is a generated function of one value.
type helper struct {
	param types.Type
	code  jen.Code
}

// New returns a Values for the package at outputPath. Values of the shared
// types are never changed, and so are never copied.
func New(outputPath string, shared []types.Type) *Values {
	return &Values{
		outputPath: outputPath,
		shared:     shared,
		imports:    make(map[string]string),
		helpers:    make(map[string]*helper),
	}
}

// Reserve keeps functions generated from now on from taking any of these names.
func (v *Values) Reserve(names ...string) { v.reserved = append(v.reserved, names...) }

// UseAliases gives the names by which [Values.Type] writes a type that the output package cannot otherwise name.
func (v *Values) UseAliases(aliases []*types.Alias) { v.aliases = aliases }

// Funcs returns, sorted by name, the functions that the code written so far calls.
func (v *Values) Funcs() []jen.Code {
	var funcs []jen.Code
	for _, name := range slices.Sorted(maps.Keys(v.helpers)) {
		funcs = append(funcs, v.helpers[name].code)
	}
	return funcs
}

// Imports returns the name, by import path, of each package that [Values.Type] has qualified.
func (v *Values) Imports() map[string]string { return maps.Clone(v.imports) }

// helperFor returns the name of the function that does verb to a t, calling
// declare to write it if it is new.
func (v *Values) helperFor(verb string, t types.Type, declare func(name string) jen.Code) *jen.Statement {
	base := verb + word(t)
	for name, n := base, 2; ; name, n = base+strconv.Itoa(n), n+1 {
		h, taken := v.helpers[name]
		if !taken && !slices.Contains(v.reserved, name) {
			h = &helper{param: t}
			v.helpers[name] = h
			h.code = declare(name)
		}
		if h != nil && gotypes.Same(h.param, t) {
			return jen.Id(name)
		}
	}
}

// word describes t as part of an identifier, such as JobSlice.
func word(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return capitalise(t.Name())
	case *types.Named:
		var b strings.Builder
		for arg := range t.TypeArgs().Types() {
			b.WriteString(word(arg))
		}
		return b.String() + capitalise(t.Obj().Name())
	case *types.Pointer:
		return word(t.Elem()) + "Pointer"
	case *types.Slice:
		return word(t.Elem()) + "Slice"
	case *types.Array:
		return word(t.Elem()) + "Array"
	case *types.Map:
		return word(t.Elem()) + "By" + word(t.Key())
	case *types.Struct:
		return "Struct"
	}
	return "Value"
}

func capitalise(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + s[size:]
}

// The bodies of generated functions name no type, so these locals cannot hide one.
func param() *jen.Statement   { return jen.Id("v") }
func element() *jen.Statement { return jen.Id("e") }

func returnIfNil(result jen.Code) jen.Code {
	return jen.If(param().Op("==").Nil()).Block(jen.Return(result))
}

func runtimeCall(name string, args ...jen.Code) *jen.Statement {
	return jen.Qual(gotypes.RuntimePath, name).Call(args...)
}
