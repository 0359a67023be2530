package wire

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A valueWriter writes what a visitor is shown as members of an object.
type valueWriter struct {
	visit machine.Visitor // write, bound once
	text  []byte
	err   error
}

// Writers and readers escape to the heap by way of their visitors, so they are used again.
var spareWriters, spareReaders sync.Pool

// newValueWriter begins an object at the end of b.
func newValueWriter(b []byte) *valueWriter {
	w, ok := spareWriters.Get().(*valueWriter)
	if !ok {
		w = new(valueWriter)
		w.visit = w.write
	}
	w.text = append(b, '{')
	return w
}

// finish closes the object, and ends the use of w.
func (w *valueWriter) finish() ([]byte, error) {
	defer spareWriters.Put(w)
	text, err := append(w.text, '}'), w.err
	*w = valueWriter{visit: w.visit}
	return text, err
}

func (w *valueWriter) write(name string, pointer any) {
	if w.err != nil {
		return
	}
	text, err := value.AppendJSON(jsontext.PutName(w.text, name), pointer)
	switch {
	case err == nil:
		w.text = text
	case value.ZeroHasNoJSON(pointer) && value.IsZero(pointer) && name != machine.HandlerKey: // it is read from its absence
	default:
		w.err = fmt.Errorf("%s is %w: %w", name, rules.ErrNotPortable, err)
	}
}

// A valueReader sets what a visitor is shown from the members of an object.
type valueReader struct {
	visit    machine.Visitor // read, bound once
	unread   []namedValue
	required bool // else a missing value is zero
	byPlace  bool // whatever their names
	err      error
}

type namedValue struct{ name, text []byte }

// maxValues is more than any message or machine has, and bounds the work on one that lies.
const maxValues = 1 << 14

func newValueReader(required bool) *valueReader {
	r, ok := spareReaders.Get().(*valueReader)
	if !ok {
		r = new(valueReader)
		r.visit = r.read
	}
	r.required = required
	r.byPlace = false
	r.err = nil
	return r
}

// scan takes the members of an object, in place of any that it has.
func (r *valueReader) scan(s *jsontext.Scanner) {
	r.unread = slices.Delete(r.unread, 0, len(r.unread))
	for name := range s.Keys() {
		r.unread = append(r.unread, namedValue{name, s.Value()})
		if len(r.unread) > maxValues {
			s.Fail("there are too many values")
		}
	}
}

func (r *valueReader) read(name string, pointer any) {
	var text []byte
	i := slices.IndexFunc(r.unread, func(v namedValue) bool { return string(v.name) == name || r.byPlace })
	if i >= 0 {
		text = r.unread[i].text
		r.unread = slices.Delete(r.unread, i, i+1)
	}
	switch _, unused := pointer.(machine.Unused); {
	case r.err != nil, unused:
	case i < 0 && r.required && !value.ZeroHasNoJSON(pointer):
		r.err = fmt.Errorf("%s is missing", name)
	case i < 0 && name == machine.HandlerKey: // it had declared no state, and keeps what its factory gave it
	case i < 0:
		value.SetZero(pointer)
	default:
		if err := value.DecodeJSON(text, pointer); err != nil {
			r.err = fmt.Errorf("%s: %w", name, err)
		}
	}
}

// finish ends the use of r.
func (r *valueReader) finish() error {
	if r.err == nil && len(r.unread) > 0 {
		return fmt.Errorf("unknown key %.40q", r.unread[0].name)
	}
	err := r.err
	if len(r.unread) == 0 {
		spareReaders.Put(r)
	}
	return err
}

// Variables returns the variables that a machine shows, or only those that outlast its end. Its OnEnd needs the state of its handler.
func Variables(show func(machine.Visitor), ended bool) ([]byte, error) {
	w := newValueWriter(make([]byte, 0, 256))
	show(func(name string, pointer any) {
		_, unused := pointer.(machine.Unused)
		lasting := machine.OutlastsEnd(name) || name == machine.HandlerKey
		// A handler that takes over may begin with a state that is not zero.
		if name == "@state" || name == machine.HandlerKey || !unused && (lasting || !ended) && !value.IsZero(pointer) {
			w.write(name, pointer)
		}
	})
	return w.finish()
}

// RestoreVariables gives a machine the result of [Variables].
func RestoreVariables(show func(machine.Visitor), variables []byte) error {
	r := newValueReader(false)
	if variables != nil {
		s := jsontext.Scan(variables)
		r.scan(&s)
		r.err = s.Finish()
	}
	show(r.visit)
	return r.finish()
}

// RestoreResult is RestoreVariables for logic that has no handler, and only holds a result.
func RestoreResult(logic machine.Logic, variables []byte) error {
	return RestoreVariables(func(visit machine.Visitor) {
		logic.Visit(visit)
		visit(machine.HandlerKey, machine.Unused{})
	}, variables)
}

// CheckTypes returns an error for the first value shown whose type cannot travel.
func CheckTypes(show func(machine.Visitor)) (first error) {
	show(func(name string, pointer any) {
		if unused, ok := pointer.(machine.Unused); ok {
			pointer = unused.Pointer
		}
		if err := value.CheckPortable(pointer); err != nil {
			first = cmp.Or(first, fmt.Errorf("%s is %w: %w", name, rules.ErrNotPortable, err))
		}
	})
	return first
}
