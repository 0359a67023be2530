package source

import (
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

// A reader takes the pieces of one directive from left to right. It reports only
// the first error; what it returns after that has no meaning.
type reader struct {
	rest   string // with no space at either end
	pos    diag.Pos
	faults *diag.List
	fault  *diag.Diagnostic

	references []Reference
}

func newReader(span parser.Span, faults *diag.List) *reader {
	text := withoutComment(span.Pos.File.Text[span.Pos.Offset:span.End.Offset])
	r := &reader{rest: strings.TrimRightFunc(text, parser.IsSpace), pos: span.Pos, faults: faults}
	r.take(0)
	return r
}

// withoutComment cuts text at a // or % that is not in quotes.
func withoutComment(text string) string {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '%' || strings.HasPrefix(text[i:], "//"):
			return text[:i]
		case text[i] == '"' || text[i] == '\'':
			literal := parser.LeadingQuoted(text[i:])
			if literal == "" {
				return text
			}
			i += len(literal) - 1
		}
	}
	return text
}

// take consumes size bytes and the spaces after them.
func (r *reader) take(size int) Word {
	word := Word{r.pos, strings.TrimSpace(parser.Plain(r.rest[:size]))}
	rest := strings.TrimLeftFunc(r.rest[size:], parser.IsSpace)
	r.pos, r.rest = r.pos.Advance(len(r.rest)-len(rest)), rest
	return word
}

func (r *reader) errorf(pos diag.Pos, format string, args ...any) {
	if r.fault == nil {
		r.fault = r.faults.Errorf(pos, format, args...)
	}
}

// want reports whatever comes next.
func (r *reader) want(what string) {
	if r.rest == "" {
		r.errorf(r.pos, "got the end of the directive, want %s", what)
		return
	}
	r.errorf(r.pos, "got %.40q, want %s", r.rest[:r.until(parser.IsSpace)], what)
}

// until returns the number of bytes before the first character that stop accepts.
func (r *reader) until(stop func(rune) bool) int {
	if i := strings.IndexFunc(r.rest, stop); i >= 0 {
		return i
	}
	return len(r.rest)
}

func (r *reader) accept(mark string) bool {
	if r.fault != nil || !strings.HasPrefix(r.rest, mark) {
		return false
	}
	r.take(len(mark))
	return true
}

func (r *reader) expect(mark string) {
	if !r.accept(mark) {
		r.want(strconv.Quote(mark))
	}
}

func (r *reader) word(what string) Word {
	word := parser.LeadingWord(r.rest)
	if word == "" {
		r.want(what)
	}
	return r.take(len(word))
}

// name reads a word or a quoted atom.
func (r *reader) name(what string) Word {
	if parser.LeadingQuoted(r.rest) != "" {
		return r.quoted()
	}
	return r.word(what)
}

// hyphenatedName also reads the likes of accept-proposal, as FIPA spells its acts.
func (r *reader) hyphenatedName() Word {
	text := r.rest[:r.until(parser.IsSpace)]
	if joined := strings.ReplaceAll(text, "-", "_"); text != "" && parser.LeadingWord(joined) == joined {
		return r.take(len(text))
	}
	return r.name("a name")
}

func (r *reader) quoted() Word {
	literal := parser.LeadingQuoted(r.rest)
	value, ok := parser.Unquote(literal)
	if !ok {
		r.errorf(r.pos, "unknown escape in %.40s", literal)
	}
	return Word{r.take(len(literal)).Pos, value}
}

// arity reads /N, or returns AnyArity if there is no slash.
func (r *reader) arity() int {
	if !r.accept("/") {
		return AnyArity
	}
	size := r.until(func(c rune) bool { return c < '0' || c > '9' })
	arity, err := strconv.Atoi(r.rest[:size])
	if err != nil {
		r.want("a number of arguments")
	}
	r.take(size)
	return arity
}

// goType reads up to a comma, an equals sign or a closing bracket that is outside
// the type's own brackets. What the text means is for a later stage to say.
func (r *reader) goType() Word {
	const openers, closers = "([{", ")]}"
	var open []byte // the closers that are due
	size := 0
	for ; size < len(r.rest); size++ {
		c := r.rest[size]
		if i := strings.IndexByte(openers, c); i >= 0 {
			open = append(open, closers[i])
		} else if len(open) > 0 && c == open[len(open)-1] {
			open = open[:len(open)-1]
		} else if strings.IndexByte(closers, c) >= 0 || len(open) == 0 && (c == ',' || c == '=') {
			break
		}
		if len(open) > parser.MaxNesting {
			r.errorf(r.pos, "the type is nested deeper than the limit of %d", parser.MaxNesting)
			break
		}
	}
	if size == 0 {
		r.want("a Go type")
	}
	word := r.take(size)
	if len(open) > 0 {
		r.want(strconv.Quote(string(open[len(open)-1])))
	}
	return word
}
