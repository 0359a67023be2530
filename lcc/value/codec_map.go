package value

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/portable"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

type mapCodec struct {
	key  keyCodec
	elem func() codec
}

var errSameKey = errors.New("two keys of the map would become one")

func (c mapCodec) write(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
	if v.IsNil() {
		return append(dst, null...), nil
	}
	if depth > maxNesting {
		return dst, errNesting
	}
	type entry struct {
		key   string
		index int
	}
	// The elements of a map have no address, which a method with a pointer receiver needs.
	key, elems := reflect.New(v.Type().Key()).Elem(), reflect.MakeSlice(reflect.SliceOf(v.Type().Elem()), v.Len(), v.Len())
	entries := make([]entry, v.Len())
	for i, next := 0, v.MapRange(); next.Next(); i++ {
		key.SetIterKey(next)
		elems.Index(i).SetIterValue(next)
		text, err := c.key.text(key)
		if err != nil {
			return dst, atKey(text, err)
		}
		entries[i] = entry{text, i}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	elem := c.elem()
	dst = append(dst, '{')
	for i, e := range entries {
		if i > 0 && e.key == entries[i-1].key {
			return dst, atKey(e.key, errSameKey)
		}
		dst, err = jsontext.AppendString(jsontext.PutComma(dst), e.key)
		if err == nil {
			dst, err = elem.write(append(dst, ':'), elems.Index(e.index), depth+1)
		}
		if err != nil {
			return dst, atKey(e.key, err)
		}
	}
	return append(dst, '}'), nil
}

func (c mapCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	if skipNull(s) {
		return nil
	}
	if s.Peek() != '{' {
		return misfit(s.Value(), v)
	}
	v.Set(reflect.MakeMap(v.Type()))
	key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for text := range s.Keys() {
		key.SetZero()
		elem.SetZero()
		err := c.key.set(key, text)
		if err == nil {
			err = c.elem().read(s, elem)
		}
		if err != nil {
			return atKey(string(text), err)
		}
		before := v.Len()
		v.SetMapIndex(key, elem)
		if v.Len() == before {
			return atKey(string(text), errSameKey)
		}
	}
	return nil
}

func atKey(key string, err error) error { return within(fmt.Sprintf("[%.40q]", key), err) }

// A keyCodec turns the keys of a map into text, and back.
type keyCodec struct{ methods portable.Methods }

func (c keyCodec) text(key reflect.Value) (string, error) {
	if !c.methods.All(portable.UnmarshalText) {
		return plainKeyText(key), nil
	}
	var text string
	err := guard(key, func() error {
		if m, ok := key.Addr().Interface().(encoding.TextMarshaler); ok {
			data, err := m.MarshalText()
			text = string(data)
			return err
		}
		text = plainKeyText(key)
		return nil
	})
	if err != nil {
		return text, err
	}
	return text, checkComesBack(key, func(back reflect.Value) error { return c.set(back, []byte(text)) })
}

func plainKeyText(key reflect.Value) string {
	if key.Kind() == reflect.String {
		return key.String()
	}
	var room [20]byte
	digits, _ := scalarCodec{}.write(room[:0], key, 0) // which cannot fail for an integer
	return string(digits)
}

func (c keyCodec) set(key reflect.Value, text []byte) error {
	switch {
	case c.methods.All(portable.UnmarshalText):
		return guard(key, func() error { return key.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(text) })
	case key.Kind() == reflect.String:
		key.SetString(string(text))
	case !setFromWord(key, text):
		return misfit(text, key)
	}
	return nil
}
