// Package lsp is the language server: it tells an editor what the compiler knows of the specs that are open.
//
// Notifications are handled one at a time, in order. Each change gives a document a new view, which never changes. So a
// request takes the view that it is about and is then answered beside later ones, and a check runs until a newer one cancels it.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/lccgen/lccgen/internal/workspace"
)

// Config says how a server works.
type Config struct {
	Version string
	Parse   workspace.Parser
	// Log is told of the server's own faults.
	Log *slog.Logger
	// Patience is how long a check may run before the faults that it has found so far are shown, in place of those of the text before.
	Patience time.Duration
}

type server struct {
	protocol.UnimplementedServer
	Config
	client protocol.Client

	// Only the goroutine that reads messages uses these.
	workspace *workspace.Workspace
	documents map[uri.URI]*document
	canWatch  bool
	shutDown  bool

	exited     chan error
	publishing sync.Mutex
}

// ErrNoShutdown is the error of [Serve] for a client that told the server to exit without asking it to shut down.
var ErrNoShutdown = errors.New("the editor sent exit before shutdown")

// Serve answers one client, until that says exit or closes the connection.
func Serve(ctx context.Context, stream io.ReadWriteCloser, config Config) error {
	conn := jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(stream), jsonrpc2.WithCodec(codec{}))
	s := &server{
		Config: config, client: protocol.ClientDispatcher(conn), exited: make(chan error, 1),
		workspace: workspace.New(config.Parse), documents: map[uri.URI]*document{},
	}
	// protocol.NewServer would handle changes to a document at the same time, and so in any order. Its CancelHandler
	// is left out too: no context may derive from a request's, since jsonrpc2 uses that again once the handler has returned.
	conn.Go(ctx, s.guard(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler)))
	select {
	case err := <-s.exited:
		return err
	case <-conn.Done():
		s.cancelChecks()
		return conn.Err()
	}
}

// codec has the library's own JSON, which knows the protocol's unions.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

// guard keeps the connection open after a panic, or an error in a notification, either of which would end it.
func (s *server) guard(handler jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (result any, err error) {
		if s.shutDown && request.IsCall() {
			return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server has been shut down")
		}
		defer func() {
			if fault := recover(); fault != nil {
				err = s.internalError(fault)
			}
			if err != nil && !request.IsCall() {
				s.Log.Debug("a notification was ignored", "method", request.Method(), "error", err)
				err = nil
			}
		}()
		return handler(ctx, request)
	}
}

func (s *server) internalError(fault any) error {
	s.Log.Error("internal error", "panic", fault, "stack", string(debug.Stack()))
	return fmt.Errorf("internal error in lccgen: %v", fault)
}

func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	if w := params.Capabilities.Workspace; w != nil && w.DidChangeWatchedFiles != nil {
		dynamic := w.DidChangeWatchedFiles.DynamicRegistration
		s.canWatch = dynamic != nil && *dynamic
	}
	const yes = protocol.Boolean(true)
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "lccgen", Version: protocol.NewOptional(s.Version)},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync:           &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindIncremental), Save: yes},
			CompletionProvider:         &protocol.CompletionOptions{TriggerCharacters: []string{":", "(", "."}},
			HoverProvider:              yes,
			DefinitionProvider:         yes,
			ReferencesProvider:         yes,
			DocumentHighlightProvider:  yes,
			DocumentSymbolProvider:     yes,
			DocumentFormattingProvider: yes,
			CodeActionProvider:         &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix}},
			RenameProvider:             &protocol.RenameOptions{PrepareProvider: new(true)},
			SemanticTokensProvider:     &protocol.SemanticTokensOptions{Legend: protocol.SemanticTokensLegend{TokenTypes: tokenTypes, TokenModifiers: []string{}}, Full: yes},
		},
	}, nil
}

// Initialized asks to be told of the files that a check depends on.
func (s *server) Initialized(ctx context.Context, _ *protocol.InitializedParams) error {
	if !s.canWatch {
		return nil
	}
	jsonrpc2.Async(ctx) // or the client's answer could not be read
	options, err := protocol.Marshal(protocol.DidChangeWatchedFilesRegistrationOptions{
		Watchers: []protocol.FileSystemWatcher{{GlobPattern: protocol.Pattern("**/*.{lcc,go,mod,work}")}},
	})
	if err != nil {
		return err
	}
	return s.client.RegisterCapability(context.Background(), &protocol.RegistrationParams{
		Registrations: []protocol.Registration{{ID: "files", Method: protocol.MethodWorkspaceDidChangeWatchedFiles, RegisterOptions: options}},
	})
}

func (s *server) Shutdown(context.Context) error {
	s.shutDown = true
	s.cancelChecks()
	return nil
}

func (s *server) Exit(context.Context) error {
	var err error
	if !s.shutDown {
		err = ErrNoShutdown
	}
	s.cancelChecks()
	select {
	case s.exited <- err:
	default: // it has been said before
	}
	return nil
}

func (s *server) cancelChecks() {
	for _, d := range s.documents {
		d.cancelCheck()
	}
}
