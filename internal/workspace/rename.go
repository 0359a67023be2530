package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/symbols"
	"github.com/lccgen/lccgen/internal/takeover"
	"github.com/lccgen/lccgen/parser"
)

// An Edit replaces a part of a file.
type Edit struct {
	File       *diag.File
	Start, End int
	Text       string
}

// Apply returns the text of a file after edits to it, which must not overlap.
func Apply(file *diag.File, edits ...Edit) string {
	var text strings.Builder
	at := 0
	for _, e := range slices.SortedFunc(slices.Values(edits), func(a, b Edit) int { return a.Start - b.Start }) {
		text.WriteString(file.Text[at:e.Start] + e.Text)
		at = e.End
	}
	return text.String() + file.Text[at:]
}

// References returns every occurrence of what o names, also in the other protocols that share a file with this one.
func (v *View) References(o *symbols.Occurrence) []*symbols.Occurrence {
	found, _ := v.references(o)
	return found
}

// references also returns the protocols that have any. A name reaches from one to the next through each shared file that has it.
func (v *View) references(o *symbols.Occurrence) (found []*symbols.Occurrence, views []*View) {
	type place struct {
		file   string
		offset int
	}
	seen, asked := map[place]bool{}, map[string]bool{}
	add := func(in *View, o *symbols.Occurrence) {
		views = append(views, in)
		for _, reference := range in.Index.References(o) {
			if at := (place{reference.Pos.File.Name, reference.Pos.Offset}); !seen[at] {
				seen[at] = true
				found = append(found, reference)
			}
		}
	}
	add(v, o)
	for i := 0; i < len(found); i++ {
		file := found[i].Pos.File
		if asked[file.Name] || InLibrary(file) || found[i].InDirective() {
			continue
		}
		asked[file.Name] = true
		for _, t := range v.workspace.targetsOf(file.Name) {
			if slices.ContainsFunc(views, func(known *View) bool { return known.Target == t }) {
				continue
			}
			if other := v.workspace.load(t, file.Name, v.texts); other != nil {
				if same := other.File.At(found[i].Pos.Offset); same != nil { // unless the file has just changed on disk
					add(other, same)
				}
			}
		}
	}
	return found, views
}

// CanRename says why what o names cannot be renamed, or returns nil.
func (v *View) CanRename(o *symbols.Occurrence) error {
	o = v.Index.Meaning(o)
	if _, isBuiltin := v.Index.Builtin(o); isBuiltin {
		return fmt.Errorf("%s is built in", o.Name)
	}
	if o.Subject == source.FileSubject || o.Subject == source.ParameterSubject || o.IsAmbiguous() {
		return fmt.Errorf("%s is not a name in the clauses", o.Name)
	}
	if o.Subject == source.NoSubject {
		return fmt.Errorf("%s is a value, which handlers and stored conversations may hold too", o.Name)
	}
	found, views := v.references(o)
	for _, reference := range found {
		if file := reference.Pos.File; InLibrary(file) {
			return fmt.Errorf("the library's %s names %s too, and cannot be changed", file.Name, o.Name)
		} else if info, err := os.Stat(file.Name); err == nil && info.Mode()&0o200 == 0 {
			return fmt.Errorf("%s names %s, and is read-only", file.Name, o.Name)
		}
	}
	for _, view := range views {
		if pos := view.findDoubtful(o); pos.IsValid() {
			return fmt.Errorf("a syntax error hides what %s means at %s; mend that first", o.Name, pos)
		}
	}
	return nil
}

// findDoubtful returns a place in a clause that does not parse, at which a rename would pass over the same name. It is not valid if there is none.
func (v *View) findDoubtful(o *symbols.Occurrence) diag.Pos {
	for i, f := range v.Index.Files {
		parsed := v.Spec.Files[i].Items
		for _, w := range f.Words {
			named := f.At(w.Pos.Offset + 1)
			isOther := w.IsName() && w.Text == o.Name && (named.Subject != o.Subject || o.Subject != source.RoleSubject && w.Arity != o.Arity)
			holds := func(item parser.Item) bool {
				return item.Extent().Pos.Offset <= w.Pos.Offset && w.Pos.Offset < item.Extent().End.Offset
			}
			if w.Kind == parser.BrokenWord && strings.Contains(f.Source.Text[w.Pos.Offset:w.End.Offset], o.Name) || isOther && !slices.ContainsFunc(parsed, holds) {
				return w.Pos
			}
		}
	}
	return diag.Pos{}
}

// Rename returns the edits that give another name to what o names. It refuses if they would change what a protocol does, or keep it from compiling.
func (v *View) Rename(o *symbols.Occurrence, name string) ([]Edit, error) {
	if err := v.CanRename(o); err != nil {
		return nil, err
	}
	o = v.Index.Meaning(o)
	name, err := readName(o, name)
	if err != nil || name == o.Name {
		return nil, err
	}
	if _, ok := analysis.FindBuiltin(name, o.Arity); ok && o.Subject == source.GoalSubject {
		return nil, fmt.Errorf("%s is built in", name)
	}
	found, views := v.references(o)
	for _, view := range views {
		if clash := view.findClash(o, found, name); clash != nil {
			return nil, fmt.Errorf("%s is in use already, at %s", name, clash.Pos)
		}
	}
	// Only the compiler knows whether an outcome is named after this or after something else of the same name, so both are tried.
	edits := editsFor(found, name)
	err = verify(views, edits, o.Subject, name)
	if sure := slices.DeleteFunc(slices.Clone(found), (*symbols.Occurrence).IsAmbiguous); err != nil && len(sure) < len(found) {
		edits = editsFor(sure, name)
		err = verify(views, edits, o.Subject, name)
	}
	if err != nil {
		return nil, err
	}
	return edits, nil
}

