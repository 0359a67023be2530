package lcc

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// wildcard is the name of [AnyRole] in a clause tag.
const wildcard = "_"

func (t roleTable) tag(role Role) string {
	if role == AnyRole {
		return wildcard
	}
	return t[role].Name
}

// named returns the role or alias of a name, and untagged if there is none.
func (t roleTable) named(name []byte) Role {
	for role := range t {
		if t[role].Name == string(name) {
			return Role(role)
		}
	}
	if string(name) == wildcard {
		return AnyRole
	}
	return untagged
}

// appendMessage writes a message for an agent cast as receiver.
func (p *Protocol[M]) appendMessage(b []byte, e *Envelope[M], receiver Role) (_ []byte, err error) {
	b = putText(append(b, '{'), "name", p.Messages[e.Kind])
	if e.sentAs != e.Role {
		b = putText(b, "as", roleTable(p.Roles).tag(e.sentAs))
	}
	if e.sentTo != receiver {
		b = putText(b, "to", roleTable(p.Roles).tag(e.sentTo))
	}
	w := newValueWriter(putKey(b, "args"))
	p.visitArguments(e.Kind, &e.Body, w.visitor)
	if b, err = w.finish(); err != nil {
		return nil, fmt.Errorf("cannot send %s: %w", p.Messages[e.Kind], err)
	}
	return append(b, '}'), nil
}

func (p *Protocol[M]) visitArguments(kind Kind, body *M, visit Visitor) {
	if p.Visit != nil {
		p.Visit(kind, body, visit)
	}
}

// scanMessage reads into e a message from an agent cast as sender to one cast as receiver.
func (p *Protocol[M]) scanMessage(s *scanner, e *Envelope[M], sender, receiver Role) {
	roles := roleTable(p.Roles)
	e.Role, e.sentAs, e.sentTo = sender, sender, receiver
	var name, args []byte
	for key := range s.keys() {
		switch string(key) {
		case "name":
			name = s.text()
		case "as":
			e.sentAs = roles.named(s.text())
		case "to":
			e.sentTo = roles.named(s.text())
		case "args":
			args = s.value()
		default:
			s.unknown(key)
		}
	}
	e.Kind = Kind(slices.IndexFunc(p.Messages, func(known string) bool { return known == string(name) }))
	switch sends := roles[sender].Sends; {
	case s.err != nil:
	case e.Kind < 0:
		s.fail("the protocol has no message %.40q", name)
	case sends != nil && !slices.Contains(sends, e.Kind):
		s.fail("the role %s does not send %s", roles[sender].Name, name)
	case e.sentAs == untagged || e.sentTo == untagged || !roles.plays(sender, e.sentAs) || !roles.plays(receiver, e.sentTo):
		s.fail("%s is tagged with a role that its sender or receiver does not play", name)
	default:
		r := newValueReader(args, true)
		p.visitArguments(e.Kind, &e.Body, r.visitor)
		if err := r.finish(); err != nil {
			s.fail("%s: %w", name, err)
		}
	}
}

// A valueWriter writes what a Visitor is shown as members of an object.
type valueWriter struct {
	text    []byte
	err     error
	visitor Visitor // write, bound once
}

// Writers and readers escape through their visitors, so they are used again.
var spareWriters, spareReaders sync.Pool

// newValueWriter begins an object at the end of b.
func newValueWriter(b []byte) *valueWriter {
	w, _ := spareWriters.Get().(*valueWriter)
	if w == nil {
		w = new(valueWriter)
		w.visitor = w.write
	}
	w.text = append(b, '{')
	return w
}

// finish closes the object, and ends the use of w.
func (w *valueWriter) finish() ([]byte, error) {
	text, err := append(w.text, '}'), w.err
	w.text, w.err = nil, nil
	spareWriters.Put(w)
	return text, err
}

func (w *valueWriter) write(name string, pointer any) {
	if w.err != nil {
		return
	}
	var err error
	if w.text, err = appendValue(putName(w.text, name), pointer); err != nil {
		w.err = fmt.Errorf("%s is %w: %w", name, ErrNotPortable, err)
	}
}

// A valueReader sets what a Visitor is shown from the members of an object.
type valueReader struct {
	unread   []namedValue
	few      [2]namedValue // room for the arguments of most messages
	required bool          // else a missing value is zero
	err      error
	visitor  Visitor // read, bound once
}

type namedValue struct{ name, value []byte }

// maxValues is more than any message or machine has, and bounds the work on one that lies.
const maxValues = 1 << 14

func newValueReader(object []byte, required bool) *valueReader {
	r, _ := spareReaders.Get().(*valueReader)
	if r == nil {
		r = new(valueReader)
		r.visitor = r.read
	}
	r.unread, r.required = r.few[:0], required
	if object == nil {
		return r
	}
	s := scanner{data: object}
	for name := range s.keys() {
		if r.unread = append(r.unread, namedValue{name, s.value()}); len(r.unread) > maxValues {
			s.fail("there are too many values")
		}
	}
	r.err = s.finish()
	return r
}

func (r *valueReader) read(name string, pointer any) {
	i := slices.IndexFunc(r.unread, func(v namedValue) bool { return string(v.name) == name })
	_, unused := pointer.(Unused)
	switch {
	case r.err != nil, unused && i < 0:
	case unused:
		r.unread = slices.Delete(r.unread, i, i+1)
	case i < 0 && r.required:
		r.err = fmt.Errorf("%s is missing", name)
	case i < 0:
		zeroValue(pointer)
	default:
		if err := decodeValue(r.unread[i].value, pointer); err != nil {
			r.err = fmt.Errorf("%s: %w", name, err)
		}
		r.unread = slices.Delete(r.unread, i, i+1)
	}
}

// finish ends the use of r.
func (r *valueReader) finish() error {
	err := r.err
	if err == nil && len(r.unread) > 0 {
		err = fmt.Errorf("unknown key %.40q", r.unread[0].name)
	}
	*r = valueReader{visitor: r.visitor}
	spareReaders.Put(r)
	return err
}

// checkTypes returns an error for the first value shown whose type cannot travel.
func checkTypes(show func(Visitor)) (first error) {
	show(func(name string, pointer any) {
		if unused, ok := pointer.(Unused); ok {
			pointer = unused.Pointer
		}
		if err := portable(pointer); err != nil {
			first = cmp.Or(first, fmt.Errorf("%s is %w: %w", name, ErrNotPortable, err))
		}
	})
	return first
}

func (p *Protocol[M]) checkMessageTypes() error {
	for kind, name := range p.Messages {
		if err := checkTypes(func(v Visitor) { p.visitArguments(Kind(kind), new(M), v) }); err != nil {
			return fmt.Errorf("in the message %s, %w", name, err)
		}
	}
	return nil
}
