// Package diag collects the faults found in a spec and prints them.
package diag

import (
	"fmt"
	"slices"
)

// A File is the text of one input, kept so that a diagnostic can quote it.
type File struct {
	Name string
	Text string
}

// A Pos is a place in a File. Lines and columns start at 1; columns count runes.
type Pos struct {
	File      *File
	Offset    int
	Line, Col int
}

// IsValid reports whether p lies in a file.
func (p Pos) IsValid() bool { return p.File != nil }

// String returns file:line:col.
func (p Pos) String() string {
	if !p.IsValid() {
		return "-"
	}
	return fmt.Sprintf("%s:%d:%d", p.File.Name, p.Line, p.Col)
}

// Severity says whether a diagnostic stops generation.
type Severity int

// The severities.
const (
	Error Severity = iota
	Warning
)

// A Note is a second place that explains a diagnostic.
type Note struct {
	Pos     Pos
	Message string
}

// A Diagnostic is one fault, in the spec's own words.
type Diagnostic struct {
	Pos      Pos
	Severity Severity
	Message  string
	Notes    []Note
	// Conversation is one that leads to the fault.
	Conversation []Row
	Hint         string // the likely fix; may span lines
	Fixes        []Fix
}

// A Row is one event of a conversation.
type Row struct {
	Pos       Pos
	Who, What string
}

// WithHint sets the likely fix.
func (d *Diagnostic) WithHint(format string, args ...any) *Diagnostic {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

// WithNote adds a second place.
func (d *Diagnostic) WithNote(pos Pos, format string, args ...any) *Diagnostic {
	d.Notes = append(d.Notes, Note{pos, fmt.Sprintf(format, args...)})
	return d
}

// A List gathers the diagnostics of one run.
type List struct {
	items []*Diagnostic
}

// Errorf adds an error.
func (l *List) Errorf(pos Pos, format string, args ...any) *Diagnostic {
	return l.add(pos, Error, fmt.Sprintf(format, args...))
}

// Warnf adds a warning.
func (l *List) Warnf(pos Pos, format string, args ...any) *Diagnostic {
	return l.add(pos, Warning, fmt.Sprintf(format, args...))
}

func (l *List) add(pos Pos, severity Severity, message string) *Diagnostic {
	d := &Diagnostic{Pos: pos, Severity: severity, Message: message}
	l.items = append(l.items, d)
	return d
}

// HasErrors reports whether the list holds more than warnings.
func (l *List) HasErrors() bool {
	for _, d := range l.items {
		if d.Severity == Error {
			return true
		}
	}
	return false
}

// Errors returns the list without its warnings.
func (l *List) Errors() *List {
	return &List{slices.DeleteFunc(slices.Clone(l.items), func(d *Diagnostic) bool { return d.Severity != Error })}
}

// Add adds a diagnostic of another list.
func (l *List) Add(d *Diagnostic) { l.items = append(l.items, d) }

// Merge adds the diagnostics of other.
func (l *List) Merge(other *List) { l.items = append(l.items, other.items...) }

// Soften turns the errors of the list into warnings.
func (l *List) Soften() {
	for _, d := range l.items {
		d.Severity = Warning
	}
}
