package codegen

import "github.com/dave/jennifer/jen"

func mapSlice[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

func keyed(key string, value jen.Code) jen.Code { return jen.Id(key).Op(":").Add(value) }

// rows is the body of a composite literal with one item on each line.
func rows(items []jen.Code) *jen.Statement {
	if len(items) == 0 {
		return jen.Values()
	}
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, items...)
}

// literal is the body of a composite literal, on one line if it is short.
func literal(items []jen.Code) *jen.Statement {
	if len(items) > 4 {
		return rows(items)
	}
	return jen.Values(items...)
}

func joined(op string, operands []jen.Code) *jen.Statement {
	s := jen.Add(operands[0])
	for _, operand := range operands[1:] {
		s.Op(op).Add(operand)
	}
	return s
}

func ids(names []string) []jen.Code {
	return mapSlice(names, func(name string) jen.Code { return jen.Id(name) })
}

// self is a field or method of the machine.
func self(name string) *jen.Statement { return jen.Id("m").Dot(name) }

func returnOnError() *jen.Statement {
	return jen.If(jen.Err().Op("!=").Nil()).Block(jen.Return(jen.Err()))
}

// try makes a call that returns only an error.
func try(call jen.Code) *jen.Statement {
	return jen.If(jen.Err().Op(":=").Add(call), jen.Err().Op("!=").Nil()).Block(jen.Return(jen.Err()))
}
