package lsp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/codegen"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/symbols"
	"github.com/lccgen/lccgen/internal/workspace"
	"github.com/lccgen/lccgen/parser"
)

// An explanation holds the Go that each name of a spec becomes. It knows no offsets, so it still fits after an edit.
type explanation struct {
	view *workspace.View
	pkg  *codegen.Package
	// notes is made on the first hover, since most texts are gone with the next key.
	notes func() map[topic][]note
}

type topic struct {
	subject source.Subject
	name    string
	arity   int
}

func topicOf(o *symbols.Occurrence) topic {
	if o.Subject == source.RoleSubject {
		return topic{subject: o.Subject, name: o.Name}
	}
	return topic{o.Subject, o.Name, o.Arity}
}

// A note is Go that holds for the occurrences of one kind in one clause, or for all if it names none.
type note struct {
	clause string
	kind   parser.WordKind
	code   string
}

// newExplanation returns nil for a spec that does not compile.
func newExplanation(view *workspace.View) *explanation {
	pkg, _ := view.Compile()
	if pkg == nil {
		return nil
	}
	e := &explanation{view: view, pkg: pkg}
	e.notes = sync.OnceValue(e.gather)
	return e
}

func (e *explanation) gather() map[topic][]note {
	notes, index := map[topic][]note{}, e.view.Index
	add := func(o *symbols.Occurrence, code string) {
		if o != nil && o.Clause != nil {
			notes[topicOf(o)] = append(notes[topicOf(o)], note{o.Clause.ID, o.Kind, code})
		}
	}
	for _, m := range e.pkg.Messages {
		notes[topic{source.MessageSubject, m.Name, len(m.Fields)}] = []note{{code: e.pkg.MessageType(m)}}
	}
	for _, v := range e.pkg.Variables {
		if o := index.Step(v.Pos, false); o != nil && o.Name == v.Name {
			add(o, "var "+v.Name+" "+e.pkg.TypeName(v.Type))
		}
	}
	for _, m := range e.pkg.Machines {
		role := topic{subject: source.RoleSubject, name: m.Role.Name}
		notes[role] = append(notes[role], note{code: e.pkg.Handler(m)})
		for _, method := range e.pkg.Methods(m) {
			add(index.Step(method.Pos, method.IsHook), method.Go)
		}
	}
	return notes
}

// code returns the declarations for an occurrence: those for its own clause or, if it is in a directive, for all.
func (e *explanation) code(o *symbols.Occurrence, anywhere bool) (declarations []string) {
	for _, n := range e.notes()[topicOf(o)] {
		isHere := o.Clause != nil && n.clause == o.Clause.ID && n.kind == o.Kind
		if (n.clause == "" || isHere || anywhere && o.Subject != source.RoleSubject) && !slices.Contains(declarations, n.code) {
			declarations = append(declarations, n.code)
		}
	}
	return declarations
}

// explanation returns that of the present text if it compiles, and else of the last that did. It may be nil.
func (r *request) explanation() *explanation {
	return cmp.Or(r.snapshot.explain(), r.snapshot.document.explanation.Load())
}

func (s *server) Hover(ctx context.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	r, o, err := s.beginAt(ctx, params.TextDocumentPositionParams)
	if err != nil {
		return nil, err
	}
	var parts []string
	var span parser.Span
	if o != nil {
		parts, span = r.describe(o), o.Span
	} else if form, at, ok := r.formAt(r.offset(params.Position)); ok {
		parts, span = []string{describeForm(form)}, at
	}
	if len(parts) == 0 {
		return nil, nil
	}
	return &protocol.Hover{Contents: markdown(strings.Join(parts, "\n\n")), Range: new(r.rangeOf(span))}, nil
}

