package lcc

import (
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// An ID names an agent. It is a string type. In a spec, north and "north" are the same ID.
type ID = value.ID

// A Message is a value that one agent sends to another. Every generated message type is one.
// Its method Term returns it as an LCC value, such as offer(12), and String in LCC syntax.
type Message = value.Message

// A Term is an immutable LCC value: an atom, a number, a string, a list or a compound. It is
// the type of whatever a spec leaves open. The zero Term is the empty atom.
//
// Build one with [Atom], [Int], [Float], [String], [List], [Compound] or [TermOf], and get a
// Go value back with [As]. Take one apart with its methods Kind, Name, Is, Len, Arg and Args.
// Compare terms with Equal and Compare; == does not compile. [value.Term] documents them all,
// and docs/terms.md in the repository shows them in use.
type Term = value.Term

// A TermKind says what a [Term] holds.
type TermKind = value.TermKind

// The kinds of Term.
const (
	AtomTerm     = value.AtomTerm     // tea, 'Earl Grey'
	IntTerm      = value.IntTerm      // 12
	FloatTerm    = value.FloatTerm    // 1.5
	StringTerm   = value.StringTerm   // "tea"
	ListTerm     = value.ListTerm     // [a, b]
	CompoundTerm = value.CompoundTerm // offer(tea, 12)
	OpaqueTerm   = value.OpaqueTerm   // a Go value that has no LCC form; see [TermOf]
)

// Atom returns the atom with the given name.
func Atom(name string) Term { return value.Atom(name) }

// Int returns the integer n.
func Int(n int64) Term { return value.Int(n) }

// Float returns the floating-point number f.
func Float(f float64) Term { return value.Float(f) }

// String returns the string s.
func String(s string) Term { return value.String(s) }

// List returns the list of items. It does not keep the slice.
func List(items ...Term) Term { return value.List(items...) }

// Compound returns name(args...), or the atom name if there are no arguments. It does not keep the slice.
func Compound(name string, args ...Term) Term { return value.Compound(name, args...) }

// TermOf returns v as a Term. Numbers, strings, ids, bools, durations, slices and messages get
// their LCC form, and any other value is held as an opaque copy. [value.TermOf] has the details.
func TermOf[T any](v T) Term { return value.TermOf(v) }

// As returns t as a T, or the zero T and false if it is not one. It is the inverse
// of [TermOf], and a little more lenient. [value.As] has the details.
func As[T any](t Term) (T, bool) { return value.As[T](t) }

// Equal reports whether a and b are the same value as LCC sees it. [value.Equal] has the details.
func Equal[T any](a, b T) bool { return value.Equal(a, b) }

// DeepCopy returns a copy of v that shares no map, slice or pointer with it. [value.DeepCopy] has the details.
func DeepCopy[T any](v T) T { return value.DeepCopy(v) }

// A Field is an argument of a message, as a codec sees it: its Name in the spec, and a Pointer to its value.
type Field = machine.Field
