package value

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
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
		return jsontext.AppendString(dst, t.text)
	case ListTerm:
		return appendArgs(dst)
	case AtomTerm:
		dst, err = jsontext.AppendString(append(dst, `{"atom":`...), t.text)
	case FloatTerm:
		if err := checkFinite(t.float()); err != nil {
			return dst, err
		}
		dst = strconv.AppendFloat(append(dst, `{"float":`...), t.float(), 'g', -1, 64)
	case CompoundTerm:
		if dst, err = jsontext.AppendString(append(dst, `{"functor":`...), t.text); err == nil {
			dst, err = appendArgs(append(dst, `,"args":`...))
		}
	default:
		var value travelled
		if value, err = encodeOpaque(t.body.opaque); err == nil {
			dst, err = jsontext.AppendString(append(dst, `{"type":`...), value.Type)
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
	data, err := AppendJSON(nil, pointerTo(v).Interface())
	return travelled{storedTypeName(v.Type().String()), string(data)}, err
}

// storedTypeName spells this package's types by their aliases in package lcc, as the stored format does.
func storedTypeName(name string) string {
	if !strings.Contains(name, "value.") {
		return name
	}
	return ownTypeName.ReplaceAllString(name, "lcc.$2")
}

var ownTypeName = regexp.MustCompile(`\b(lcc/)?value\.(Term|TermKind|ID)\b`)

// arrived returns x as a value of type t if x has travelled as one, and otherwise x.
func arrived(x any, t reflect.Type) any {
	if v, ok := x.(travelled); ok && t != nil && storedTypeName(v.Type) == storedTypeName(t.String()) {
		if decoded := reflect.New(t); DecodeJSON([]byte(v.JSON), decoded.Interface()) == nil {
			return decoded.Elem().Interface()
		}
	}
	return x
}

// UnmarshalJSON sets t to the term that data spells. See [Term.MarshalJSON].
func (t *Term) UnmarshalJSON(data []byte) error {
	if text, ok := jsontext.PlainString(data); ok {
		*t = String(string(text))
		return nil
	}
	if n, ok := jsontext.PlainInteger(data); ok {
		*t = Int(n)
		return nil
	}
	if !utf8.Valid(data) || !json.Valid(data) {
		return errors.New("a term is not valid JSON")
	}
	s := jsontext.Scan(data)
	if term := scanTerm(&s, 0); s.Finish() == nil {
		*t = term
	}
	return s.Err()
}

// scanTerm reads from JSON that is known to be valid.
func scanTerm(s *jsontext.Scanner, depth int) Term {
	if depth > maxTermDepth {
		s.Fail("%w", errTermDepth)
	}
	switch s.Peek() {
	case '"':
		return String(string(s.Text()))
	case '[':
		return adopt(ListTerm, "", scanTerms(s, depth))
	case '{':
		return scanObjectTerm(s, depth)
	}
	word := s.Value()
	n, err := strconv.ParseInt(string(word), 10, 64)
	if err != nil {
		s.Fail("%.40s is not a term", word)
	}
	return Int(n)
}

func scanTerms(s *jsontext.Scanner, depth int) []Term {
	items := make([]Term, 0, 8)
	for range s.Elements() {
		items = append(items, scanTerm(s, depth+1))
	}
	return slices.Clone(items)
}

func scanObjectTerm(s *jsontext.Scanner, depth int) Term {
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
	for key := range s.Keys() {
		switch string(key) {
		case "atom":
			keys, name = keys|hasAtom, string(s.Text())
		case "functor":
			keys, name = keys|hasFunctor, string(s.Text())
		case "type":
			keys, name = keys|hasType, string(s.Text())
		case "args":
			keys, args = keys|hasArgs, scanTerms(s, depth)
		case "value":
			keys, value = keys|hasValue, s.Value()
		case "float":
			var err error
			if number, err = strconv.ParseFloat(string(s.Value()), 64); err != nil {
				s.Fail("want a number that fits a float")
			}
			keys |= hasFloat
		default:
			s.Fail("a term has no key %.40q", key)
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
	s.Fail("an object is not a term: want atom, float, functor with args, or type with value")
	return Term{}
}
