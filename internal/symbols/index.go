// Package symbols finds each place at which a spec names a variable, a message, a goal or a role.
// It works from words alone, so a clause that does not parse is no obstacle.
package symbols

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// An Occurrence is one place at which something is named.
type Occurrence struct {
	source.Reference
	// Kind is the part that the name plays in a clause or a declaration. It is [parser.MarkWord] in a directive.
	Kind parser.WordKind
	// Clause is nil outside a clause.
	Clause *Clause
}

// InDirective reports whether the name stands in a directive.
func (o *Occurrence) InDirective() bool { return o.Kind == parser.MarkWord }

// A Clause is one clause, which need not be whole.
type Clause struct {
	parser.Span
	// ID tells it from the other clauses of the spec, and stays the same while steps are edited.
	ID string
	// Head is nil if the role has no name yet.
	Head *Occurrence
}

// A File holds the words of one file.
type File struct {
	Source      *diag.File
	Words       []parser.Word
	Comments    []*parser.Comment
	Clauses     []*Clause
	Occurrences []*Occurrence // in the order of the text
}

// An Index holds the files of one protocol.
type Index struct {
	Files []*File
}

// New returns the index of a spec.
func New(spec *source.Spec) *Index {
	x, clauses := new(Index), map[string]int{}
	for _, file := range spec.Files {
		f := readFile(file.Source)
		for _, c := range f.Clauses {
			if c.Head != nil {
				c.ID = fmt.Sprintf("%s/%d", c.Head.Name, c.Head.Arity)
			}
			clauses[c.ID]++
			c.ID += fmt.Sprint(" ", clauses[c.ID])
		}
		x.Files = append(x.Files, f)
	}
	x.findMessagesInData()
	return x
}

var subjects = map[parser.WordKind]source.Subject{
	parser.VariableWord: source.VariableSubject, parser.GoalWord: source.GoalSubject, parser.DataWord: source.NoSubject,
	parser.SentWord: source.MessageSubject, parser.ReceivedWord: source.MessageSubject,
	parser.HeadWord: source.RoleSubject, parser.CallWord: source.RoleSubject, parser.AddressWord: source.RoleSubject, parser.DeclaredWord: source.RoleSubject,
}

func readFile(text *diag.File) *File {
	f := &File{Source: text}
	f.Words, f.Comments = parser.Words(text)
	var clause *Clause
	for i, w := range f.Words {
		switch {
		case w.Clause == 0:
			clause = nil
		case clause == nil || w.Clause != f.Words[i-1].Clause:
			clause = &Clause{Span: w.Span}
			f.Clauses = append(f.Clauses, clause)
		default:
			clause.End = w.End
		}
		subject, isName := subjects[w.Kind]
		if i >= 2 && TakesRole(f.Words[i-2]) && (w.Kind == parser.DataWord || w.Kind == parser.StringWord) {
			subject, isName = source.RoleSubject, true
		}
		if !isName || w.Text == "_" || w.Kind == parser.VariableWord && clause == nil {
			continue
		}
		o := &Occurrence{source.Reference{Span: w.Span, Subject: subject, Name: w.Text, Arity: w.Arity}, w.Kind, clause}
		if w.Kind == parser.HeadWord && clause != nil {
			clause.Head = o
		}
		f.Occurrences = append(f.Occurrences, o)
	}
	for _, comment := range f.Comments {
		if directive, ok := comment.Directive(); ok {
			for _, reference := range source.References(directive) {
				f.Occurrences = append(f.Occurrences, &Occurrence{Reference: reference})
			}
		}
	}
	slices.SortFunc(f.Occurrences, func(a, b *Occurrence) int { return a.Pos.Offset - b.Pos.Offset })
	return f
}

// TakesRole reports whether a word is a built-in goal whose first argument names a role. Its later arguments need not be typed yet.
func TakesRole(w parser.Word) bool {
	return w.Kind == parser.GoalWord && slices.ContainsFunc(roleGoals, func(b analysis.Builtin) bool { return b.Name == w.Text && w.Arity <= len(b.Params) })
}

var roleGoals = slices.DeleteFunc(analysis.Builtins(), func(b analysis.Builtin) bool { return !b.ReadsCast() })

// findMessagesInData takes a compound for the message of its name and arity, whose type it may have. An atom
// is taken for one only if a variable stands for a whole message somewhere, since else it cannot become one.
func (x *Index) findMessagesInData() {
	type functor struct {
		name  string
		arity int
	}
	messages, sendsVariables := map[functor]bool{}, false
	for _, f := range x.Files {
		for i, w := range f.Words[min(1, len(f.Words)):] {
			isArrow := w.Kind == parser.OperatorWord && (w.Text == "=>" || w.Text == "<=")
			sendsVariables = sendsVariables || isArrow && f.Words[i].Kind == parser.VariableWord && f.Words[i].Text != "_"
		}
	}
	for _, o := range x.All(source.MessageSubject) {
		messages[functor{o.Name, o.Arity}] = true
	}
	for _, o := range x.All(source.NoSubject) {
		if messages[functor{o.Name, o.Arity}] && (o.Arity > 0 || sendsVariables) {
			o.Subject = source.MessageSubject
		}
	}
}

// File returns the part of the index for one of its files, or nil.
func (x *Index) File(name string) *File {
	if i := slices.IndexFunc(x.Files, func(f *File) bool { return f.Source.Name == name }); i >= 0 {
		return x.Files[i]
	}
	return nil
}

// All returns the occurrences that have a subject.
func (x *Index) All(subject source.Subject) []*Occurrence {
	return x.Select(func(o *Occurrence) bool { return o.Subject == subject })
}

// Select returns the occurrences that pass a test.
func (x *Index) Select(test func(*Occurrence) bool) (found []*Occurrence) {
	for _, f := range x.Files {
		for _, o := range f.Occurrences {
			if test(o) {
				found = append(found, o)
			}
		}
	}
	return found
}

// At returns the occurrence that holds an offset or ends there, or nil.
func (f *File) At(offset int) *Occurrence {
	if rest := f.From(offset); len(rest) > 0 && rest[0].Pos.Offset <= offset {
		return rest[0]
	}
	return nil
}

// From returns the occurrences that do not end before an offset.
func (f *File) From(offset int) []*Occurrence {
	i, _ := slices.BinarySearchFunc(f.Occurrences, offset, func(o *Occurrence, offset int) int { return cmp.Compare(o.End.Offset, offset) })
	return f.Occurrences[i:]
}

// WordsBefore returns the words that begin before an offset.
func (f *File) WordsBefore(offset int) []parser.Word {
	i, _ := slices.BinarySearchFunc(f.Words, offset, func(w parser.Word, offset int) int { return cmp.Compare(w.Pos.Offset, offset) })
	return f.Words[:i]
}

// Step returns the name by which a step or a goal that begins at pos is known: its message, if it is a receive that begins with a goal. It may be nil.
func (x *Index) Step(pos diag.Pos, isReceive bool) *Occurrence {
	f := x.File(pos.File.Name)
	if f == nil {
		return nil
	}
	for _, o := range f.From(pos.Offset + 1) {
		if !o.InDirective() && (!isReceive || o.Kind == parser.ReceivedWord || o.Kind == parser.AddressWord) {
			return o
		}
	}
	return nil
}
