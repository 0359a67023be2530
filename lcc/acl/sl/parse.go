package sl

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/internal/lex"
)

// Parse reads the content of a message, which is one or more expressions in brackets.
// It returns a lone expression as it is, and several as a list.
func Parse(content string) (lcc.Term, error) {
	if len(content) > MaxSize {
		return lcc.Term{}, errTooLarge
	}
	p := parser{lex.Scan(content)}
	if !p.Accept("(") {
		p.Want(`"("`)
	}
	expressions := []lcc.Term{p.term(1)}
	for p.More() {
		expressions = append(expressions, p.term(1))
	}
	if p.Rest() != "" {
		p.Want("nothing after the content")
	}
	switch {
	case p.Err() != nil:
		return lcc.Term{}, fmt.Errorf("sl: %w", p.Err())
	case len(expressions) == 1:
		return expressions[0], nil
	}
	return lcc.List(expressions...), nil
}

var (
	errTooLarge = fmt.Errorf("sl: the content is larger than %d bytes", MaxSize)
	errTooDeep  = fmt.Errorf("brackets nest more than %d deep", MaxDepth)
)

type parser struct{ lex.Scanner }

// term reads a term that stands within depth brackets.
func (p *parser) term(depth int) lcc.Term {
	switch {
	case p.Accept("("):
		return p.frame(depth + 1)
	case p.Accept(`"`):
		return lcc.String(p.Quoted())
	case p.Accept("#"):
		// FIPA counts raw bytes. JADE, which alone writes this form, puts them in Base64.
		data, err := base64.StdEncoding.DecodeString(p.Counted())
		if err != nil {
			p.Failf("a byte sequence is not in Base64: %w", err)
		}
		return lcc.TermOf(data)
	case p.Accept(`?"`):
		return lcc.Atom("?" + p.Quoted())
	case strings.HasPrefix(p.Rest(), ":"):
		p.Want("a term")
	}
	term, err := wordTerm(p.Word("a term"))
	if err != nil {
		p.Failf("%w", err)
	}
	return term
}

// frame reads what follows an opening bracket.
func (p *parser) frame(depth int) lcc.Term {
	if depth > MaxDepth {
		p.Failf("%w", errTooDeep)
	}
	name := p.name("a name")
	if name == bare || strings.HasPrefix(name, ":") {
		p.Failf("got %.40q, want a name", name)
	}
	var args []lcc.Term
	for p.More() {
		if p.Accept(":") {
			args = append(args, Slot(p.name("the name of a slot"), p.term(depth)))
		} else {
			args = append(args, p.term(depth))
		}
	}
	if strings.EqualFold(name, "sequence") {
		return lcc.List(args...)
	}
	return Frame(name, args...)
}

func (p *parser) name(what string) string {
	if p.Accept(`"`) {
		return p.Quoted()
	}
	return p.Word(what)
}

var (
	integerPattern = regexp.MustCompile(`^[+-]?\d+L?$`) // JADE can mark a long with L, and a float with F
	hexPattern     = regexp.MustCompile(`^[+-]?0[xX][[:xdigit:]]+$`)
	floatPattern   = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?F?$`)
	datePattern    = regexp.MustCompile(`^\d{8}[tT]\d{9}[zZ]?$`)
)

// wordTerm returns what stands without quotes: a number, a date or an atom.
func wordTerm(word string) (lcc.Term, error) {
	switch {
	case !utf8.ValidString(word):
		return lcc.Term{}, fmt.Errorf("the word %.40q is not UTF-8", word)
	case word == "" || !strings.ContainsRune("+-.0123456789", rune(word[0])):
	case integerPattern.MatchString(word):
		n, err := strconv.ParseInt(strings.TrimSuffix(word, "L"), 10, 64)
		return lcc.Int(n), outOfRange(word, err)
	case hexPattern.MatchString(word):
		n, err := strconv.ParseInt(word, 0, 64)
		return lcc.Int(n), outOfRange(word, err)
	case floatPattern.MatchString(word):
		f, err := strconv.ParseFloat(strings.TrimSuffix(word, "F"), 64)
		return lcc.Float(f), outOfRange(word, err)
	case datePattern.MatchString(word):
		t, err := lex.ParseDate(word)
		return lcc.TermOf(t), err
	}
	return lcc.Atom(word), nil
}

func outOfRange(number string, err error) error {
	if err != nil {
		return fmt.Errorf("the number %.40s is out of range", number)
	}
	return nil
}
