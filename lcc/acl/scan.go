package acl

import (
	"fmt"
	"strconv"
	"strings"
)

// A scanner reads brackets, words and strings. It keeps its first error and then stands at the
// end of its input, so every loop ends and its user checks for an error once.
type scanner struct {
	src string
	pos int
	err error
}

func (s *scanner) failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("acl: byte %d: %w", s.pos, fmt.Errorf(format, args...))
	}
	s.pos = len(s.src)
}

// want reports that something else stands where what should be.
func (s *scanner) want(what string) {
	rest := s.rest()
	if rest == "" {
		s.failf("got the end of the message, want %s", what)
		return
	}
	s.failf("got %.40q, want %s", rest[:max(1, wordLength(rest))], what)
}

// rest skips white space and returns what is left.
func (s *scanner) rest() string {
	rest := strings.TrimLeft(s.src[s.pos:], " \t\r\n")
	s.pos = len(s.src) - len(rest)
	return rest
}

func (s *scanner) accept(bracket string) bool {
	found := strings.HasPrefix(s.rest(), bracket)
	if found {
		s.pos += len(bracket)
	}
	return found
}

// open reads an opening bracket and the keyword after it.
func (s *scanner) open(keyword string) {
	if !s.accept("(") || !strings.EqualFold(s.peekWord(), keyword) {
		s.want(strconv.Quote("(" + keyword))
	}
	s.word(keyword)
}

// more reports whether a list goes on. If not, it reads the closing bracket.
func (s *scanner) more() bool {
	if s.rest() == "" {
		s.want(`")"`)
	}
	return s.err == nil && !s.accept(")")
}

func wordLength(s string) int {
	n := 0
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return n
}

func (s *scanner) peekWord() string {
	rest := s.rest()
	return rest[:wordLength(rest)]
}

func (s *scanner) word(what string) string {
	word := s.peekWord()
	if word == "" {
		s.want(what)
	}
	s.pos += len(word)
	return word
}

// text reads a word, a number or a string.
func (s *scanner) text() string {
	switch {
	case s.accept(`"`):
		return s.quoted()
	case s.accept("#"):
		return s.counted()
	}
	return s.word("a value")
}

// quoted reads the rest of a string in which only \" is an escape.
func (s *scanner) quoted() string {
	rest, end := s.src[s.pos:], -1
	// JADE writes a final backslash as it is, so that the closing quote looks escaped.
	// Like JADE, take the last quote for the end when all of them look so.
	for i := range len(rest) {
		if rest[i] == '"' {
			end = i
			if i == 0 || rest[i-1] != '\\' {
				break
			}
		}
	}
	if end < 0 {
		s.failf("the string has no closing quote")
		return ""
	}
	s.pos += end + 1
	return strings.ReplaceAll(rest[:end], `\"`, `"`)
}

// counted reads the rest of a string of the form #N"bytes.
func (s *scanner) counted() string {
	digits, rest, found := strings.Cut(s.src[s.pos:], `"`)
	n, err := strconv.ParseUint(digits, 10, 64)
	if !found || err != nil {
		s.failf("want a length and a quote after #")
		return ""
	}
	if n > uint64(len(rest)) {
		s.failf("the string claims %d bytes, but %d remain", n, len(rest))
		return ""
	}
	s.pos += len(digits) + 1 + int(n)
	return rest[:n]
}

// expression reads text, or a bracketed expression, which it returns as it is written.
func (s *scanner) expression() string {
	if !s.accept("(") {
		return s.text()
	}
	start := s.pos - 1
	for depth := 1; depth > 0 && s.err == nil; {
		switch {
		case depth > MaxDepth:
			s.failf("brackets nest more than %d deep", MaxDepth)
		case !s.more():
			depth--
		case s.accept("("):
			depth++
		default:
			s.text()
		}
	}
	return s.src[start:s.pos]
}
