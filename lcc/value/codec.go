package value

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

// Values cross a network, and are stored, as JSON. The types that most specs
// have are written and read here directly; all others go through a [codec].

// AppendJSON appends the JSON of what pointer points to. It returns an error
// unless [DecodeJSON] will make the same value of it.
func AppendJSON(dst []byte, pointer any) ([]byte, error) {
	switch p := pointer.(type) {
	case *int64:
		return strconv.AppendInt(dst, *p, 10), nil
	case *bool:
		return strconv.AppendBool(dst, *p), nil
	case *string:
		return jsontext.AppendString(dst, *p)
	case *ID:
		return jsontext.AppendString(dst, string(*p))
	case *Term:
		text, err := p.appendJSON(dst, 0)
		return checkNesting(dst, text, err)
	case *time.Time:
		return appendTime(dst, p)
	case *[]byte:
		if *p != nil {
			return appendBytes(dst, *p), nil
		}
	case *[]ID:
		if *p != nil {
			return appendArray(dst, *p, func(dst []byte, id ID) ([]byte, error) { return jsontext.AppendString(dst, string(id)) })
		}
	}
	v := reflect.ValueOf(pointer).Elem()
	c, err := checkedCodec(v.Type())
	if err != nil {
		return dst, err
	}
	text, err := c.write(dst, v, 0)
	return checkNesting(dst, text, err)
}

// maxNesting leaves room for an envelope or a snapshot within the 10,000 levels that encoding/json reads.
const maxNesting = 9900

var errNesting = fmt.Errorf("it holds itself, or is nested more than %d deep", maxNesting)

// checkNesting returns text, which is dst and one more value, unless there was an error or that value is too deep to be read.
func checkNesting(dst, text []byte, err error) ([]byte, error) {
	if err != nil {
		return dst, err
	}
	if added := text[len(dst):]; len(added) > maxNesting && jsontext.NestsDeeper(added, maxNesting) {
		return dst, errNesting
	}
	return text, nil
}

func appendArray[T any](dst []byte, items []T, appendItem func([]byte, T) ([]byte, error)) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendItem(dst, item); err != nil {
			return dst, err
		}
	}
	return append(dst, ']'), nil
}

// DecodeJSON sets what pointer points to from JSON, and keeps nothing of what it was. If any part of the JSON
// has no place in the type, or would be changed by it, the error gives that part's path. A field that the JSON lacks is zero.
func DecodeJSON(data []byte, pointer any) error {
	switch p := pointer.(type) {
	case *int64:
		if n, ok := jsontext.PlainInteger(data); ok {
			*p = n
			return nil
		}
	case *string:
		if text, ok := jsontext.PlainString(data); ok {
			*p = string(text)
			return nil
		}
	case *ID:
		if text, ok := jsontext.PlainString(data); ok {
			*p = ID(text)
			return nil
		}
	case *[]byte:
		if text, ok := jsontext.PlainString(data); ok {
			var err error
			*p, err = base64.StdEncoding.AppendDecode([]byte{}, text)
			return err
		}
	case *Term:
		return p.UnmarshalJSON(data)
	case *time.Time:
		if text, ok := jsontext.PlainString(data); ok {
			return p.UnmarshalText(text)
		}
	}
	v := reflect.ValueOf(pointer).Elem()
	v.SetZero()
	c, err := checkedCodec(v.Type())
	if err != nil {
		return err
	}
	if err := checkJSON(data); err != nil {
		return err
	}
	return readAll(c, data, v)
}

// checkJSON returns an error unless data is one JSON value in UTF-8.
func checkJSON(data []byte) error {
	if _, plain := jsontext.PlainString(data); plain {
		return nil
	}
	if !utf8.Valid(data) {
		return jsontext.ErrNotUTF8
	}
	if !json.Valid(data) {
		return json.Compact(new(bytes.Buffer), data) // which says what is wrong
	}
	return nil
}

// IsZero reports whether pointer points to the value that [SetZero] would give it.
func IsZero(pointer any) bool { return isZero(reflect.ValueOf(pointer).Elem()) }

// SetZero sets what pointer points to to its zero value.
func SetZero(pointer any) { reflect.ValueOf(pointer).Elem().SetZero() }

// ZeroHasNoJSON reports whether pointer is to a type whose zero value can only be stored by leaving it out.
// Whatever might stand for it, null or 0, is read as a value that holds that text.
func ZeroHasNoJSON(pointer any) bool {
	switch pointer.(type) {
	case *json.RawMessage, *json.Number:
		return true
	}
	return false
}

func isZero(v reflect.Value) bool { return v.IsZero() && !hasNegativeZero(v) }

// hasNegativeZero finds the one value that package reflect calls zero though it differs from a new variable.
func hasNegativeZero(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		return math.Signbit(v.Float())
	case reflect.Struct:
		for i := range v.NumField() {
			if hasNegativeZero(v.Field(i)) {
				return true
			}
		}
	case reflect.Array:
		for i := range v.Len() {
			if hasNegativeZero(v.Index(i)) {
				return true
			}
		}
	}
	return false
}
