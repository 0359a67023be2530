package lccfipa

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Codec turns the arguments of a message into the text of its content, and back. The message
// is named with its arity, as in propose/1. A deadline is not among the fields, of which there
// is at least one. A codec is called by many conversations at once.
type Codec interface {
	Encode(message string, fields []lcc.Field) (content string, err error)
	Decode(message, content string, fields []lcc.Field) error
}

// Text is the codec for all content but SL. A lone string, or an [lcc.Term] that is a string or an atom, is the
// content as it is, and another term is written in LCC syntax. Content arrives in a term as a number if it is
// nothing else, and otherwise as a string. A lone value of another type is its JSON, and several are
// a JSON object with the names that they have in the spec.
type Text struct{}

// Encode implements [Codec].
func (Text) Encode(_ string, fields []lcc.Field) (string, error) {
	if term, ok := loneTerm(fields); ok {
		if text, ok := lcc.As[string](*term); ok {
			return text, nil
		}
		return term.String(), nil
	}
	if text, ok := loneString(fields); ok {
		return text.String(), nil
	}
	if len(fields) == 1 {
		data, err := marshal(fields[0].Pointer)
		return string(data), err
	}
	object := map[string]json.RawMessage{}
	for _, field := range fields {
		data, err := marshal(field.Pointer)
		if err != nil {
			return "", fmt.Errorf("%s: %w", field.Name, err)
		}
		object[field.Name] = data
	}
	data, err := json.Marshal(object)
	return string(data), err
}

// Content is not stored, and a foreign agent may add keys to it, so the lenient encoding/json
// serves for every type that it knows. It does not know protobuf messages.

func marshal(pointer any) ([]byte, error) {
	if value.HoldsProtobuf(pointer) {
		return value.AppendJSON(nil, pointer)
	}
	return json.Marshal(pointer)
}

func unmarshal(data []byte, pointer any) error {
	if value.HoldsProtobuf(pointer) {
		return value.DecodeJSON(data, pointer)
	}
	return json.Unmarshal(data, pointer)
}

// Decode implements [Codec].
func (Text) Decode(_, content string, fields []lcc.Field) error {
	term, isTerm := loneTerm(fields)
	switch text, isString := loneString(fields); {
	case isTerm:
		*term = plainTerm(content)
		return nil
	case isString:
		text.SetString(content)
		return nil
	case len(fields) == 1:
		return unmarshal([]byte(content), fields[0].Pointer)
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(content), &object); err != nil {
		return err
	}
	for _, field := range fields {
		if err := unmarshal(object[field.Name], field.Pointer); err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	return nil
}

// numberPattern is that of JSON, which leaves such text as 007 and +49 alone.
var numberPattern = regexp.MustCompile(`^-?(?:0|[1-9]\d*)((?:\.\d+)?(?:[eE][+-]?\d+)?)$`)

// plainTerm returns text as a number if it is one that a term can hold.
func plainTerm(text string) lcc.Term {
	match := numberPattern.FindStringSubmatch(text)
	switch {
	case match == nil:
	case match[1] == "":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return lcc.Int(n)
		}
	default:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return lcc.Float(f)
		}
	}
	return lcc.String(text)
}

func loneTerm(fields []lcc.Field) (*lcc.Term, bool) {
	term, ok := fields[0].Pointer.(*lcc.Term)
	return term, ok && len(fields) == 1
}

func loneString(fields []lcc.Field) (reflect.Value, bool) {
	v := reflect.ValueOf(fields[0].Pointer).Elem()
	return v, len(fields) == 1 && v.Kind() == reflect.String
}
