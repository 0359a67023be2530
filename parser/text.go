package parser

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lccgen/lccgen/internal/diag"
)

// The limits on one file. Passing one is an error.
const (
	// MaxFileSize is the size of the largest spec, in bytes.
	MaxFileSize = 4 << 20
	// MaxTokens is the number of words and symbols. It bounds the memory that a
	// file of very short ones can take.
	MaxTokens = 1_000_000
	// MaxNesting is the greatest depth of brackets and operators together, which
	// makes it safe to walk a tree by recursion. The steps of a Chain do not count.
	MaxNesting = 500
	// MaxErrors is the number of errors after which the rest of a file is ignored.
	MaxErrors = 50
)

// checkText reports whether the file is UTF-8 text of an acceptable size.
func (p *parser) checkText() bool {
	text, start := p.file.Source.Text, p.file.Source.Start()
	switch {
	case len(text) > MaxFileSize:
		p.errorf(start, "the file is larger than the limit of %d MiB", MaxFileSize>>20)
	case wideEncoding(text) != "":
		p.errorf(start, "the file is encoded as %s, want UTF-8", wideEncoding(text)).
			WithHint("save it as UTF-8")
	case isBinary(text):
		p.errorf(start, "the file is binary, want LCC text")
	case !utf8.ValidString(text):
		at := firstInvalid(text)
		p.errorf(start.Advance(at-start.Offset), "the file is not valid UTF-8: got the byte 0x%02X", text[at]).
			WithHint("it may be Latin-1 or Windows-1252; save it as UTF-8")
	default:
		return true
	}
	return false
}

// wideEncoding names the encoding of a text that is UTF-16 or UTF-32.
func wideEncoding(text string) string {
	if strings.HasPrefix(text, "\xff\xfe\x00\x00") || strings.HasPrefix(text, "\x00\x00\xfe\xff") {
		return "UTF-32"
	}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return "UTF-16"
	}
	// With no byte-order mark, it shows as ASCII with a zero in every other byte.
	const sample = 8
	if len(text) < sample || text[0] != 0 && text[1] != 0 {
		return ""
	}
	zero := strings.IndexByte(text[:2], 0)
	for i := range sample {
		if isZero := text[i] == 0; isZero != (i%2 == zero) || !isZero && isControl(rune(text[i])) {
			return ""
		}
	}
	return "UTF-16"
}

func isBinary(text string) bool {
	return strings.Contains(text, "\x00") || !utf8.ValidString(text) && strings.ContainsFunc(text, isControl)
}

func isControl(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }

func firstInvalid(text string) int {
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return len(text)
}

// IsSpace reports whether r separates words, as any Unicode space does.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || isZeroWidth(r) }

func isZeroWidth(r rune) bool { return r == '\u200b' || r == '\u2060' || r == diag.ByteOrderMark }

// Plain returns text with Unix line endings and only ASCII spaces, so that the
// way a file was saved or pasted changes nothing.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r != '\n' && r != '\t' && IsSpace(r):
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// LeadingWord returns the name or variable with which text starts, if any.
func LeadingWord(text string) string {
	for i, r := range text {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r) && !unicode.IsMark(r)) {
			return text[:i]
		}
	}
	return text
}

// IsVariable reports whether a word is a variable or the wildcard, not a name.
func IsVariable(word string) bool {
	rest, underscored := strings.CutPrefix(word, "_")
	first, _ := utf8.DecodeRuneInString(rest)
	return unicode.IsUpper(first) || unicode.IsTitle(first) || underscored && !unicode.IsLetter(first)
}

// firstLine returns text up to its first line break.
func firstLine(text string) string {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return text[:end]
	}
	return text
}
