package lsp

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/output"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/symbols"
	"github.com/lccgen/lccgen/internal/workspace"
)

// A document is a spec that is open in the editor.
type document struct {
	uri     uri.URI
	path    string
	version int32
	text    string

	snapshot    *snapshot
	cancelCheck context.CancelFunc
	// explanation is of the latest text that compiled, so that types are still shown while a step is half typed.
	explanation atomic.Pointer[explanation]
}

// A snapshot is a document at one moment. It is safe for concurrent use.
type snapshot struct {
	document *document
	version  int32
	uris     map[string]uri.URI // of the open files, by path
	// view reads the files when it is first called.
	view func() *workspace.View
	// explain compiles them.
	explain func() *explanation
	// loaded is the view, once it has been read.
	loaded atomic.Pointer[workspace.View]
	// faults are the latest that have been published.
	faults atomic.Pointer[diag.List]
}

// pathOf gives a buffer that has no file a path in a directory that does not exist.
func pathOf(u uri.URI) string {
	if u.IsFile() {
		return source.RealPath(filepath.Clean(u.FsPath()))
	}
	return source.RealPath(filepath.Join(os.TempDir(), "lccgen-unsaved", url.QueryEscape(string(u))+".lcc"))
}

func (s *server) DidOpen(_ context.Context, params *protocol.DidOpenTextDocumentParams) error {
	item := params.TextDocument
	if old := s.documents[item.URI]; old != nil {
		old.cancelCheck()
	}
	d := &document{uri: item.URI, path: pathOf(item.URI), version: item.Version, text: item.Text, cancelCheck: func() {}}
	s.documents[d.uri] = d
	s.workspace = workspace.New(s.Parse) // its go:generate line may be new too
	s.refresh(d.path)
	return nil
}

func (s *server) DidChange(_ context.Context, params *protocol.DidChangeTextDocumentParams) error {
	d, err := s.find(params.TextDocument.URI)
	if err != nil {
		return err
	}
	d.version = params.TextDocument.Version
	for _, change := range params.ContentChanges {
		switch change := change.(type) {
		case *protocol.TextDocumentContentChangeWholeDocument:
			d.text = change.Text
		case *protocol.TextDocumentContentChangePartial:
			lines := newLines(d.text, 0)
			start := lines.offset(change.Range.Start)
			d.text = d.text[:start] + change.Text + d.text[max(start, lines.offset(change.Range.End)):]
		}
	}
	s.refresh(d.path)
	return nil
}

func (s *server) DidClose(_ context.Context, params *protocol.DidCloseTextDocumentParams) error {
	d, err := s.find(params.TextDocument.URI)
	if err != nil {
		return err
	}
	d.cancelCheck()
	delete(s.documents, d.uri)
	s.refresh(d.path) // its unsaved edits are gone
	s.publish(context.Background(), &protocol.PublishDiagnosticsParams{URI: d.uri, Diagnostics: []protocol.Diagnostic{}})
	return nil
}

// DidSave is the only sign of a change to Go files that comes from a client which cannot watch them.
func (s *server) DidSave(context.Context, *protocol.DidSaveTextDocumentParams) error {
	if !s.canWatch {
		s.reload()
	}
	return nil
}

func (s *server) DidChangeWatchedFiles(_ context.Context, params *protocol.DidChangeWatchedFilesParams) error {
	if slices.ContainsFunc(params.Changes, func(e protocol.FileEvent) bool { return !strings.HasSuffix(string(e.URI), output.Suffix) }) {
		s.reload()
	}
	return nil
}

// reload checks every document against what is on disk now.
func (s *server) reload() {
	s.workspace = workspace.New(s.Parse)
	s.renew(func(*document) bool { return true })
}

// refresh checks the documents that may depend on the text of a file.
func (s *server) refresh(path string) {
	s.renew(func(d *document) bool {
		if d.path == path {
			return true
		}
		view := d.snapshot.loaded.Load()
		return view == nil || view.Index.File(path) != nil || view.Spec.Directives.Follows != nil
	})
}

func (s *server) renew(isStale func(*document) bool) {
	texts, uris, w := workspace.Texts{}, map[string]uri.URI{}, s.workspace
	for _, d := range s.documents {
		texts[d.path], uris[d.path] = d.text, d.uri
	}
	for _, d := range s.documents {
		if !isStale(d) {
			continue
		}
		texts, uris := texts, uris
		if uris[d.path] != d.uri { // the file is also open through a link
			texts, uris = maps.Clone(texts), maps.Clone(uris)
			texts[d.path], uris[d.path] = d.text, d.uri
		}
		next := &snapshot{document: d, version: d.version, uris: uris}
		next.view = sync.OnceValue(func() *workspace.View {
			next.loaded.Store(w.View(d.path, texts))
			return next.loaded.Load()
		})
		next.explain = sync.OnceValue(func() *explanation { return newExplanation(next.view()) })
		d.cancelCheck()
		ctx, cancel := context.WithCancel(context.Background())
		d.snapshot, d.cancelCheck = next, cancel
		go s.check(ctx, next)
	}
}

func (s *server) find(u uri.URI) (*document, error) {
	if d := s.documents[u]; d != nil {
		return d, nil
	}
	return nil, jsonrpc2.NewError(jsonrpc2.InvalidParams, fmt.Sprintf("%s is not open", u))
}

// A request is a question about one snapshot.
type request struct {
	*workspace.View
	*mapper
	snapshot *snapshot
}

// begin returns the present state of a document, and lets the server read on while the request is answered.
func (s *server) begin(ctx context.Context, id protocol.TextDocumentIdentifier) (*request, error) {
	d, err := s.find(id.URI)
	if err != nil {
		return nil, err
	}
	now := d.snapshot
	jsonrpc2.Async(ctx)
	return now.request(), nil
}

func (s *snapshot) request() *request { return &request{s.view(), newMapper(s.uris), s} }

// beginAt is begin for a request about the name at a position, which is nil if there is none or after an error.
func (s *server) beginAt(ctx context.Context, at protocol.TextDocumentPositionParams) (*request, *symbols.Occurrence, error) {
	r, err := s.begin(ctx, at.TextDocument)
	if err != nil {
		return nil, nil, err
	}
	return r, r.File.At(r.offset(at.Position)), nil
}

func (r *request) offset(p protocol.Position) int { return r.lines(r.File.Source).offset(p) }

// lineBreak returns the one that the document uses.
func (r *request) lineBreak() string {
	if strings.Contains(r.File.Source.Text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
