package lccfipa

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/lccgen/lccgen/lcc"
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
	value := fields[0].Pointer
	if len(fields) > 1 {
		object := map[string]any{}
		for _, field := range fields {
			object[field.Name] = field.Pointer
		}
		value = object
	}
	data, err := json.Marshal(value)
	return string(data), err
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
		return json.Unmarshal([]byte(content), fields[0].Pointer)
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(content), &object); err != nil {
		return err
	}
	for _, field := range fields {
		if err := json.Unmarshal(object[field.Name], field.Pointer); err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	return nil
}

func loneString(fields []lcc.Field) (reflect.Value, bool) {
	v := reflect.ValueOf(fields[0].Pointer).Elem()
	return v, len(fields) == 1 && v.Kind() == reflect.String
}
