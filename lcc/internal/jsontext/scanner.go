// Package jsontext reads and writes JSON whose shape is known, without reflection.
package jsontext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"unicode/utf8"
)

// A Scanner reads JSON. After its first fault it reads nothing more.
type Scanner struct {
	data []byte
	at   int
	err  error
}

// Scan returns a scanner at the start of data.
func Scan(data []byte) Scanner { return Scanner{data: data} }

// Err returns the first fault so far.
func (s *Scanner) Err() error { return s.err }

// Offset returns the number of bytes that have been read.
func (s *Scanner) Offset() int { return s.at }

// Fail records a fault, unless there has been one.
func (s *Scanner) Fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
	s.at = len(s.data)
}

func (s *Scanner) Unknown(key []byte) { s.Fail("unknown key %.40q", key) }

// Peek returns the next byte that is not white space, or 0.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if b := s.data[s.at]; b > ' ' || b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			return b
		}
	}
	return 0
}

func (s *Scanner) accept(b byte) bool {
	if s.Peek() != b {
		return false
	}
	s.at++
	return true
}

func (s *Scanner) Expect(b byte) {
	if !s.accept(b) {
		s.Fail("want %q at byte %d", b, s.at)
	}
}

// Finish returns the first fault, which may be that something is left.
func (s *Scanner) Finish() error {
	s.Peek()
	if s.at < len(s.data) {
		s.Fail("want nothing more at byte %d", s.at)
	}
	return s.err
}

// more reports whether an array has another element after n.
func (s *Scanner) more(n int) bool {
	if s.accept(']') {
		return false
	}
	if n > 0 {
		s.Expect(',')
	}
	return s.err == nil
}

// Keys yields the keys of an object. The loop must read each value.
func (s *Scanner) Keys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for before := byte('{'); ; before = ',' {
			key, found := s.key(before)
			if !found || !yield(key) {
				return
			}
		}
	}
}

// key reads the brace or comma that comes before a key, the key and its colon, or else the end of the object.
func (s *Scanner) key(before byte) (key []byte, found bool) {
	// Most keys have neither escapes nor white space around them.
	if rest := s.data[s.at:]; len(rest) > 2 && rest[0] == before && rest[1] == '"' {
		end := 2 + plainPrefix(rest[2:])
		if end+1 < len(rest) && rest[end] == '"' && rest[end+1] == ':' {
			s.at += end + 2
			return rest[2:end], true
		}
	}
	if before == ',' && s.accept('}') {
		return nil, false
	}
	s.Expect(before)
	if before == '{' && s.accept('}') {
		return nil, false
	}
	key = s.Text()
	s.Expect(':')
	return key, s.err == nil
}

// Elements yields once for each element of an array, which the loop must read.
func (s *Scanner) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		s.Expect('[')
		for n := 0; s.more(n) && yield(n); n++ {
		}
	}
}

// Array returns the text of an array, and the number of its elements.
func (s *Scanner) Array() (text []byte, n int64) {
	start := s.at
	for range s.Elements() {
		s.Value()
		n++
	}
	return s.data[start:s.at], n
}

// Text returns a string, mostly as a part of the input.
func (s *Scanner) Text() []byte {
	if s.Peek() != '"' {
		s.Fail("want a string at byte %d", s.at)
		return nil
	}
	rest := s.data[s.at+1:]
	if n := plainPrefix(rest); n < len(rest) && rest[n] == '"' {
		s.at += n + 2
		return rest[:n]
	}
	literal := s.Value()
	if s.err != nil {
		return nil
	}
	var text string
	if !utf8.Valid(literal) {
		s.Fail("%w", ErrNotUTF8)
	} else if content := literal[1 : len(literal)-1]; !slices.ContainsFunc(content, needsEscape) {
		return content
	} else if err := json.Unmarshal(literal, &text); err != nil {
		s.Fail("%w", err)
	}
	return []byte(text)
}

// MaxCount keeps numbers exact in every language, and their sums from overflowing.
const MaxCount = 1<<53 - 1

// Count returns a whole number. What follows its digits is left for the next call to refuse.
func (s *Scanner) Count() int64 {
	s.Peek()
	n, digits := leadingInteger(s.data[s.at:])
	if digits == 0 || n > MaxCount {
		s.Fail("want a whole number below 2^53 at byte %d", s.at)
		return 0
	}
	s.at += digits
	return int64(n)
}

func (s *Scanner) Flag() bool {
	word := s.Value()
	if string(word) != "true" && string(word) != "false" {
		s.Fail("want true or false before byte %d", s.at)
	}
	return string(word) == "true"
}

// OneOf returns a string that must be among words.
func OneOf[W ~string](s *Scanner, words ...W) W {
	text := s.Text()
	for _, word := range words {
		if string(text) == string(word) {
			return word
		}
	}
	s.Fail("got %.40q, want one of %q", text, words)
	return ""
}

// Value returns the text of the next value. It finds only where that ends, and
// leaves the checking to whoever decodes it.
func (s *Scanner) Value() []byte {
	s.Peek()
	data, start, depth := s.data, s.at, 0
	for i := start; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = closingQuote(data, i)
		case '{', '[':
			depth++
			continue
		case '}', ']':
			if depth == 0 {
				s.at = i
				return data[start:i]
			}
			depth--
		case ',', ' ', '\n', '\t', '\r':
			if depth == 0 {
				s.at = i
				return data[start:i]
			}
		default:
			continue
		}
		if depth == 0 && i < len(data) {
			s.at = i + 1
			return data[start:s.at]
		}
	}
	if depth == 0 && start < len(data) && data[start] != '"' {
		s.at = len(data)
		return data[start:]
	}
	s.Fail("the text ends too soon")
	return nil
}

// closingQuote returns where the string that opens at start ends, or the length of data.
func closingQuote(data []byte, start int) int {
	for at := start + 1; ; at++ {
		n := bytes.IndexByte(data[at:], '"')
		if n < 0 {
			return len(data)
		}
		at += n
		slashes := 0
		for data[at-slashes-1] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return at
		}
	}
}

// NestsDeeper reports whether valid JSON has more than limit arrays and objects inside each other.
func NestsDeeper(data []byte, limit int) bool {
	depth := 0
	for i := 0; i < len(data) && depth <= limit; i++ {
		switch data[i] {
		case '"':
			i = closingQuote(data, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return depth > limit
}

// PlainString returns the content of a string that has no escapes and is ASCII.
func PlainString(data []byte) ([]byte, bool) {
	if len(data) < 2 || data[0] != '"' || data[len(data)-1] != '"' {
		return nil, false
	}
	text := data[1 : len(data)-1]
	return text, isPlainText(text)
}

// PlainInteger returns the value of an integer that has no sign.
func PlainInteger(data []byte) (int64, bool) {
	n, digits := leadingInteger(data)
	return int64(n), digits > 0 && digits == len(data) && n <= math.MaxInt64
}

// leadingInteger reads the digits at the start of data, but no more than are sure to fit. As in JSON, a leading zero stands alone.
func leadingInteger(data []byte) (n uint64, digits int) {
	const mostDigits = 19
	if len(data) > 0 && data[0] == '0' {
		return 0, 1
	}
	data = data[:min(len(data), mostDigits)]
	for i, c := range data {
		if c-'0' > 9 {
			return n, i
		}
		n = 10*n + uint64(c-'0')
	}
	return n, len(data)
}
