package lcc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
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
	if inner, ok := bytes.CutPrefix(data, []byte(`{"atom":`)); ok && bytes.HasSuffix(inner, []byte("}")) {
		if text, ok := plainString(inner[:len(inner)-1]); ok {
			*t = Atom(string(text))
			return nil
		}
	}
	if !utf8.Valid(data) || !json.Valid(data) {
		return errors.New("a term is not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	term, err := readTerm(decoder, 0)
	if err == nil {
		*t = term
	}
	return err
}

func readTerm(d *json.Decoder, depth int) (Term, error) {
	token, err := d.Token()
	if err != nil || depth > maxTermDepth {
		return Term{}, cmp.Or(err, errTermDepth)
	}
	switch token := token.(type) {
	case string:
		return String(token), nil
	case json.Number:
		n, err := token.Int64()
		return Int(n), err
	case json.Delim:
		if token == '{' {
			return readObjectTerm(d, depth)
		}
		var items []Term
		for d.More() {
			item, err := readTerm(d, depth+1)
			if err != nil {
				return Term{}, err
			}
			items = append(items, item)
		}
		_, err := d.Token()
		return adopt(ListTerm, "", items), err
	}
	return Term{}, fmt.Errorf("%v is not a term", token)
}

func readObjectTerm(d *json.Decoder, depth int) (Term, error) {
	var (
		keys   = map[json.Token]bool{}
		name   string
		number float64
		args   Term
		value  json.RawMessage
	)
	for d.More() {
		key, err := d.Token()
		switch key {
		case "atom", "functor", "type":
			err = d.Decode(&name)
		case "float":
			err = d.Decode(&number)
		case "value":
			err = d.Decode(&value)
		case "args":
			args, err = readTerm(d, depth)
		default:
			err = errors.Join(err, fmt.Errorf("a term has no key %q", key))
		}
		if keys[key] = true; err != nil {
			return Term{}, err
		}
	}
	_, err := d.Token()
	switch {
	case len(keys) == 1 && keys["atom"]:
		return Atom(name), err
	case len(keys) == 1 && keys["float"]:
		return Float(number), err
	case len(keys) == 2 && keys["functor"] && args.Kind() == ListTerm:
		return Compound(name, args.args()...), err
	case len(keys) == 2 && keys["type"] && keys["value"]:
		return opaque(travelled{name, string(value)}), err
	}
	return Term{}, errors.New("an object is not a term: want atom, float, functor with args, or type with value")
}
