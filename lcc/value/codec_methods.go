package value

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/lccgen/lccgen/internal/portable"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

// A methodCodec is for a type with marshalling methods. Nothing is known of what those keep,
// so each value that is written is read back, and each object that is read is written again.
type methodCodec struct {
	methods portable.Methods
	byKind  codec // for a type that only unmarshals itself
}

func (c methodCodec) write(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	text, err := c.marshal(dst, v, depth)
	if err != nil {
		return dst, err
	}
	return text, checkComesBack(v, func(back reflect.Value) error { return c.unmarshal(text[len(dst):], back) })
}

func (c methodCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	data := s.Value()
	if err := c.unmarshal(data, v); err != nil {
		return err
	}
	switch data[0] {
	case 'n':
		// By convention a method does nothing with a null, also if the type has no value that it stands for.
		if again, _ := c.marshal(nil, v, 0); string(again) != null {
			return misfit(data, v)
		}
	case '{', '[':
		return c.checkNothingDropped(data, v)
	}
	return nil
}

func (c methodCodec) marshal(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	if c.byKind != nil {
		return c.byKind.write(dst, v, depth)
	}
	err := guard(v, func() error {
		if c.methods.All(portable.MarshalJSON) {
			data, err := v.Addr().Interface().(json.Marshaler).MarshalJSON()
			if err == nil {
				dst, err = appendCompact(dst, data)
			}
			return err
		}
		data, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
		if err == nil {
			dst, err = jsontext.AppendString(dst, string(data))
		}
		return err
	})
	return dst, err
}

func (c methodCodec) unmarshal(data []byte, v reflect.Value) error {
	switch {
	case c.methods.All(portable.UnmarshalJSON):
		return guard(v, func() error { return v.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(data) })
	case data[0] == '"':
		s := jsontext.Scan(data)
		text := s.Text()
		return guard(v, func() error { return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(text) })
	case c.byKind != nil:
		return readAll(c.byKind, data, v)
	}
	return misfit(data, v)
}

// appendCompact checks JSON that was made elsewhere, and appends it without white space.
func appendCompact(dst, data []byte) ([]byte, error) {
	if !utf8.Valid(data) {
		return dst, jsontext.ErrNotUTF8
	}
	text := bytes.NewBuffer(dst)
	err := json.Compact(text, data)
	return text.Bytes(), err
}

// checkComesBack returns an error unless read makes a new variable equal to v.
func checkComesBack(v reflect.Value, read func(back reflect.Value) error) error {
	back := reflect.New(v.Type()).Elem()
	if err := read(back); err != nil {
		return fmt.Errorf("a %s cannot be read back from its own JSON: %w", v.Type(), err)
	}
	return guard(v, func() error {
		var c comparer
		if c.compare(v, back) != 0 {
			return fmt.Errorf("a %s would come back changed by its marshalling methods: mend them or, if the change does not matter, give it an Equal method", v.Type())
		}
		return nil
	})
}

// guard runs code that calls a method of v. No handler is running, so a panic would otherwise end the process.
func guard(v reflect.Value, call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a method of %s panicked: %v", v.Type(), p)
		}
	}()
	return call()
}