func (r *request) describe(written *symbols.Occurrence) (parts []string) {
	o := r.Index.Meaning(written)
	if builtin, ok := r.Index.Builtin(o); ok {
		return []string{fenced("lcc", builtin.String()), "Built in. " + builtin.Holds}
	}
	if o.Arity == source.AnyArity {
		if all := r.Index.Definitions(o); len(all) > 0 {
			o = all[0]
		}
	}
	if e := r.explanation(); e != nil {
		if declarations := e.code(o, written.InDirective()); declarations != nil {
			parts = append(parts, fenced("go", strings.Join(declarations, "\n")))
		}
	}
	switch o.Subject {
	case source.MessageSubject:
		parts = append(parts, r.describeMessage(o)...)
	case source.RoleSubject:
		parts = append(r.describeRole(o), parts...)
	case source.GoalSubject:
		parts = append(parts, "The handler answers this goal.")
	}
	return parts
}

func (r *request) describeMessage(o *symbols.Occurrence) (parts []string) {
	verbs := map[parser.WordKind]string{parser.SentWord: "%s sends it to %s.", parser.ReceivedWord: "%s receives it from %s."}
	var sentences []string
	for _, step := range r.Index.References(o) {
		if verbs[step.Kind] == "" || step.Clause == nil || step.Clause.Head == nil || r.peer(step) == "" {
			continue
		}
		if sentence := fmt.Sprintf(verbs[step.Kind], plain(step.Clause.Head.Name), plain(r.peer(step))); !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	if sentences == nil {
		return nil
	}
	return []string{strings.Join(sentences, " ")}
}

// describeRole gives the head of the role's first clause, the author's comment on it, and the outcomes of an entry role.
func (r *request) describeRole(o *symbols.Occurrence) (parts []string) {
	heads := r.Index.Definitions(o)
	if len(heads) == 0 || heads[0].Kind != parser.HeadWord {
		return nil
	}
	parts = append(parts, fenced("lcc", r.term(heads[0])))
	for _, file := range r.Spec.Files {
		for _, item := range file.Items {
			if clause, ok := item.(*parser.Clause); ok && clause.Head.Role.Pos == heads[0].Pos && clause.Doc != nil {
				parts = append(parts, plain(strings.Join(clause.Doc, "\n")))
			}
		}
	}
	if outcomes := r.outcomes(o.Name); outcomes != nil {
		parts = append(parts, "Outcomes: "+plain(strings.Join(outcomes, ", "))+".")
	}
	return parts
}

// outcomes returns nil for a role that is not known to be an entry role.
func (r *request) outcomes(role string) []string {
	if e := r.explanation(); e != nil {
		for _, m := range e.pkg.Machines {
			if m.Role.Name == role {
				return m.Outcomes
			}
		}
	}
	return nil
}

// directiveAt returns what follows "lcc:" in the directive that holds an offset.
func (r *request) directiveAt(offset int) (parser.Span, bool) {
	for _, c := range r.File.Comments {
		if c.Pos.Offset <= offset && offset <= c.End.Offset {
			return c.Directive()
		}
	}
	return parser.Span{}, false
}

// formAt returns the directive whose name is at an offset.
func (r *request) formAt(offset int) (source.Form, parser.Span, bool) {
	span, ok := r.directiveAt(offset)
	if !ok {
		return source.Form{}, span, false
	}
	name := parser.LeadingWord(r.File.Source.Text[span.Pos.Offset:span.End.Offset])
	span.End = span.Pos.Advance(len(name))
	form, ok := source.FindForm(name)
	return form, span, ok && offset <= span.End.Offset
}

func describeForm(form source.Form) string {
	return form.Summary + "\n\n" + fenced("lcc", "//lcc:"+form.Name+" "+form.Example)
}

func markdown(text string) *protocol.MarkupContent {
	return &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: text}
}

// fenced returns a block of code, whose fence is longer than any in the code.
func fenced(language, code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += "`"
	}
	return fence + language + "\n" + code + "\n" + fence
}

// plain keeps an author's text from being read as Markdown.
func plain(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\\`*_[]<>#|~&!", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