// readName returns the name that a user has typed, without any quotes.
func readName(o *symbols.Occurrence, typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	isWord := typed != "" && parser.LeadingWord(typed) == typed
	switch isVariable := isWord && parser.IsVariable(typed); {
	case o.Subject == source.VariableSubject && (!isVariable || typed == "_"):
		return "", errors.New("a variable is one word that starts with a capital letter")
	case o.Subject == source.VariableSubject || isWord && !isVariable:
		return typed, nil
	case len(typed) > len("''") && typed[0] == '\'' && parser.LeadingQuoted(typed) == typed:
		if name, ok := parser.Unquote(typed); ok {
			return name, nil
		}
	}
	return "", errors.New("a name is one word that starts with a small letter, or any text in single quotes")
}

// findClash returns an occurrence of something else that the renamed thing could no longer be told from, or nil.
func (v *View) findClash(o *symbols.Occurrence, renamed []*symbols.Occurrence, name string) *symbols.Occurrence {
	clauses := map[string]bool{}
	for _, reference := range renamed {
		if reference.Clause != nil {
			clauses[reference.Clause.ID] = true
		}
	}
	for _, other := range v.Index.All(o.Subject) {
		switch {
		case other.Name != name:
		case o.Subject == source.VariableSubject:
			if other.Clause != nil && clauses[other.Clause.ID] {
				return other
			}
		case o.Subject == source.RoleSubject || other.Arity == o.Arity:
			return other
		}
	}
	return nil
}

func editsFor(occurrences []*symbols.Occurrence, name string) (edits []Edit) {
	for _, o := range occurrences {
		text := (&parser.Term{Kind: parser.Atom, Text: name}).String()
		switch {
		case o.Subject == source.ParameterSubject:
			first, size := utf8.DecodeRuneInString(name)
			text = string(unicode.ToLower(first)) + name[size:]
		case parser.IsVariable(o.Name) && parser.LeadingWord(o.Pos.File.Text[o.Pos.Offset:]) != "":
			text = name
		case o.Kind == parser.StringWord:
			text = strconv.Quote(name)
		}
		edits = append(edits, Edit{o.Pos.File, o.Pos.Offset, o.End.Offset, text})
	}
	return edits
}

// verify compiles each protocol with the edits made.
func verify(views []*View, edits []Edit, renamed source.Subject, name string) error {
	byFile := map[string][]Edit{}
	for _, e := range edits {
		byFile[e.File.Name] = append(byFile[e.File.Name], e)
	}
	texts := maps.Clone(views[0].texts)
	for name, edits := range byFile {
		texts[name] = Apply(edits[0].File, edits...)
	}
	for _, v := range views {
		edited := cmp.Or(v.workspace.load(v.Target, v.File.Source.Name, texts), v)
		before, oldFaults := v.Compile()
		after, faults := edited.Compile()
		known := oldFaults.Errors().Sorted()
		if all := faults.Errors().Sorted(); len(all) > len(known) {
			i := slices.IndexFunc(all, func(d *diag.Diagnostic) bool {
				return !slices.ContainsFunc(known, func(old *diag.Diagnostic) bool { return old.Message == d.Message })
			})
			return fmt.Errorf("that would add the error %s: %s", all[max(i, 0)].Pos, all[max(i, 0)].Message)
		}
		if renamed == source.VariableSubject && v.directsVariable(name) && (before == nil || after == nil || !doesTheSame(before.Protocol, after.Protocol)) {
			return fmt.Errorf("that may change what the protocol does, since a directive names %s", name)
		}
	}
	return nil
}

// directsVariable reports whether a directive would apply to a variable that was given a name.
func (v *View) directsVariable(name string) bool {
	d := &v.Spec.Directives
	isParam := func(s source.Signature) bool {
		return slices.ContainsFunc(slices.Concat(s.In, s.Out), func(p source.Param) bool { return analysis.SameName(p.Name.Text, name) })
	}
	return slices.ContainsFunc(slices.Concat(d.Constraints, d.Roles), isParam) ||
		slices.ContainsFunc(d.Types, func(t source.TypeDirective) bool { return t.Variable.Text == name })
}

// doesTheSame compares a protocol with what it is after a variable has been renamed.
func doesTheSame(before, after *model.Protocol) bool {
	return slices.EqualFunc(before.Variables, after.Variables, func(a, b *model.Var) bool { return a.Type.Equal(b.Type) }) &&
		slices.EqualFunc(before.Machines, after.Machines, func(old, next *model.Machine) bool { return takeover.Find(old, next).Alike })
}
