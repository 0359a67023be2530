package lccfipa

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/acl/sl"
)

// The headers of a conversation that hold its language and ontology. If a foreign agent began
// it they are those of its first message, and a handler reads them with [lcc.CallInfo.Headers].
const (
	LanguageHeader = "fipa-language"
	OntologyHeader = "fipa-ontology"
)

// defaultCodecHeader marks the platform's own conversations, which Config.Codec is not for.
const defaultCodecHeader = "fipa-default-codec"

// WithLanguage gives a conversation its :language, such as "fipa-sl".
func WithLanguage(language string) lcc.Option { return lcc.WithHeader(LanguageHeader, language) }

// WithOntology gives a conversation its :ontology.
func WithOntology(ontology string) lcc.Option { return lcc.WithHeader(OntologyHeader, ontology) }

// A dialect is how the arguments of messages are written in one thread.
type dialect struct {
	codec              Codec // nil for the default
	language, ontology string
	verbatim           bool // the first content was a string, so the agents read and write any SL themselves
}

func newDialect(config *Config, headers map[string]string) dialect {
	d := dialect{language: cmp.Or(headers[LanguageHeader], config.Language), ontology: cmp.Or(headers[OntologyHeader], config.Ontology)}
	if _, own := headers[defaultCodecHeader]; !own {
		d.codec = config.Codec
	}
	return d
}

// follow takes on the language and ontology of a message, which the replies to it keep.
func (d *dialect) follow(m *acl.Message) {
	d.language, d.ontology = cmp.Or(m.Language, d.language), cmp.Or(m.Ontology, d.ontology)
}

// termIn returns the lone term among the fields, unless the user's codec is to deal with it.
func (d *dialect) termIn(fields []lcc.Field) (*lcc.Term, bool) {
	_, isText := d.codec.(Text)
	term, ok := loneTerm(fields)
	return term, ok && (d.codec == nil || isText)
}

func (d *dialect) speaksSL(language string) bool {
	return d.codec == nil && sl.IsLanguage(cmp.Or(language, d.language))
}

// write puts the arguments of a message in m.
func (d *dialect) write(m *acl.Message, name string, fields []lcc.Field, opens bool) (err error) {
	deadline, fields := splitDeadline(fields)
	if deadline != nil {
		m.ReplyBy = *deadline
	}
	if len(fields) == 0 {
		return nil
	}
	term, isTerm := d.termIn(fields)
	d.verbatim = d.verbatim || opens && isTerm && term.Kind() == lcc.StringTerm
	if isTerm && d.speaksSL(m.Language) && term.Kind() != lcc.StringTerm && (!d.verbatim || term.Len() > 0) {
		m.Content, err = sl.Format(*term)
	} else {
		m.Content, err = cmp.Or[Codec](d.codec, Text{}).Encode(name, fields)
	}
	if err == nil && isTerm && (sl.IsLanguage(m.Language) || !plainTerm(m.Content).Equal(*term)) {
		attach(m, *term)
	}
	return err
}

// explain gives a message that the platform itself sends a reason as its content.
func (d *dialect) explain(m *acl.Message, reason string) {
	m.Content = reason
	if d.speaksSL(m.Language) {
		if content, err := sl.Format(sl.Frame("internal-error", lcc.String(reason))); err == nil {
			m.Content = content
		}
	}
}

// noDeadline stands for a reply-by that is left out, which must not be taken to have passed.
var noDeadline = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// read sets the arguments of a message from m.
func (d *dialect) read(m *acl.Message, name string, fields []lcc.Field, opens bool) (err error) {
	deadline, fields := splitDeadline(fields)
	if deadline != nil {
		*deadline = cmp.Or(m.ReplyBy, noDeadline)
	}
	if len(fields) == 0 {
		return nil
	}
	bracketed := strings.HasPrefix(strings.TrimSpace(m.Content), "(")
	d.verbatim = d.verbatim || opens && !bracketed && m.Content != ""
	switch term, isTerm := d.termIn(fields); {
	case isTerm && detach(m, term):
		return nil
	case isTerm && d.speaksSL(m.Language) && !d.verbatim && bracketed:
		*term, err = sl.Parse(m.Content)
		if err != nil && isComplaint(m.Act) { // JADE's own reasons are not always good SL, and they still end a wait
			*term, err = lcc.String(m.Content), nil
		}
		return err
	}
	return cmp.Or[Codec](d.codec, Text{}).Decode(name, m.Content, fields)
}

// splitDeadline takes the first time out of the fields of a message. It travels as reply-by.
func splitDeadline(fields []lcc.Field) (*time.Time, []lcc.Field) {
	for i, field := range fields {
		if deadline, ok := field.Pointer.(*time.Time); ok {
			return deadline, slices.Delete(fields, i, i+1)
		}
	}
	return nil, fields
}

// termParameter, on the wire X-lcc-term, tells another lccgen platform which term the content stands for. It holds the
// content's checksum, since a foreign agent may pass it on with other content, and then the term's JSON, or nothing for a string.
const termParameter = "lcc-term"

func checksum(content string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(content))) }

// attach adds the parameter. A term that holds a Go value which cannot travel, such as an error, goes as its text alone.
func attach(m *acl.Message, term lcc.Term) {
	if term.Kind() == lcc.StringTerm {
		m.Extra[termParameter] = checksum(m.Content)
	} else if data, err := term.MarshalJSON(); err == nil {
		m.Extra[termParameter] = checksum(m.Content) + string(data)
	}
}

// detach sets a term from the parameter, if m has one that is for its content.
func detach(m *acl.Message, term *lcc.Term) bool {
	data, ok := strings.CutPrefix(parameter(m, termParameter), checksum(m.Content))
	if ok && data == "" {
		*term = lcc.String(m.Content)
		return true
	}
	return ok && term.UnmarshalJSON([]byte(data)) == nil
}
