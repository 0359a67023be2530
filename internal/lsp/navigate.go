package lsp

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/symbols"
	"github.com/lccgen/lccgen/parser"
)

func (s *server) Definition(ctx context.Context, params *protocol.DefinitionParams) (protocol.DefinitionResult, error) {
	r, o, err := s.beginAt(ctx, params.TextDocumentPositionParams)
	if o == nil {
		return nil, err
	}
	if o.Subject == source.FileSubject {
		file, err := r.Spec.Open(r.File.Source, o.Name)
		if err != nil {
			return nil, nil // a diagnostic says why
		}
		return protocol.LocationSlice{{URI: r.uriOf(file)}}, nil
	}
	found := r.Index.Definitions(o)
	if partners := r.partners(o, found); len(partners) > 0 {
		found = partners
	}
	return protocol.LocationSlice(r.locations(found)), nil
}

// partners returns those of the steps with the message of o whose addresses and arguments fit it. It needs a spec that compiles.
func (r *request) partners(o *symbols.Occurrence, steps []*symbols.Occurrence) (fitting []*symbols.Occurrence) {
	if len(steps) < 2 || o.Kind != parser.SentWord && o.Kind != parser.ReceivedWord {
		return nil
	}
	pkg, _ := r.Compile()
	if pkg == nil {
		return nil
	}
	fits := map[*symbols.Occurrence]bool{}
	for _, pair := range check.Partners(pkg.Protocol) {
		send, receive := r.Index.Step(pair.Send, false), r.Index.Step(pair.Receive, true)
		fits[send] = fits[send] || receive == o
		fits[receive] = fits[receive] || send == o
	}
	return slices.DeleteFunc(slices.Clone(steps), func(step *symbols.Occurrence) bool { return !fits[step] })
}

func (r *request) locations(occurrences []*symbols.Occurrence) (places []protocol.Location) {
	for _, o := range occurrences {
		places = append(places, r.location(o.Span))
	}
	return places
}

func (s *server) References(ctx context.Context, params *protocol.ReferenceParams) ([]protocol.Location, error) {
	r, o, err := s.beginAt(ctx, params.TextDocumentPositionParams)
	if o == nil {
		return nil, err
	}
	return r.locations(slices.DeleteFunc(r.References(o), func(o *symbols.Occurrence) bool {
		return !params.Context.IncludeDeclaration && (o.Declares || o.Kind == parser.HeadWord)
	})), nil
}

func (s *server) DocumentHighlight(ctx context.Context, params *protocol.DocumentHighlightParams) (highlights []protocol.DocumentHighlight, _ error) {
	r, o, err := s.beginAt(ctx, params.TextDocumentPositionParams)
	if o == nil {
		return nil, err
	}
	for _, reference := range r.Index.References(o) {
		if reference.Pos.File == r.File.Source {
			highlights = append(highlights, protocol.DocumentHighlight{Range: r.rangeOf(reference.Span)})
		}
	}
	return highlights, nil
}

func (s *server) PrepareRename(ctx context.Context, params *protocol.PrepareRenameParams) (protocol.PrepareRenameResult, error) {
	r, o, err := s.beginAt(ctx, params.TextDocumentPositionParams)
	if o == nil {
		return nil, err
	}
	if err := r.CanRename(o); err != nil {
		return nil, refusal(err.Error())
	}
	return &protocol.PrepareRenamePlaceholder{Range: r.rangeOf(o.Span), Placeholder: spell(r.Index.Meaning(o))}, nil
}

func (s *server) Rename(ctx context.Context, params *protocol.RenameParams) (*protocol.WorkspaceEdit, error) {
	r, o, err := s.beginAt(ctx, params.TextDocumentPositionParams)
	switch {
	case err != nil:
		return nil, err
	case o == nil:
		return nil, refusal("there is no name here")
	}
	edits, err := r.Rename(o, params.NewName)
	if err != nil {
		return nil, refusal(err.Error())
	}
	return r.workspaceEdit(edits...), nil
}

func refusal(reason string) error {
	return jsonrpc2.NewError(jsonrpc2.Code(protocol.LSPErrorCodesRequestFailed), reason)
}

// spell returns a name as a clause has it.
func spell(o *symbols.Occurrence) string {
	if o.Subject == source.VariableSubject {
		return o.Name
	}
	return (&parser.Term{Kind: parser.Atom, Text: o.Name}).String()
}

// DocumentSymbol lists the clauses, each with its sends, receives and role calls.
func (s *server) DocumentSymbol(ctx context.Context, params *protocol.DocumentSymbolParams) (protocol.DocumentSymbolResult, error) {
	r, err := s.begin(ctx, params.TextDocument)
	if err != nil {
		return nil, err
	}
	outline := protocol.DocumentSymbolSlice{}
	var open *symbols.Clause
	for _, o := range r.File.Occurrences {
		if o.Clause == nil || o.Clause.Head == nil || o.Name == "" {
			continue
		}
		item := protocol.DocumentSymbol{Name: r.term(o), Kind: protocol.SymbolKindEvent, Range: r.rangeOf(o.Span), SelectionRange: r.rangeOf(o.Span)}
		switch {
		case o == o.Clause.Head:
			item.Kind, item.Range = protocol.SymbolKindClass, r.rangeOf(o.Clause.Span)
			outline, open = append(outline, item), o.Clause
			continue
		case o.Clause != open:
			continue
		case o.Kind == parser.SentWord:
			item.Detail = new(strings.TrimSpace("=> " + r.peer(o)))
		case o.Kind == parser.ReceivedWord:
			item.Detail = new(strings.TrimSpace("<= " + r.peer(o)))
		case o.Kind == parser.CallWord:
			item.Kind = protocol.SymbolKindFunction
		default:
			continue
		}
		clause := &outline[len(outline)-1]
		clause.Children = append(clause.Children, item)
	}
	return outline, nil
}

// wordsFrom returns the words of a file from an occurrence on.
func (r *request) wordsFrom(o *symbols.Occurrence) []parser.Word {
	f := r.Index.File(o.Pos.File.Name)
	return f.Words[len(f.WordsBefore(o.Pos.Offset)):]
}

// termSize returns how many words a name and its arguments take. It is 1 if the bracket is not closed soon.
func termSize(words []parser.Word) int {
	const most = 200
	depth := 0
	for i, w := range words[1:min(len(words), most)] {
		if w.Kind == parser.MarkWord && w.Text == "(" {
			depth++
		} else if depth == 0 || w.Clause != words[0].Clause {
			break
		} else if w.Kind == parser.MarkWord && w.Text == ")" {
			depth--
		}
		if depth == 0 {
			return i + 2
		}
	}
	return 1
}

// term returns a name in a clause with its arguments, as they are written but on one line.
func (r *request) term(o *symbols.Occurrence) string {
	words := r.wordsFrom(o)
	text := o.Pos.File.Text[o.Pos.Offset:words[termSize(words)-1].End.Offset]
	return strings.Join(strings.Fields(text), " ")
}

// peer returns the role in the address of a send or a receive, or "" if that is not written yet.
func (r *request) peer(message *symbols.Occurrence) string {
	const role = len([...]string{"=>", "a", "("})
	words := r.wordsFrom(message)
	if address := words[termSize(words):]; len(address) > role && address[role-1].Text == "(" {
		return address[role].Text
	}
	return ""
}
