package lsp_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/lccgen/lccgen/internal/cli"
	"github.com/lccgen/lccgen/internal/lsp"
)

// An editor is a client that talks to a server over a pipe, about the files of a temporary directory.
type editor struct {
	testing.TB
	protocol.Server
	conn     jsonrpc2.Conn
	dir      string
	texts    map[string]string // of the open files, by name
	versions map[string]int32
	ended    chan error

	mu        sync.Mutex
	changed   *sync.Cond
	published []protocol.PublishDiagnosticsParams
}

type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

// failer fails the test on an internal error, which the server only logs.
type failer struct{ testing.TB }

func (f failer) Write(line []byte) (int, error) {
	f.Errorf("the server logged: %s", line)
	return len(line), nil
}

// newEditor has a server that shows only the faults of whole checks.
func newEditor(t testing.TB) *editor { return newEditorWith(t, time.Hour) }

func newEditorWith(t testing.TB, patience time.Duration) *editor {
	ours, theirs := net.Pipe()
	e := &editor{TB: t, dir: t.TempDir(), texts: map[string]string{}, versions: map[string]int32{}, ended: make(chan error, 1)}
	e.changed = sync.NewCond(&e.mu)
	config := lsp.Config{Parse: cli.ParseTarget, Log: slog.New(slog.NewTextHandler(failer{t}, nil)), Patience: patience}
	go func() { e.ended <- lsp.Serve(context.Background(), theirs, config) }()
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(ours), jsonrpc2.WithCodec(codec{}))
	e.conn.Go(context.Background(), func(_ context.Context, request *jsonrpc2.Request) (any, error) {
		var params protocol.PublishDiagnosticsParams
		if request.Method() != protocol.MethodTextDocumentPublishDiagnostics {
			return nil, nil
		}
		err := protocol.Unmarshal(request.Params(), &params)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.published = append(e.published, params)
		e.changed.Broadcast()
		return nil, err
	})
	t.Cleanup(func() { e.conn.Close() })
	e.Server = protocol.ServerDispatcher(e.conn)
	_, err := e.Initialize(t.Context(), &protocol.InitializeParams{})
	e.must(err)
	e.must(e.Initialized(t.Context(), &protocol.InitializedParams{}))
	return e
}

func (e *editor) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *editor) id(name string) protocol.TextDocumentIdentifier {
	return protocol.TextDocumentIdentifier{URI: uri.File(filepath.Join(e.dir, name))}
}

// write puts a file on disk.
func (e *editor) write(name, text string) {
	path := filepath.Join(e.dir, name)
	e.must(os.MkdirAll(filepath.Dir(path), 0o777))
	e.must(os.WriteFile(path, []byte(text), 0o666))
}

// edit opens a file with a text, or replaces the text of one that is open. It does not save.
func (e *editor) edit(name, text string) {
	e.versions[name]++
	if _, isOpen := e.texts[name]; isOpen {
		e.change(name, &protocol.TextDocumentContentChangeWholeDocument{Text: text})
	} else {
		e.must(e.DidOpen(e.Context(), &protocol.DidOpenTextDocumentParams{
			TextDocument: protocol.TextDocumentItem{URI: e.id(name).URI, LanguageID: "lcc", Version: e.versions[name], Text: text},
		}))
	}
	e.texts[name] = text
}

func (e *editor) change(name string, changes ...protocol.TextDocumentContentChangeEvent) {
	e.must(e.DidChange(e.Context(), &protocol.DidChangeTextDocumentParams{
		TextDocument: protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.id(name), Version: e.versions[name]}, ContentChanges: changes,
	}))
}

