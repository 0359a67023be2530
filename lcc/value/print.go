package value

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode"
)

// String returns t in LCC syntax, such as offer('Earl Grey', [1, 2.5]).
// An opaque value has no such syntax, and is shown as the quoted result of its
// String method, or else as JSON.
func (t Term) String() string { return string(t.appendTo(nil)) }

func (t Term) appendTo(b []byte) []byte {
	switch t.Kind() {
	case AtomTerm:
		return appendAtom(b, t.text)
	case IntTerm:
		return strconv.AppendInt(b, t.int(), 10)
	case FloatTerm:
		return append(b, formatFloat(t.float())...)
	case StringTerm:
		return strconv.AppendQuote(b, t.text)
	case ListTerm:
		return t.appendArgs(b, '[', ']')
	case CompoundTerm:
		return t.appendArgs(appendAtom(b, t.text), '(', ')')
	}
	return appendOpaque(b, t.body.opaque)
}

func (t Term) appendArgs(b []byte, left, right byte) []byte {
	b = append(b, left)
	for i, arg := range t.args() {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = arg.appendTo(b)
	}
	return append(b, right)
}

// requote turns the inside of a Go string literal into that of a quoted atom.
var requote = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`)

func appendAtom(b []byte, name string) []byte {
	if isBareAtom(name) {
		return append(b, name...)
	}
	quoted := strconv.Quote(name)
	b = append(b, '\'')
	b = append(b, requote.Replace(quoted[1:len(quoted)-1])...)
	return append(b, '\'')
}

// isBareAtom reports whether name reads as an atom without quotes.
func isBareAtom(name string) bool {
	switch name {
	case "", "and", "is", "mod", "not", "or", "par", "then":
		return false
	}
	for i, r := range name {
		inner := r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
		if !unicode.IsLower(r) && (i == 0 || !inner) {
			return false
		}
	}
	return true
}

// formatFloat always writes a decimal point, so that the number reads as a float.
func formatFloat(f float64) string {
	format := byte('f')
	if abs := math.Abs(f); abs != 0 && (abs < 1e-6 || abs >= 1e21) {
		format = 'e'
	}
	s := strconv.FormatFloat(f, format, -1, 64)
	if math.IsInf(f, 0) || math.IsNaN(f) || strings.Contains(s, ".") {
		return s
	}
	if digits, exponent, ok := strings.Cut(s, "e"); ok {
		return digits + ".0e" + exponent
	}
	return s + ".0"
}

// appendOpaque avoids %v, which prints addresses and never returns from a cycle.
func appendOpaque(b []byte, v any) []byte {
	// Protobuf varies the text of a message from build to build, and encoding/json does not know its JSON.
	if v != nil && holdsProtobuf(reflect.TypeOf(v)) {
		_, isMessage := v.(ProtoMessage)
		_, hasText := v.(fmt.Stringer)
		if encoded, err := encodeOpaque(v); err == nil && (isMessage || !hasText) {
			v = encoded
		}
	}
	if s, ok := v.(fmt.Stringer); ok && !isNil(reflect.ValueOf(v)) {
		return strconv.AppendQuote(b, s.String())
	}
	if err, ok := v.(error); ok && !isNil(reflect.ValueOf(v)) {
		return strconv.AppendQuote(b, err.Error())
	}
	if text, err := json.Marshal(v); err == nil {
		return append(b, text...)
	}
	return fmt.Appendf(b, "<%T>", v)
}
