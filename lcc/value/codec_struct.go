package value

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/portable"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

type structCodec struct {
	fields  []*field       // as they are declared
	members []*field       // those that have a key, at any depth of embedding
	byKey   map[string]int // the place in members
}

type field struct {
	portable.Member
	name     string
	index    []int  // from the outermost struct
	label    []byte // the key in quotes, and a colon
	omitZero bool
	codec    codec
	inner    []*field // of one that is flattened
}

func newStructCodec(t reflect.Type) *structCodec {
	c := &structCodec{byKey: make(map[string]int)}
	c.fields = c.addFields(t, nil)
	return c
}

func (c *structCodec) addFields(t reflect.Type, outer []int) (fields []*field) {
	for i, declared := range (goType{t}).Fields() {
		if declared.Name == "_" {
			continue
		}
		f := &field{Member: portable.MemberOf(declared), name: declared.Name, index: append(slices.Clip(outer), i)}
		fields = append(fields, f)
		t := declared.Type.Type
		if f.Flattened {
			f.inner = c.addFields(pointee(t), f.index)
			continue
		}
		f.label = append(jsontext.PutQuoted(nil, f.Key), ':')
		f.omitZero = f.OmitZero || f.OmitEmpty && canBeEmpty(t)
		f.codec = fieldCodec(t, f.Quoted)
		c.byKey[f.Key] = len(c.members)
		c.members = append(c.members, f)
	}
	return fields
}

// pointee returns what t points to, or t if it is not a pointer.
func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// canBeEmpty reports whether the option omitempty has any effect on a type.
func canBeEmpty(t reflect.Type) bool {
	return t.Kind() != reflect.Struct && (t.Kind() != reflect.Array || t.Len() == 0)
}

// fieldCodec heeds the option string only where encoding/json does.
func fieldCodec(t reflect.Type, quoted bool) codec {
	inner := t
	if t.Name() == "" {
		inner = pointee(t)
	}
	if !quoted || !isScalar(inner.Kind()) || (goType{inner}).Methods().Any(portable.Marshal) {
		return newCodec(t)
	}
	c := quotedCodec{newCodec(inner)}
	if inner == t {
		return c
	}
	return pointerCodec{func() codec { return c }}
}

func (c *structCodec) write(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	dst, err := writeFields(append(dst, '{'), v, c.fields, depth, true)
	return append(dst, '}'), err
}

// writeFields leaves out nothing but zero values, since any other would come back as zero. An empty
// slice is therefore written in spite of omitempty, and a method IsZero is not asked.
func writeFields(dst []byte, v reflect.Value, fields []*field, depth int, mayOmit bool) ([]byte, error) {
	for _, f := range fields {
		var text []byte
		var err error
		switch value := v.Field(f.index[len(f.index)-1]); {
		case f.Flattened:
			text, err = writeEmbedded(dst, value, f.inner, depth, mayOmit)
		case f.omitZero && mayOmit && isZero(value):
			continue
		default:
			text, err = f.codec.write(append(jsontext.PutComma(dst), f.label...), value, depth)
			if err != nil && isZero(value) {
				continue // it has no JSON, as a nil json.RawMessage has none, and needs none
			}
		}
		if err != nil {
			return dst, within("."+f.name, err)
		}
		dst = text
	}
	return dst, nil
}

func writeEmbedded(dst []byte, v reflect.Value, fields []*field, depth int, mayOmit bool) ([]byte, error) {
	if v.Kind() != reflect.Pointer {
		return writeFields(dst, v, fields, depth, mayOmit)
	}
	if v.IsNil() {
		return dst, nil
	}
	if depth > maxNesting {
		return dst, errNesting
	}
	// Only the keys of its fields show that an embedded pointer is not nil.
	text, err := writeFields(dst, v.Elem(), fields, depth+1, mayOmit)
	if err == nil && len(text) == len(dst) {
		text, err = writeFields(dst, v.Elem(), fields, depth+1, false)
	}
	if err == nil && len(text) == len(dst) {
		err = errors.New("an embedded pointer to a struct with nothing to write would come back nil")
	}
	return text, err
}

func (c *structCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	if s.Peek() != '{' {
		return misfit(s.Value(), v)
	}
	var room [64]bool
	isSet := append(room[:0], make([]bool, len(c.members))...)
	for key := range s.Keys() {
		i := c.find(key)
		if i < 0 {
			return fmt.Errorf("%s has no field for the key %.40q", v.Type(), key)
		}
		f := c.members[i]
		if isSet[i] {
			return within("."+f.name, fmt.Errorf("the key %.40q gives the field a second value", key))
		}
		isSet[i] = true
		if err := f.codec.read(s, fieldToSet(v, f.index)); err != nil {
			return within("."+f.name, err)
		}
	}
	return nil
}

// find returns the member for a key, or -1. As in encoding/json, case matters only among keys that differ by nothing else.
func (c *structCodec) find(key []byte) int {
	if i, ok := c.byKey[string(key)]; ok {
		return i
	}
	return slices.IndexFunc(c.members, func(f *field) bool { return strings.EqualFold(f.Key, string(key)) })
}

// fieldToSet returns a field of v, and makes the embedded structs that lead to it.
func fieldToSet(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflect.Indirect(v).Field(i)
	}
	return v
}
