package lsp

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// tokenTypes are the protocol's standard names for colours.
var tokenTypes = []string{"comment", "macro", "keyword", "operator", "number", "string", "variable", "enumMember", "function", "event", "type"}

var (
	wordTypes = map[parser.WordKind]string{
		parser.KeywordWord: "keyword", parser.OperatorWord: "operator", parser.NumberWord: "number", parser.StringWord: "string",
		parser.VariableWord: "variable", parser.DataWord: "enumMember",
	}
	subjectTypes = map[source.Subject]string{
		source.VariableSubject: "variable", source.ParameterSubject: "variable", source.GoalSubject: "function", source.MessageSubject: "event",
		source.RoleSubject: "type", source.OutcomeSubject: "enumMember", source.FileSubject: "string",
	}
)

// A token is a stretch of text that has one colour.
type token struct {
	start, end int
	typ        string
}

// SemanticTokensFull colours a spec in the editors that have no grammar for LCC.
func (s *server) SemanticTokensFull(ctx context.Context, params *protocol.SemanticTokensParams) (*protocol.SemanticTokens, error) {
	r, err := s.begin(ctx, params.TextDocument)
	if err != nil {
		return nil, err
	}
	file, data := r.File.Source, []uint32{}
	var previous protocol.Position
	for _, t := range r.tokens() {
		// Not every editor takes a token of several lines.
		for start := t.start; start < t.end; start++ {
			end := t.end
			if i := strings.IndexAny(file.Text[start:end], "\r\n"); i >= 0 {
				end = start + i
			}
			if at := r.between(file, start, end); end > start {
				if at.Start.Line != previous.Line {
					previous.Character = 0
				}
				data = append(data, at.Start.Line-previous.Line, at.Start.Character-previous.Character, at.End.Character-at.Start.Character, uint32(slices.Index(tokenTypes, t.typ)), 0)
				previous = at.Start
			}
			start = end
		}
	}
	return &protocol.SemanticTokens{Data: data}, nil
}

// tokens returns the tokens of the document in order.
func (r *request) tokens() (tokens []token) {
	add := func(start, end int, typ string) {
		if typ != "" {
			tokens = append(tokens, token{start, end, typ})
		}
	}
	for _, w := range r.File.Words {
		typ := wordTypes[w.Kind]
		if named := r.File.From(w.End.Offset); len(named) > 0 && named[0].Span == w.Span && named[0].Subject != source.NoSubject {
			typ = subjectTypes[named[0].Subject]
		}
		add(w.Pos.Offset, w.End.Offset, typ)
	}
	for _, c := range r.File.Comments {
		if _, isDirective := c.Directive(); !isDirective {
			add(c.Pos.Offset, c.End.Offset, "comment")
			continue
		}
		at := c.Pos.Offset
		for _, o := range r.File.From(at + 1) {
			if o.End.Offset > c.End.Offset {
				break
			}
			if typ := subjectTypes[o.Subject]; typ != "" {
				add(at, o.Pos.Offset, "macro")
				add(o.Pos.Offset, o.End.Offset, typ)
				at = o.End.Offset
			}
		}
		add(at, c.End.Offset, "macro")
	}
	slices.SortStableFunc(tokens, func(a, b token) int { return a.start - b.start })
	return tokens
}
