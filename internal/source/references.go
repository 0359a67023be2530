package source

import (
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

// A Subject is a kind of thing that a directive can name.
type Subject int

// The subjects.
const (
	NoSubject Subject = iota
	VariableSubject
	ParameterSubject // a variable, spelt as a Go parameter
	MessageSubject
	GoalSubject
	RoleSubject
	OutcomeSubject // it is named after a role, a message or a goal
	AnySubject     // a name of the spec, or of the generated code
	FileSubject
)

// AnyArity is the arity of a [Reference] that gives none.
const AnyArity = -1

// A Reference is a place at which a directive names a part of the spec.
type Reference struct {
	parser.Span
	Subject Subject
	Name    string
	Arity   int
	// Declares is set for the name in a signature.
	Declares bool
}

// References returns what the directive with a span names, as far as it can be read.
func References(directive parser.Span) []Reference {
	r := newReader(directive, new(diag.List))
	r.directive()
	return r.references
}

// refer notes a word that has been read as a reference, and returns it.
func (r *reader) refer(subject Subject, word Word, arity int) Word {
	if word.Text == "" {
		return word
	}
	rest := word.Pos.File.Text[word.Pos.Offset:]
	size := max(len(parser.LeadingQuoted(rest)), len(parser.LeadingWord(rest)))
	if subject == FileSubject {
		size = min(max(size, len(word.Text)), len(rest))
	}
	span := parser.Span{Pos: word.Pos, End: word.Pos.Advance(size)}
	r.references = append(r.references, Reference{Span: span, Subject: subject, Name: word.Text, Arity: arity})
	return word
}

// A Form describes one kind of directive.
type Form struct {
	Name, Example, Summary string
	// Subject is what it names first, or each item if it has a list.
	Subject Subject
}

// Forms returns every kind of directive.
func Forms() []Form {
	var all []Form
	for _, name := range parser.DirectiveNames() {
		form, _ := FindForm(name)
		all = append(all, form)
	}
	return all
}

// FindForm returns the kind of directive that has a name.
func FindForm(name string) (Form, bool) {
	form, ok := forms[name]
	return Form{name, form.example, form.summary, form.subject}, ok
}

// Open reads the file that a use or follows directive in a file of s names.
func (s *Spec) Open(from *diag.File, name string) (*diag.File, error) {
	p, err := s.finder.findUse(s.places[from], name)
	if err != nil {
		return nil, err
	}
	text, err := s.finder.read(p)
	return &diag.File{Name: s.finder.nameOf(p), Text: text}, err
}
