package model

import "go/types"

// TypeKind says what the language can do with the values of a type.
type TypeKind int

// The kinds of type.
const (
	TermType TypeKind = iota
	IntType
	FloatType
	StringType
	BoolType
	IDType
	DurationType
	TimeType
	ListType
	RecordType // a compound that a message directive declares
	OpaqueType // a Go type that the spec only passes along
)

// A Type is the type of a value.
type Type struct {
	Kind   TypeKind
	Elem   *Type      // of a list
	Record *Message   // of a record
	Go     types.Type // nil when the type is the default one of its kind
}

// The default type of each simple kind.
var (
	Term     = &Type{Kind: TermType}
	Int      = &Type{Kind: IntType}
	Float    = &Type{Kind: FloatType}
	String   = &Type{Kind: StringType}
	Bool     = &Type{Kind: BoolType}
	ID       = &Type{Kind: IDType}
	Duration = &Type{Kind: DurationType}
	Time     = &Type{Kind: TimeType}
)

// ListOf returns the type of lists of elem.
func ListOf(elem *Type) *Type { return &Type{Kind: ListType, Elem: elem} }

// Equal reports whether t and u are one type.
func (t *Type) Equal(u *Type) bool { return t == u || t.Kind == u.Kind && t.String() == u.String() }

var defaultNames = [...]string{
	TermType: "lcc.Term", IntType: "int64", FloatType: "float64", StringType: "string",
	BoolType: "bool", IDType: "lcc.ID", DurationType: "time.Duration", TimeType: "time.Time",
}

// String returns the type as a directive spells it.
func (t *Type) String() string {
	switch {
	case t.Go != nil:
		return types.TypeString(t.Go, nil)
	case t.Kind == ListType:
		return "[]" + t.Elem.String()
	case t.Kind == RecordType:
		return t.Record.String()
	}
	return defaultNames[t.Kind]
}

// IsNumber reports whether t is a type of integers, floats or durations.
func (t *Type) IsNumber() bool {
	return t.Kind == IntType || t.Kind == FloatType || t.Kind == DurationType
}

// ConvertsTo reports whether every value of t can stand in a place of type u.
func (t *Type) ConvertsTo(u *Type) bool {
	return t.Equal(u) || u.Kind == TermType || t.IsNumber() && u.IsNumber() ||
		t.Kind == ListType && u.Kind == ListType && t.Elem.Equal(u.Elem)
}

// AsList returns the type through which a value of type t is used as a list.
func (t *Type) AsList() *Type {
	if t.Kind == ListType {
		return t
	}
	return ListOf(Term)
}
