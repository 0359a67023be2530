package acl

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lccgen/lccgen/lcc/acl/internal/lex"
)

// ErrUnwritable is the cause of MarshalText's error for a value, other than the content, that
// has no string form on which FIPA and JADE agree.
var ErrUnwritable = errors.New("text must be UTF-8, and ASCII if it ends in a backslash")

// MarshalText returns the message's string form, in UTF-8.
//
// Content may hold any bytes. It is quoted if it can be, and length-prefixed if it is ASCII and
// ends in a backslash. Otherwise it travels as JADE's own binary content does, in Base64.
func (m *Message) MarshalText() ([]byte, error) {
	if !isAct(m.Act) {
		return nil, fmt.Errorf("acl: got act %.40q, want a lower-case word such as query-if", m.Act)
	}
	if _, ok := m.Extra[encodingName]; ok {
		return nil, fmt.Errorf("acl: the parameter name %s is reserved", encodingName)
	}
	var w writer
	w.message(m)
	if w.err != nil {
		return nil, w.err
	}
	if w.Len() > MaxSize {
		return nil, errTooLarge
	}
	return w.Bytes(), nil
}

// A writer keeps its first error.
type writer struct {
	bytes.Buffer
	current string // the keyword last written, for errors
	err     error
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = fmt.Errorf("acl: %s: %w", w.current, err)
	}
}

func (w *writer) keyword(keyword string) {
	w.current = keyword
	w.WriteString(" " + keyword)
}

func (w *writer) message(m *Message) {
	w.WriteString("(" + m.Act)
	if s := m.Sender; s.Name != "" || len(s.Addresses)+len(s.Resolvers)+len(s.Extra) > 0 {
		w.keyword(":sender")
		w.agent(s, 1)
	}
	w.agents(":receiver", "set", m.Receivers, 1)
	w.agents(":reply-to", "set", m.ReplyTo, 1)
	w.content(m.Content)
	for _, parameter := range m.textParameters() {
		if *parameter.value != "" {
			w.keyword(parameter.keyword)
			w.text(*parameter.value)
		}
	}
	if !m.ReplyBy.IsZero() {
		w.keyword(":reply-by")
		date, err := lex.FormatDate(m.ReplyBy)
		if err != nil {
			w.fail(err)
		}
		w.WriteString(" " + date)
	}
	w.extra(m.Extra)
	w.WriteString(")")
}

func (w *writer) content(content string) {
	if content == "" {
		return
	}
	if _, quotable := lex.Quote(content); !quotable && !countable(content) {
		w.keyword(extraPrefix + encodingName)
		w.text(base64Encoding)
		content = base64.StdEncoding.EncodeToString([]byte(content))
	}
	w.keyword(":content")
	w.literal(content)
}

func (w *writer) agents(keyword, collection string, agents []Agent, depth int) {
	if len(agents) == 0 {
		return
	}
	w.keyword(keyword)
	w.WriteString(" (" + collection)
	for _, a := range agents {
		w.agent(a, depth)
	}
	w.WriteString(")")
}

func (w *writer) agent(a Agent, depth int) {
	if depth > MaxDepth {
		w.fail(fmt.Errorf("resolvers nest more than %d deep", MaxDepth))
	}
	if a.Name == "" {
		w.fail(errors.New("an agent has no name"))
	}
	if w.err != nil {
		return
	}
	w.WriteString(" (agent-identifier")
	w.keyword(":name")
	w.text(a.Name)
	if len(a.Addresses) > 0 {
		w.keyword(":addresses")
		w.WriteString(" (sequence")
		for _, address := range a.Addresses {
			w.text(address)
		}
		w.WriteString(")")
	}
	w.agents(":resolvers", "sequence", a.Resolvers, depth+1)
	w.extra(a.Extra)
	w.WriteString(")")
}

func (w *writer) extra(extra map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		w.keyword(extraPrefix + name)
		switch {
		case name == "" || lex.WordLength(name) < len(name):
			w.fail(errors.New("the name of a user-defined parameter must be one word"))
		case !utf8.ValidString(name):
			w.fail(ErrUnwritable)
		}
		w.text(extra[name])
	}
}

func (w *writer) text(s string) {
	if isBare(s) {
		w.WriteString(" " + s)
	} else {
		w.literal(s)
	}
}

func (w *writer) literal(s string) {
	switch quoted, quotable := lex.Quote(s); {
	case quotable:
		w.WriteString(" " + quoted)
	case countable(s):
		fmt.Fprintf(w, ` #%d"%s`, len(s), s)
	default:
		w.fail(ErrUnwritable)
	}
}

// isBare reports whether s needs no quotes. A first letter rules out numbers, dates and keywords.
func isBare(s string) bool {
	return s != "" && lex.IsASCII(s) && unicode.IsLetter(rune(s[0])) &&
		lex.WordLength(s) == len(s) && !strings.ContainsAny(s, "\"\x7f")
}

// countable reports whether s can take a length prefix, which JADE counts in characters, not bytes.
func countable(s string) bool { return lex.IsASCII(s) }
