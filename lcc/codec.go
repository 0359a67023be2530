package lcc

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"
)

// Values cross a network, and are stored, as JSON. The types that most specs
// have are written and read here directly; all others go through encoding/json.

var errNotUTF8 = errors.New("text is not valid UTF-8, and would not arrive whole: send it as []byte")

// appendValue appends the JSON of what pointer points to.
func appendValue(dst []byte, pointer any) ([]byte, error) {
	switch p := pointer.(type) {
	case *int64:
		return strconv.AppendInt(dst, *p, 10), nil
	case *bool:
		return strconv.AppendBool(dst, *p), nil
	case *string:
		return appendString(dst, *p)
	case *ID:
		return appendString(dst, string(*p))
	case *Term:
		return p.appendJSON(dst, 0)
	case *time.Time:
		text, err := p.AppendText(append(dst, '"'))
		return append(text, '"'), err
	case *[]byte:
		if *p != nil {
			return append(base64.StdEncoding.AppendEncode(append(dst, '"'), *p), '"'), nil
		}
	case *[]ID:
		return appendArray(dst, *p, func(dst []byte, id ID) ([]byte, error) { return appendString(dst, string(id)) })
	}
	data, err := json.Marshal(pointer)
	if err == nil && hasReplacement(data) {
		err = errNotUTF8
	}
	return append(dst, data...), err
}

// hasReplacement reports whether encoding/json has replaced a bad byte. It writes a true U+FFFD unescaped.
func hasReplacement(data []byte) bool {
	for {
		i := bytes.IndexByte(data, '\\')
		if i < 0 {
			return false
		}
		if bytes.HasPrefix(data[i+1:], []byte("ufffd")) {
			return true
		}
		data = data[i+2:]
	}
}

func appendString(dst []byte, s string) ([]byte, error) {
	if isPlainText(s) {
		return append(append(append(dst, '"'), s...), '"'), nil
	}
	if !utf8.ValidString(s) {
		return dst, errNotUTF8
	}
	data, err := json.Marshal(s)
	return append(dst, data...), err
}

// isPlainText reports whether JSON spells the text as it is.
func isPlainText[T string | []byte](text T) bool { return plainPrefix(text) == len(text) }

var isPlainByte = func() (plain [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// plainPrefix counts the bytes at the start of text that JSON spells as they are.
func plainPrefix[T string | []byte](text T) int {
	for i := range len(text) {
		if !isPlainByte[text[i]] {
			return i
		}
	}
	return len(text)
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

// decodeValue sets what pointer points to from JSON, and keeps nothing of what it was.
func decodeValue(data []byte, pointer any) error {
	switch p := pointer.(type) {
	case *int64:
		if n, ok := plainInteger(data); ok {
			*p = n
			return nil
		}
	case *string:
		if text, ok := plainString(data); ok {
			*p = string(text)
			return nil
		}
	case *ID:
		if text, ok := plainString(data); ok {
			*p = ID(text)
			return nil
		}
	case *[]byte:
		if text, ok := plainString(data); ok {
			var err error
			*p, err = base64.StdEncoding.AppendDecode([]byte{}, text)
			return err
		}
	case *Term:
		return p.UnmarshalJSON(data)
	case *time.Time:
		if text, ok := plainString(data); ok {
			return p.UnmarshalText(text)
		}
	case encoding.TextUnmarshaler:
		if _, hasOwn := p.(json.Unmarshaler); !hasOwn {
			if text, ok := plainString(data); ok {
				zeroValue(pointer)
				return p.UnmarshalText(text)
			}
		}
	}
	zeroValue(pointer)
	if !utf8.Valid(data) {
		return errNotUTF8
	}
	if string(data) == "null" && !isNil(reflect.ValueOf(pointer).Elem()) {
		return errors.New("a value is null")
	}
	return json.Unmarshal(data, pointer)
}

func plainString(data []byte) ([]byte, bool) {
	if len(data) < 2 || data[0] != '"' || data[len(data)-1] != '"' {
		return nil, false
	}
	text := data[1 : len(data)-1]
	return text, isPlainText(text)
}

func plainInteger(data []byte) (int64, bool) {
	if len(data) == 0 || len(data) > 20 || data[0] < '1' || data[0] > '9' {
		return 0, string(data) == "0"
	}
	n, err := strconv.ParseInt(string(data), 10, 64)
	return n, err == nil
}

func isZeroValue(pointer any) bool { return reflect.ValueOf(pointer).Elem().IsZero() }

func zeroValue(pointer any) { reflect.ValueOf(pointer).Elem().SetZero() }
