package jsontext

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ErrNotUTF8 is for text that JSON cannot hold.
var ErrNotUTF8 = errors.New("text is not valid UTF-8, and would not arrive whole: send it as []byte")

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) ([]byte, error) {
	if isPlainText(s) {
		return append(append(append(dst, '"'), s...), '"'), nil
	}
	if !utf8.ValidString(s) {
		return dst, ErrNotUTF8
	}
	return append(appendEscaped(append(dst, '"'), s), '"'), nil
}

// needsEscape reports whether JSON forbids a byte inside a string.
func needsEscape(c byte) bool { return c < ' ' || c == '"' || c == '\\' }

// appendEscaped escapes valid UTF-8 as [Append] would.
func appendEscaped(dst []byte, s string) []byte {
	const short, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	start := 0
	for i, r := range s {
		if r < utf8.RuneSelf && !needsEscape(byte(r)) || r >= utf8.RuneSelf && r != '\u2028' && r != '\u2029' {
			continue
		}
		dst = append(dst, s[start:i]...)
		start = i + utf8.RuneLen(r)
		if n := strings.IndexRune(short, r); n >= 0 {
			dst = append(dst, '\\', letters[n])
		} else {
			dst = hex.AppendEncode(append(dst, `\u`...), []byte{byte(r >> 8), byte(r)})
		}
	}
	return append(dst, s[start:]...)
}

// Append appends what encoding/json makes of v, but leaves <, > and & as they are, since an escape takes six bytes.
func Append[T any](dst []byte, v T) ([]byte, error) {
	text := bytes.NewBuffer(dst)
	e := json.NewEncoder(text)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		return dst, err
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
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

// The Put functions append one member to an object, and leave out one that is zero.

func PutKey(b []byte, key string) []byte {
	return append(append(append(PutComma(b), '"'), key...), '"', ':')
}

// PutComma separates what follows from the last member or element, if there is one.
func PutComma(b []byte) []byte {
	if n := len(b); n > 0 && (b[n-1] == '{' || b[n-1] == '[') {
		return b
	}
	return append(b, ',')
}

func PutCount[N ~int | ~int64 | ~uint64](b []byte, key string, n N) []byte {
	if n == 0 {
		return b
	}
	return strconv.AppendInt(PutKey(b, key), int64(n), 10)
}

func PutFlag(b []byte, key string, set bool) []byte {
	if !set {
		return b
	}
	return append(PutKey(b, key), "true"...)
}

func PutText[T ~string](b []byte, key string, text T) []byte {
	if text == "" {
		return b
	}
	return PutQuoted(PutKey(b, key), text)
}

func PutJSON(b []byte, key string, value []byte) []byte {
	if len(value) == 0 {
		return b
	}
	return append(PutKey(b, key), value...)
}

// PutName is PutKey for a key that may need escaping.
func PutName[T ~string](b []byte, name T) []byte { return append(PutQuoted(PutComma(b), name), ':') }

// PutQuoted appends a name or an id, which was found to be UTF-8 when it was first seen.
func PutQuoted[T ~string](b []byte, text T) []byte {
	b, _ = AppendString(b, string(text))
	return b
}
