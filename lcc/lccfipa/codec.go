package lccfipa

import (
	"encoding/json"
	"fmt"
	"reflect"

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

// Text is the default codec. A lone string, or an [lcc.Term] that is a string or an atom, is the
// content as it is; another term is written in LCC syntax; and any content arrives in a term as a
// string. A lone value of another type is its JSON, and several are a JSON object with the names
// that they have in the spec.
type Text struct{}

// Encode implements [Codec].
func (Text) Encode(_ string, fields []lcc.Field) (string, error) {
	if term, ok := fields[0].Pointer.(*lcc.Term); ok && len(fields) == 1 {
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
	term, isTerm := fields[0].Pointer.(*lcc.Term)
	switch text, isString := loneString(fields); {
	case isTerm && len(fields) == 1:
		*term = lcc.String(content)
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

func loneString(fields []lcc.Field) (reflect.Value, bool) {
	v := reflect.ValueOf(fields[0].Pointer).Elem()
	return v, len(fields) == 1 && v.Kind() == reflect.String
}