// point opens a file whose text has ^ for the cursor, and returns that place.
func (e *editor) point(name, text string) protocol.TextDocumentPositionParams {
	e.Helper()
	before, after, ok := strings.Cut(text, "^")
	if !ok {
		e.Fatalf("no cursor in %s", text)
	}
	e.edit(name, before+after)
	line := before[strings.LastIndexByte(before, '\n')+1:]
	at := protocol.Position{Line: uint32(strings.Count(before, "\n")), Character: uint32(len(utf16.Encode([]rune(line))))}
	return protocol.TextDocumentPositionParams{TextDocument: e.id(name), Position: at}
}

// await returns the first diagnostics of a file's present version that pass a test, and forgets those for it up to them.
func (e *editor) await(name string, test func([]protocol.Diagnostic) bool) []protocol.Diagnostic {
	e.mu.Lock()
	defer e.mu.Unlock()
	for {
		i := slices.IndexFunc(e.published, func(p protocol.PublishDiagnosticsParams) bool { return p.URI == e.id(name).URI })
		if i < 0 {
			e.changed.Wait()
			continue
		}
		p := e.published[i]
		e.published = slices.Delete(e.published, i, i+1)
		if version, ok := p.Version.Get(); (!ok || version == e.versions[name]) && test(p.Diagnostics) {
			return p.Diagnostics
		}
	}
}

func (e *editor) diagnostics(name string) []protocol.Diagnostic {
	return e.await(name, func([]protocol.Diagnostic) bool { return true })
}

// faults returns the next diagnostics of a file, each as the text that it marks and the first line of its message.
func (e *editor) faults(name string) (faults []string) {
	for _, d := range e.diagnostics(name) {
		message, _, _ := strings.Cut(string(d.Message.(protocol.String)), "\n")
		if d.Severity == protocol.DiagnosticSeverityWarning {
			message = "warning: " + message
		}
		faults = append(faults, fmt.Sprintf("[%s] %s", cut(e.texts[name], d.Range), message))
	}
	return faults
}

func (e *editor) wantFaults(name string, want ...string) {
	e.Helper()
	if got := e.faults(name); !slices.EqualFunc(got, want, strings.HasPrefix) {
		e.Errorf("%s has the faults %q, want %q", name, got, want)
	}
}

// offsetOf converts a position as an editor does, with none of the server's code.
func offsetOf(text string, p protocol.Position) int {
	lines := strings.SplitAfter(text, "\n")
	before := utf16.Encode([]rune(lines[p.Line]))[:p.Character]
	return len(strings.Join(lines[:p.Line], "")) + len(string(utf16.Decode(before)))
}

func cut(text string, r protocol.Range) string {
	return text[offsetOf(text, r.Start):offsetOf(text, r.End)]
}

// read returns the name and the text of a file, from the editor if it is open.
func (e *editor) read(u uri.URI) (name, text string) {
	name, _ = filepath.Rel(e.dir, u.FsPath())
	if text, isOpen := e.texts[name]; isOpen {
		return name, text
	}
	data, err := os.ReadFile(u.FsPath())
	e.must(err)
	return name, string(data)
}

// describe gives places as file:line and the text that they mark, with commas between.
func (e *editor) describe(places ...protocol.Location) string {
	var all []string
	for _, place := range places {
		name, text := e.read(place.URI)
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s:%d %s", filepath.Base(name), place.Range.Start.Line+1, cut(text, place.Range))))
	}
	return strings.Join(all, ", ")
}

func applied(text string, edits []protocol.TextEdit) string {
	original := text
	slices.SortFunc(edits, func(a, b protocol.TextEdit) int {
		return offsetOf(original, b.Range.Start) - offsetOf(original, a.Range.Start)
	})
	for _, edit := range edits {
		text = text[:offsetOf(original, edit.Range.Start)] + edit.NewText + text[offsetOf(original, edit.Range.End):]
	}
	return text
}

// apply makes an edit, and opens the files that it changes.
func (e *editor) apply(edit *protocol.WorkspaceEdit) {
	for u, edits := range edit.Changes {
		name, text := e.read(u)
		e.edit(name, applied(text, edits))
	}
}
