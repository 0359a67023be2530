package value

import (
	"encoding/base64"
	"fmt"
	"reflect"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

const null = "null"

// skipNull reads a null, if that comes next.
func skipNull(s *jsontext.Scanner) bool {
	isNull := s.Peek() == 'n'
	if isNull {
		s.Value()
	}
	return isNull
}

type pointerCodec struct{ elem func() codec }

func (c pointerCodec) write(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	if v.IsNil() {
		return append(dst, null...), nil
	}
	if depth > maxNesting {
		return dst, errNesting
	}
	text, err := c.elem().write(dst, v.Elem(), depth+1)
	if err == nil && string(text[len(dst):]) == null {
		err = fmt.Errorf("a %s points to a value whose JSON is null, and would come back nil", v.Type())
	}
	return text, err
}

func (c pointerCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	if skipNull(s) {
		return nil
	}
	if pointsOnlyToPointers(v.Type()) {
		return misfit(s.Value(), v)
	}
	v.Set(reflect.New(v.Type().Elem()))
	return c.elem().read(s, v.Elem())
}

// pointsOnlyToPointers is true of type P *P, for which reading anything but null would never end.
func pointsOnlyToPointers(t reflect.Type) bool {
	for range maxNesting {
		if t = t.Elem(); t.Kind() != reflect.Pointer {
			return false
		}
	}
	return true
}

type arrayCodec struct{ elem func() codec }

func (c arrayCodec) write(dst []byte, v reflect.Value, depth int) (_ []byte, err error) {
	elem := c.elem()
	dst = append(dst, '[')
	for i := range v.Len() {
		dst, err = elem.write(jsontext.PutComma(dst), v.Index(i), depth)
		if err != nil {
			return dst, atIndex(i, err)
		}
	}
	return append(dst, ']'), nil
}

func (c arrayCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	if s.Peek() != '[' {
		return misfit(s.Value(), v)
	}
	elem, length := c.elem(), 0
	for i := range s.Elements() {
		length++
		if i >= v.Len() {
			s.Value()
		} else if err := elem.read(s, v.Index(i)); err != nil {
			return atIndex(i, err)
		}
	}
	if length != v.Len() {
		return fmt.Errorf("a list of %d does not fit the type %s", length, v.Type())
	}
	return nil
}

func atIndex(i int, err error) error { return within(fmt.Sprintf("[%d]", i), err) }

type sliceCodec struct{ elem func() codec }

func (c sliceCodec) write(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	if v.IsNil() {
		return append(dst, null...), nil
	}
	if depth > maxNesting {
		return dst, errNesting
	}
	return arrayCodec(c).write(dst, v, depth+1)
}

func (c sliceCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	if skipNull(s) {
		return nil
	}
	if s.Peek() != '[' {
		return misfit(s.Value(), v)
	}
	elem := c.elem()
	for i := range s.Elements() {
		v.Grow(1)
		v.SetLen(i + 1)
		if err := elem.read(s, v.Index(i)); err != nil {
			return atIndex(i, err)
		}
	}
	if v.IsNil() {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	return nil
}

// A bytesCodec writes base64. Like encoding/json, it also reads a list of numbers.
type bytesCodec struct{ list sliceCodec }

func (c bytesCodec) write(dst []byte, v reflect.Value, _ int) ([]byte, error) {
	if v.IsNil() {
		return append(dst, null...), nil
	}
	return appendBytes(dst, v.Bytes()), nil
}

func (c bytesCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	if s.Peek() != '"' {
		return c.list.read(s, v)
	}
	data, err := base64.StdEncoding.AppendDecode([]byte{}, s.Text())
	v.SetBytes(data)
	return err
}

func appendBytes(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}
