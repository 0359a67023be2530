package lcc

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"
)

// maxTermDepth bounds how deep a term that travels may nest.
const maxTermDepth = 1000

var errTermDepth = fmt.Errorf("a term is nested more than %d deep", maxTermDepth)

// MarshalJSON returns t in a form from which [Term.UnmarshalJSON] makes the same term.
// Strings, integers and lists are those of JSON. The others are objects:
//
//	{"atom":"tea"}
//	{"float":1.5}
//	{"functor":"offer","args":[{"atom":"tea"},12]}
//	{"type":"app.Job","value":{"Name":"paint"}}
func (t Term) MarshalJSON() ([]byte, error) { return t.appendJSON(nil, 0) }

func (t Term) appendJSON(dst []byte, depth int) (_ []byte, err error) {
	if depth > maxTermDepth {
		return dst, errTermDepth
	}
	appendArgs := func(dst []byte) ([]byte, error) {
		return appendArray(dst, t.args(), func(dst []byte, arg Term) ([]byte, error) { return arg.appendJSON(dst, depth+1) })
	}
	switch t.Kind() {
	case IntTerm:
		return strconv.AppendInt(dst, t.int(), 10), nil
	case StringTerm:
		return appendString(dst, t.text)
	case ListTerm:
		return appendArgs(dst)
	case AtomTerm:
		dst, err = appendString(append(dst, `{"atom":`...), t.text)
	case FloatTerm:
		if f := t.float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return dst, fmt.Errorf("JSON has no form for %v", f)
		}
		dst = strconv.AppendFloat(append(dst, `{"float":`...), t.float(), 'g', -1, 64)
	case CompoundTerm:
		if dst, err = appendString(append(dst, `{"functor":`...), t.text); err == nil {
			dst, err = appendArgs(append(dst, `,"args":`...))
		}
	default:
		var value travelled
		if value, err = encodeOpaque(t.body.opaque); err == nil {
			dst, err = appendString(append(dst, `{"type":`...), value.Type)
			dst = append(append(dst, `,"value":`...), value.JSON...)
		}
	}
	return append(dst, '}'), err
}

// A travelled is an opaque value that has come as JSON. [As] decodes it once the Go type is known again.
type travelled struct{ Type, JSON string }

// MarshalJSON makes it print as the value that it was.
func (v travelled) MarshalJSON() ([]byte, error) { return []byte(v.JSON), nil }

func encodeOpaque(x any) (travelled, error) {
	switch x := x.(type) {
	case travelled:
		return x, nil
	case nil:
		return travelled{"nil", "null"}, nil
	}
	v := reflect.ValueOf(x)
	if err := portableType(v.Type()); err != nil {
		return travelled{}, err
	}
	data, err := appendValue(nil, pointerTo(v).Interface())
	return travelled{v.Type().String(), string(data)}, err
}

// arrived returns x as a value of type t if x has travelled as one, and otherwise x.
func arrived(x any, t reflect.Type) any {
	if v, ok := x.(travelled); ok && t != nil && v.Type == t.String() {
		if decoded := reflect.New(t); decodeValue([]byte(v.JSON), decoded.Interface()) == nil {
			return decoded.Elem().Interface()
		}
	}
	return x
}

// UnmarshalJSON sets t to the term that data spells. See [Term.MarshalJSON].
func (t *Term) UnmarshalJSON(data []byte) error {
	if text, ok := plainString(data); ok {
		*t = String(string(text))
		return nil
	}
	if n, ok := plainInteger(data); ok {
		*t = Int(n)
		return nil
	}
	if !utf8.Valid(data) || !json.Valid(data) {
		return errors.New("a term is not valid JSON")
	}
	s := scanner{data: data}
	if term := scanTerm(&s, 0); s.finish() == nil {
		*t = term
	}
	return s.err
}

// scanTerm reads from JSON that is known to be valid.
func scanTerm(s *scanner, depth int) Term {
	if depth > maxTermDepth {
		s.fail("%w", errTermDepth)
	}
	switch s.peek() {
	case '"':
		return String(string(s.text()))
	case '[':
		return adopt(ListTerm, "", scanTerms(s, depth))
	case '{':
		return scanObjectTerm(s, depth)
	}
	word := s.value()
	n, err := strconv.ParseInt(string(word), 10, 64)
	if err != nil {
		s.fail("%.40s is not a term", word)
	}
	return Int(n)
}

func scanTerms(s *scanner, depth int) []Term {
	items := make([]Term, 0, 8)
	for range s.elements() {
		items = append(items, scanTerm(s, depth+1))
	}
	return slices.Clone(items)
}

func scanObjectTerm(s *scanner, depth int) Term {
	const (
		hasAtom = 1 << iota
		hasFloat
		hasFunctor
		hasArgs
		hasType
		hasValue
	)
	var (
		keys   int
		name   string
		number float64
		args   []Term
		value  []byte
	)
	for key := range s.keys() {
		switch string(key) {
		case "atom":
			keys, name = keys|hasAtom, string(s.text())
		case "functor":
			keys, name = keys|hasFunctor, string(s.text())
		case "type":
			keys, name = keys|hasType, string(s.text())
		case "args":
			keys, args = keys|hasArgs, scanTerms(s, depth)
		case "value":
			keys, value = keys|hasValue, s.value()
		case "float":
			var err error
			if number, err = strconv.ParseFloat(string(s.value()), 64); err != nil {
				s.fail("want a number that fits a float before byte %d", s.at)
			}
			keys |= hasFloat
		default:
			s.fail("a term has no key %.40q", key)
		}
	}
	switch keys {
	case hasAtom:
		return Atom(name)
	case hasFloat:
		return Float(number)
	case hasFunctor | hasArgs:
		return Compound(name, args...)
	case hasType | hasValue:
		return opaque(travelled{name, string(value)})
	}
	s.fail("an object is not a term: want atom, float, functor with args, or type with value")
	return Term{}
}
