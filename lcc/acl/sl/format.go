package sl

import (
	"encoding/base64"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/internal/lex"
)

// Format writes the content of a message. A list of two or more is written as that many expressions.
// An atom that is not a plain ASCII word is quoted, and so is read back as a string. A time is rounded down to a millisecond.
// SL has no form for a string that ends in a backslash, or for an opaque term other than a time or a []byte, so those are errors.
func Format(content lcc.Term) (string, error) {
	expressions := []lcc.Term{content}
	if content.Kind() == lcc.ListTerm && content.Len() > 1 {
		expressions = content.Args()
	}
	var w writer
	w.WriteByte('(')
	for i, expression := range expressions {
		if i > 0 {
			w.WriteByte(' ')
		}
		w.term(expression, 1)
	}
	w.WriteByte(')')
	switch {
	case w.Len() > MaxSize:
		return "", errTooLarge
	case w.err != nil:
		return "", fmt.Errorf("sl: %w", w.err)
	}
	return w.String(), nil
}

// A writer keeps its first error.
type writer struct {
	strings.Builder
	err error
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// term writes a term that stands within depth brackets.
func (w *writer) term(t lcc.Term, depth int) {
	if w.err != nil || w.Len() > MaxSize {
		return
	}
	switch t.Kind() {
	case lcc.AtomTerm:
		name, isVariable := strings.CutPrefix(t.Name(), "?")
		if isVariable {
			w.WriteByte('?')
		}
		w.name(name)
	case lcc.StringTerm:
		text, _ := lcc.As[string](t)
		w.quote(text)
	case lcc.IntTerm, lcc.FloatTerm:
		if f, _ := lcc.As[float64](t); math.IsNaN(f) || math.IsInf(f, 0) {
			w.fail(fmt.Errorf("SL has no number %v", t))
		}
		w.WriteString(t.String())
	case lcc.ListTerm:
		w.frame("sequence", t.Args(), depth+1)
	case lcc.CompoundTerm:
		w.frame(Name(t), Args(t), depth+1)
	default:
		w.opaque(t)
	}
}

func (w *writer) frame(name string, args []lcc.Term, depth int) {
	switch {
	case depth > MaxDepth:
		w.fail(errTooDeep)
	case name == bare || strings.HasPrefix(name, ":"):
		w.fail(fmt.Errorf("%.40q is no name for a frame; a slot belongs in one, and has one value", name))
	}
	w.WriteByte('(')
	if name == "-" { // only here is it a word
		w.WriteString(name)
	} else {
		w.name(name)
	}
	for _, arg := range args {
		w.WriteByte(' ')
		if isSlot(arg) {
			w.WriteByte(':')
			w.name(arg.Name()[1:])
			w.WriteByte(' ')
			arg = arg.Arg(0)
		}
		w.term(arg, depth)
	}
	w.WriteByte(')')
}

// name writes text as a word if JADE reads it as one.
func (w *writer) name(text string) {
	term, err := wordTerm(text)
	if text != "" && err == nil && term.Kind() == lcc.AtomTerm && lex.IsASCII(text) && lex.WordLength(text) == len(text) &&
		!strings.ContainsRune("#:-?0123456789", rune(text[0])) && !strings.Contains(text, `"`) {
		w.WriteString(text)
	} else {
		w.quote(text)
	}
}

func (w *writer) quote(text string) {
	quoted, ok := lex.Quote(text)
	if !ok {
		w.fail(fmt.Errorf("the text %.40q is not UTF-8, or ends in a backslash: send it as a []byte", text))
	}
	w.WriteString(quoted)
}

func (w *writer) opaque(t lcc.Term) {
	if data, ok := lcc.As[[]byte](t); ok {
		text := base64.StdEncoding.EncodeToString(data)
		fmt.Fprintf(w, `#%d"%s`, len(text), text)
		return
	}
	at, ok := lcc.As[time.Time](t)
	if !ok {
		w.fail(fmt.Errorf("the Go value %.40s has no form in SL: build a frame of it", t.String()))
		return
	}
	date, err := lex.FormatDate(at)
	w.fail(err)
	w.WriteString(date)
}
