package lsp

import (
	"context"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/format"
)

// Formatting changes nothing in a file with a syntax error, which a diagnostic shows already.
func (s *server) Formatting(ctx context.Context, params *protocol.DocumentFormattingParams) ([]protocol.TextEdit, error) {
	r, err := s.begin(ctx, params.TextDocument)
	if err != nil {
		return nil, err
	}
	file := r.File.Source
	text, ok := format.Source(file, r.Target.Sets, new(diag.List))
	text = strings.ReplaceAll(text, "\n", r.lineBreak()) // the editor owns the file's line endings
	if !ok || text == file.Text {
		return []protocol.TextEdit{}, nil
	}
	// The lines that are the same at both ends are left alone, so that a cursor or a mark there stays where it is.
	old, next := strings.SplitAfter(file.Text, "\n"), strings.SplitAfter(text, "\n")
	start, end := 0, len(file.Text)
	for len(old) > 0 && len(next) > 0 && old[0] == next[0] {
		start += len(old[0])
		old, next = old[1:], next[1:]
	}
	for len(old) > 0 && len(next) > 0 && old[len(old)-1] == next[len(next)-1] {
		end -= len(old[len(old)-1])
		old, next = old[:len(old)-1], next[:len(next)-1]
	}
	return []protocol.TextEdit{{Range: r.between(file, start, end), NewText: strings.Join(next, "")}}, nil
}
