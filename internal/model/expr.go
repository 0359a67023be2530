package model

import (
	"math"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
)

// A Var is a slot, which a machine keeps between states, or a local of one branch.
type Var struct {
	Name  string
	Owner string // for a slot of a helper role, that role's name
	Pos   diag.Pos
	Type  *Type
	Slot  bool
	// IsOutcome is set for the Outcome slot of a machine, and IsCaller for a slot that names the [Call] to which a helper returns.
	IsOutcome, IsCaller bool
	// Unnamed is set for an argument that every head has as a pattern. Its Name is made from its place.
	Unnamed bool
	// Number tells the slots of a machine apart in a set. It is 0 for one that is never read, and is not stable between runs.
	Number int
}

// SpecName returns the name that the spec has for v.
func (v *Var) SpecName() string {
	name, _, _ := strings.Cut(v.Name, "#")
	return name
}

// ExprKind says what an Expr is.
type ExprKind int

// The kinds of expression. Bind and Ignore stand only in patterns.
const (
	Use      ExprKind = iota // the value of Var
	Bind                     // matches any value of Type and binds Var, which is nil when nothing reads it
	Ignore                   // matches anything
	Self                     // the agent's own id
	Zero                     // the zero value of Type, for an output that is not bound
	IntLit                   // Int
	FloatLit                 // Float
	TextLit                  // Text: a string, or any literal of a string, id or duration type
	AtomLit                  // Text; true and false for a bool
	List                     // Args, followed by Tail unless that is nil
	Compound                 // Text(Args...)
)

// An Expr is a value or, where an [Op] says so, a pattern. A pattern is matched from
// left to right, and a part of it that is a value must equal what it meets.
//
// Where a value meets a place of another type, one of the two is a term or both
// are numbers. The value is converted, and the op is false if it cannot be.
type Expr struct {
	Kind  ExprKind
	Pos   diag.Pos
	Type  *Type
	Var   *Var
	Text  string
	Int   int64 // also the nanoseconds of a duration
	Float float64
	Args  []*Expr
	Tail  *Expr
	// Shared is set, in [Code], on the use of an owned list whose value is kept somewhere else too.
	Shared bool
}

// Read returns the value of v.
func Read(v *Var) *Expr { return &Expr{Kind: Use, Pos: v.Pos, Var: v, Type: v.Type} }

// Binder returns the pattern that binds v.
func Binder(v *Var) *Expr { return &Expr{Kind: Bind, Pos: v.Pos, Var: v, Type: v.Type} }

// Walk calls visit for e and then for each of its parts, from left to right.
func (e *Expr) Walk(visit func(*Expr)) {
	if e == nil {
		return
	}
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
	e.Tail.Walk(visit)
}

// IsLiteral reports whether e is a number, a string or an atom.
func (e *Expr) IsLiteral() bool { return e.Kind >= IntLit && e.Kind <= AtomLit }

// Accepts reports whether the pattern e matches every value of type t.
func (e *Expr) Accepts(t *Type) bool {
	switch e.Kind {
	case Ignore:
		return true
	case Bind:
		return e.Type.Kind == TermType || e.Type.Equal(t)
	case Compound:
		if t.Kind != RecordType || !e.Type.Equal(t) {
			return false
		}
		for i, arg := range e.Args {
			if !arg.Accepts(t.Record.Fields[i].Type) {
				return false
			}
		}
		return true
	}
	return false
}

// IsEmptyList reports whether e is [].
func (e *Expr) IsEmptyList() bool { return e.Kind == List && len(e.Args) == 0 && e.Tail == nil }

// Same reports whether e and other are written alike, and so have one value within a branch.
func (e *Expr) Same(other *Expr) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.Kind == other.Kind && e.Var == other.Var && e.Text == other.Text && e.Int == other.Int &&
		math.Float64bits(e.Float) == math.Float64bits(other.Float) && e.Type.Equal(other.Type) &&
		slices.EqualFunc(e.Args, other.Args, (*Expr).Same) && e.Tail.Same(other.Tail)
}
