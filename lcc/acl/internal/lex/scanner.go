// Package lex holds the words, strings and dates that ACL and SL have in common.
package lex

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Scanner reads brackets, words and strings. It keeps its first error and then stands at the
// end of its input, so every loop ends and its user checks for an error once.
type Scanner struct {
	src string
	pos int
	err error
}

// Scan returns a scanner at the start of src.
func Scan(src string) Scanner { return Scanner{src: src} }

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// Failf notes an error at the current place.
func (s *Scanner) Failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("byte %d: %w", s.pos, fmt.Errorf(format, args...))
	}
	s.pos = len(s.src)
}

// Want reports that something else stands where what should be.
func (s *Scanner) Want(what string) {
	rest := s.Rest()
	if rest == "" {
		s.Failf("got the end of the text, want %s", what)
		return
	}
	s.Failf("got %.40q, want %s", rest[:max(1, WordLength(rest))], what)
}

// Rest skips white space and returns what is left.
func (s *Scanner) Rest() string {
	rest := strings.TrimLeft(s.src[s.pos:], " \t\r\n")
	s.pos = len(s.src) - len(rest)
	return rest
}

// Accept reads a mark, if that comes next.
func (s *Scanner) Accept(mark string) bool {
	found := strings.HasPrefix(s.Rest(), mark)
	if found {
		s.pos += len(mark)
	}
	return found
}

// Open reads an opening bracket and the keyword after it.
func (s *Scanner) Open(keyword string) {
	if !s.Accept("(") || !strings.EqualFold(s.PeekWord(), keyword) {
		s.Want(strconv.Quote("(" + keyword))
	}
	s.Word(keyword)
}

// More reports whether a list goes on. If not, it reads the closing bracket.
func (s *Scanner) More() bool {
	if s.Rest() == "" {
		s.Want(`")"`)
	}
	return s.err == nil && !s.Accept(")")
}

// WordLength returns how many bytes at the start of s are neither white space nor brackets.
func WordLength(s string) int {
	n := 0
	for n < len(s) && s[n] > ' ' && s[n] != '(' && s[n] != ')' {
		n++
	}
	return n
}

// PeekWord returns the next word, and does not read it.
func (s *Scanner) PeekWord() string {
	rest := s.Rest()
	return rest[:WordLength(rest)]
}

// Word reads a word, which an error calls what.
func (s *Scanner) Word(what string) string {
	word := s.PeekWord()
	if word == "" {
		s.Want(what)
	}
	s.pos += len(word)
	return word
}

// Text reads a word, a number or a string.
func (s *Scanner) Text() string {
	switch {
	case s.Accept(`"`):
		return s.Quoted()
	case s.Accept("#"):
		return s.Counted()
	}
	return s.Word("a value")
}

// Quoted reads the rest of a string in which only \" is an escape.
func (s *Scanner) Quoted() string {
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
		s.Failf("the string has no closing quote")
		return ""
	}
	s.pos += end + 1
	return strings.ReplaceAll(rest[:end], `\"`, `"`)
}

// Counted reads the rest of a string of the form #N"bytes.
func (s *Scanner) Counted() string {
	digits, rest, found := strings.Cut(s.src[s.pos:], `"`)
	n, err := strconv.ParseUint(digits, 10, 64)
	if !found || err != nil {
		s.Failf("want a length and a quote after #")
		return ""
	}
	if n > uint64(len(rest)) {
		s.Failf("the string claims %d bytes, but %d remain", n, len(rest))
		return ""
	}
	s.pos += len(digits) + 1 + int(n)
	return rest[:n]
}

// Quote returns s as a quoted string, if it survives that. A final backslash would escape the closing quote.
func Quote(s string) (quoted string, ok bool) {
	return `"` + strings.ReplaceAll(s, `"`, `\"`) + `"`, utf8.ValidString(s) && !strings.HasSuffix(s, `\`)
}

// IsASCII reports whether all of s is ASCII.
func IsASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}
