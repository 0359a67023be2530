package lsp

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/workspace"
	"github.com/lccgen/lccgen/parser"
)

// lines converts between offsets in a text and the protocol's positions, whose columns count units of UTF-16.
type lines struct {
	text   string
	starts []int
	// last is the latest result of position. To go on from it keeps a long line from being counted once for each of its words.
	last struct {
		protocol.Position
		offset int
	}
}

// newLines leaves out what comes before the offset first.
func newLines(text string, first int) *lines {
	l := &lines{text: text, starts: []int{first}}
	l.last.offset = first
	for i := first; i < len(text); i++ {
		if text[i] == '\n' || text[i] == '\r' && !strings.HasPrefix(text[i:], "\r\n") {
			l.starts = append(l.starts, i+1)
		}
	}
	return l
}

func (l *lines) position(offset int) protocol.Position {
	offset = min(max(offset, l.starts[0]), len(l.text))
	line, isStart := slices.BinarySearch(l.starts, offset)
	if !isStart {
		line--
	}
	if uint32(line) != l.last.Line {
		l.last.Position, l.last.offset = protocol.Position{Line: uint32(line)}, l.starts[line]
	}
	if offset < l.last.offset {
		l.last.Character -= width(l.text[offset:l.last.offset])
	} else {
		l.last.Character += width(l.text[l.last.offset:offset])
	}
	l.last.offset = offset
	return l.last.Position
}

func width(text string) (units uint32) {
	for _, r := range text {
		units += uint32(utf16.RuneLen(r))
	}
	return units
}

// offset takes a position beyond the end of its line, or of the text, for that end.
func (l *lines) offset(p protocol.Position) int {
	if int(p.Line) >= len(l.starts) {
		return len(l.text)
	}
	start, units := l.starts[p.Line], 0
	for i, r := range l.text[start:] {
		if units >= int(p.Character) || r == '\n' || r == '\r' {
			return start + i
		}
		units += utf16.RuneLen(r)
	}
	return len(l.text)
}

// A mapper gives the places of the compiler as the protocol has them.
type mapper struct {
	open  map[string]uri.URI
	files map[*diag.File]*lines
	uris  map[*diag.File]uri.URI
}

func newMapper(open map[string]uri.URI) *mapper {
	return &mapper{open, map[*diag.File]*lines{}, map[*diag.File]uri.URI{}}
}

func (m *mapper) lines(file *diag.File) *lines {
	if m.files[file] == nil {
		first := 0
		if m.open[file.Name] == "" {
			first = file.Start().Offset // an editor drops a byte-order mark when it opens the file
		}
		m.files[file] = newLines(file.Text, first)
	}
	return m.files[file]
}

func (m *mapper) between(file *diag.File, start, end int) protocol.Range {
	return protocol.Range{Start: m.lines(file).position(start), End: m.lines(file).position(end)}
}

func (m *mapper) rangeOf(span parser.Span) protocol.Range {
	return m.between(span.Pos.File, span.Pos.Offset, span.End.Offset)
}

func (m *mapper) location(span parser.Span) protocol.Location {
	return protocol.Location{URI: m.uriOf(span.Pos.File), Range: m.rangeOf(span)}
}

func (m *mapper) uriOf(file *diag.File) uri.URI {
	switch {
	case m.uris[file] != "":
	case m.open[file.Name] != "":
		m.uris[file] = m.open[file.Name]
	case workspace.InLibrary(file):
		m.uris[file] = uri.File(copyOut(file))
	default:
		m.uris[file] = uri.File(file.Name)
	}
	return m.uris[file]
}

// copyOut returns the path of a read-only copy of a library file, which an editor can open. If the
// copy cannot be made, the editor says that the path is missing when the user goes there.
func copyOut(file *diag.File) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	hash := sha256.Sum256([]byte(file.Text))
	path := filepath.Join(cache, "lccgen", fmt.Sprintf("%x", hash[:6]), filepath.FromSlash(file.Name))
	if _, err := os.Stat(path); err != nil && os.MkdirAll(filepath.Dir(path), 0o777) == nil {
		_ = os.WriteFile(path, []byte(file.Text), 0o444)
	}
	return path
}

func (m *mapper) workspaceEdit(edits ...workspace.Edit) *protocol.WorkspaceEdit {
	changes := map[uri.URI][]protocol.TextEdit{}
	for _, e := range edits {
		changes[m.uriOf(e.File)] = append(changes[m.uriOf(e.File)], protocol.TextEdit{Range: m.between(e.File, e.Start, e.End), NewText: e.Text})
	}
	return &protocol.WorkspaceEdit{Changes: changes}
}
