package value

import (
	"math"
	"slices"
	"strconv"
)

// A Term is an immutable LCC value: an atom, a number, a string, a list or a
// compound. It is the type of whatever a spec leaves open. The zero Term is the
// empty atom.
//
// Build one with [Atom], [Int], [Float], [String], [List], [Compound] or
// [TermOf], and get a Go value back with [As]. Compare terms with [Term.Equal];
// == does not compile.
type Term struct {
	_    [0]func() // == would compare addresses
	text string    // the name of an atom or compound, or the text of a string
	bits uint64    // the value of a number, or the size of anything with a body of its own
	body *termBody // nil for an atom
}

type termBody struct {
	kind   TermKind
	args   []Term
	opaque any
}

// Numbers and strings share these bodies, so that making one allocates nothing.
var (
	intBody    = termBody{kind: IntTerm}
	floatBody  = termBody{kind: FloatTerm}
	stringBody = termBody{kind: StringTerm}
)

// A TermKind says what a [Term] holds.
type TermKind uint8

// The kinds of Term.
const (
	AtomTerm     TermKind = iota // tea, 'Earl Grey'
	IntTerm                      // 12
	FloatTerm                    // 1.5
	StringTerm                   // "tea"
	ListTerm                     // [a, b]
	CompoundTerm                 // offer(tea, 12)
	OpaqueTerm                   // a Go value that has no LCC form; see [TermOf]
)

// String returns the kind as a word, such as "atom".
func (k TermKind) String() string {
	names := [...]string{"atom", "integer", "float", "string", "list", "compound", "opaque"}
	if int(k) < len(names) {
		return names[k]
	}
	return "TermKind(" + strconv.Itoa(int(k)) + ")"
}

// Atom returns the atom with the given name.
func Atom(name string) Term { return Term{text: name} }

// Int returns the integer n.
func Int(n int64) Term { return Term{bits: uint64(n), body: &intBody} }

// Float returns the floating-point number f.
func Float(f float64) Term { return Term{bits: math.Float64bits(f), body: &floatBody} }

// String returns the string s.
func String(s string) Term { return Term{text: s, body: &stringBody} }

// List returns the list of items. It does not keep the slice.
func List(items ...Term) Term { return adopt(ListTerm, "", slices.Clone(items)) }

// Compound returns name(args...), or the atom name if there are no arguments.
// It does not keep the slice.
func Compound(name string, args ...Term) Term {
	if len(args) == 0 {
		return Atom(name)
	}
	return adopt(CompoundTerm, name, slices.Clone(args))
}

// adopt returns a list or compound that takes ownership of args.
func adopt(kind TermKind, name string, args []Term) Term {
	// Each argument counts for a byte more than its content, or a term could
	// grow past every limit by nesting empty ones.
	size := len(name) + len(args)
	for _, arg := range args {
		size = addSizes(size, arg.Size())
	}
	return Term{text: name, bits: uint64(size), body: &termBody{kind: kind, args: args}}
}

// opaque returns a term that holds a copy of v.
func opaque(v any) Term {
	return Term{bits: uint64(SizeOf(v)), body: &termBody{kind: OpaqueTerm, opaque: DeepCopy(v)}}
}

// Kind reports what t holds.
func (t Term) Kind() TermKind {
	if t.body == nil {
		return AtomTerm
	}
	return t.body.kind
}

// Name returns the name of an atom or compound, and "" for any other term.
func (t Term) Name() string {
	if t.Kind() == StringTerm {
		return ""
	}
	return t.text
}

// Len returns the number of a compound's arguments or a list's items,
// and 0 for any other term.
func (t Term) Len() int { return len(t.args()) }

// Arg returns a compound's argument or a list's item, counting from 0.
// Like an index expression, it panics unless 0 <= i < t.Len().
func (t Term) Arg(i int) Term { return t.args()[i] }

// Args returns a copy of a compound's arguments or a list's items.
func (t Term) Args() []Term { return slices.Clone(t.args()) }

// Is reports whether t is an atom or compound with this name and number of arguments.
func (t Term) Is(name string, arity int) bool {
	kind := t.Kind()
	return (kind == AtomTerm || kind == CompoundTerm) && t.text == name && t.Len() == arity
}

// Size returns the approximate number of bytes of content in t, in constant time.
func (t Term) Size() int {
	switch t.Kind() {
	case AtomTerm, StringTerm:
		return len(t.text)
	case IntTerm, FloatTerm:
		return 8
	}
	return int(t.bits)
}

func (t Term) args() []Term {
	if t.body == nil {
		return nil
	}
	return t.body.args
}

func (t Term) int() int64     { return int64(t.bits) }
func (t Term) float() float64 { return math.Float64frombits(t.bits) }
