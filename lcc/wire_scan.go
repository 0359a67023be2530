package lcc

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"
	"time"
)

// A scanner reads JSON whose shape is known, without reflection. After its first
// fault it reads nothing more.
type scanner struct {
	data []byte
	at   int
	err  error
}

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
	s.at = len(s.data)
}

func (s *scanner) unknown(key []byte) { s.fail("unknown key %.40q", key) }

// peek returns the next byte that is not white space, or 0.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if b := s.data[s.at]; b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			return b
		}
	}
	return 0
}

func (s *scanner) accept(b byte) bool {
	if s.peek() != b {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(b byte) {
	if !s.accept(b) {
		s.fail("want %q at byte %d", b, s.at)
	}
}

// finish returns the first fault, which may be that something is left.
func (s *scanner) finish() error {
	if s.peek(); s.at < len(s.data) {
		s.fail("want nothing more at byte %d", s.at)
	}
	return s.err
}

// more reports whether an object or array has another member after n.
func (s *scanner) more(n int, closer byte) bool {
	if s.accept(closer) {
		return false
	}
	if n > 0 {
		s.expect(',')
	}
	return s.err == nil
}

// keys yields the keys of an object. The loop must read each value.
func (s *scanner) keys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s.expect('{')
		for n := 0; s.more(n, '}'); n++ {
			key := s.text()
			if s.expect(':'); s.err != nil || !yield(key) {
				return
			}
		}
	}
}

// elements yields once for each element of an array, which the loop must read.
func (s *scanner) elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		s.expect('[')
		for n := 0; s.more(n, ']') && yield(n); n++ {
		}
	}
}

// text returns a string, mostly as a part of the input.
func (s *scanner) text() []byte {
	if s.peek() != '"' {
		s.fail("want a string at byte %d", s.at)
		return nil
	}
	rest := s.data[s.at+1:]
	if n := plainPrefix(rest); n < len(rest) && rest[n] == '"' {
		s.at += n + 2
		return rest[:n]
	}
	literal := s.value()
	if s.err != nil {
		return nil
	}
	var text string
	if err := decodeValue(literal, &text); err != nil {
		s.fail("%w", err)
	}
	return []byte(text)
}

// maxCount keeps numbers exact in every language, and their sums from overflowing.
const maxCount = 1<<53 - 1

func (s *scanner) count() int64 {
	n, ok := plainInteger(s.value())
	if !ok || n < 0 || n > maxCount {
		s.fail("want a whole number below 2^53 before byte %d", s.at)
		return 0
	}
	return n
}

func (s *scanner) instant() instant { return instant(s.count()) }

func (s *scanner) flag() bool {
	word := s.value()
	if string(word) != "true" && string(word) != "false" {
		s.fail("want true or false before byte %d", s.at)
	}
	return string(word) == "true"
}

// oneOf returns a string that must be among words.
func oneOf[W ~string](s *scanner, words ...W) W {
	text := s.text()
	for _, word := range words {
		if string(text) == string(word) {
			return word
		}
	}
	s.fail("got %.40q, want one of %q", text, words)
	return ""
}

// value returns the text of the next value. It finds only where that ends, and
// leaves the checking to whoever decodes it.
func (s *scanner) value() []byte {
	s.peek()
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
	s.fail("the text ends too soon")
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

// An instant is a time in microseconds since 1970. Zero is no time.
type instant int64

func timeNow() instant { return instant(time.Now().UnixMicro()) }

// notBefore rounds up, so that a timer is never early.
func notBefore(t time.Time) instant {
	return instant(min(max(t.Add(time.Microsecond-1).UnixMicro(), 1), maxCount))
}

func (t instant) add(d time.Duration) instant { return t + instant(d/time.Microsecond) }
func (t instant) time() time.Time             { return time.UnixMicro(int64(t)) }
func (t instant) since(u instant) time.Duration {
	return t.time().Sub(u.time())
}

// These append one member to a JSON object, and leave out one that is zero.

func putKey(b []byte, key string) []byte {
	return append(append(append(putComma(b), '"'), key...), '"', ':')
}

// putComma separates what follows from the last member or element, if there is one.
func putComma(b []byte) []byte {
	if n := len(b); n > 0 && (b[n-1] == '{' || b[n-1] == '[') {
		return b
	}
	return append(b, ',')
}

func putCount[N ~int | ~int64 | ~uint64](b []byte, key string, n N) []byte {
	if n == 0 {
		return b
	}
	return strconv.AppendInt(putKey(b, key), int64(n), 10)
}

func putFlag(b []byte, key string, set bool) []byte {
	if !set {
		return b
	}
	return append(putKey(b, key), "true"...)
}

func putText[T ~string](b []byte, key string, text T) []byte {
	if text == "" {
		return b
	}
	return putQuoted(putKey(b, key), text)
}

func putJSON(b []byte, key string, value []byte) []byte {
	if len(value) == 0 {
		return b
	}
	return append(putKey(b, key), value...)
}

// putName is putKey for a key that may need escaping.
func putName[T ~string](b []byte, name T) []byte { return append(putQuoted(putComma(b), name), ':') }

// putQuoted appends a name or an id, which was found to be UTF-8 when it was first seen.
func putQuoted[T ~string](b []byte, text T) []byte {
	b, _ = appendString(b, string(text))
	return b
}
