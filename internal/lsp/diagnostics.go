package lsp

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// check publishes the faults of a snapshot, unless ctx ends first.
func (s *server) check(ctx context.Context, now *snapshot) {
	show := func(ctx context.Context, faults *diag.List) {
		r := now.request()
		params := &protocol.PublishDiagnosticsParams{URI: now.document.uri, Version: protocol.NewOptional(now.version), Diagnostics: []protocol.Diagnostic{}}
		for _, fault := range faults.Sorted() {
			if r.isShown(fault) {
				params.Diagnostics = append(params.Diagnostics, r.diagnostic(fault))
			}
		}
		now.faults.Store(faults)
		s.publish(ctx, params)
	}
	defer func() {
		if fault := recover(); fault != nil {
			failed := protocol.Diagnostic{Severity: protocol.DiagnosticSeverityError, Message: protocol.String(s.internalError(fault).Error())}
			s.publish(ctx, &protocol.PublishDiagnosticsParams{URI: now.document.uri, Diagnostics: []protocol.Diagnostic{failed}})
		}
	}()
	view := now.view()

	// To show each stage's faults as it ends would make the checker's reports flicker with every key.
	var soFar atomic.Pointer[diag.List]
	soFar.Store(view.SyntaxFaults)
	shown := make(chan struct{})
	interim := time.AfterFunc(s.Patience, func() {
		defer close(shown)
		show(ctx, soFar.Load())
	})
	defer interim.Stop()

	if ctx.Err() != nil {
		return
	}
	_, faults := view.Compile()
	soFar.Store(faults)
	if explained := now.explain(); explained != nil {
		now.document.explanation.Store(explained)
	}
	faults = view.Check(func() bool { return ctx.Err() != nil })
	if !interim.Stop() {
		<-shown
	}
	if ctx.Err() == nil {
		show(ctx, faults)
	}
}

// publish sends nothing once ctx has ended, so the faults of an older text never follow those of a newer one.
func (s *server) publish(ctx context.Context, params *protocol.PublishDiagnosticsParams) {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	if ctx.Err() != nil {
		return
	}
	if err := s.client.PublishDiagnostics(context.WithoutCancel(ctx), params); err != nil {
		s.Log.Debug("diagnostics were not sent", "error", err)
	}
}

// isShown leaves out the warnings of other files. Their errors are shown, since they stop this spec from being generated.
func (r *request) isShown(fault *diag.Diagnostic) bool {
	return fault.Pos.File == r.File.Source || fault.Severity == diag.Error
}

func (r *request) diagnostic(fault *diag.Diagnostic) protocol.Diagnostic {
	d := protocol.Diagnostic{Severity: protocol.DiagnosticSeverityError, Source: protocol.NewOptional("lccgen")}
	if fault.Severity == diag.Warning {
		d.Severity = protocol.DiagnosticSeverityWarning
	}
	relate := func(pos diag.Pos, message string) {
		place := protocol.Location{URI: r.snapshot.document.uri, Range: d.Range}
		if isInSpec(pos) {
			place = r.location(r.extent(pos))
		}
		d.RelatedInformation = append(d.RelatedInformation, protocol.DiagnosticRelatedInformation{Location: place, Message: message})
	}
	message := fault.Message
	d.Range = r.rangeOf(r.placeOf(fault))
	if fault.Pos.File != r.File.Source && fault.Pos.IsValid() {
		message = fmt.Sprintf("%s:%d:%d: %s", filepath.Base(fault.Pos.File.Name), fault.Pos.Line, fault.Pos.Col, message)
		relate(fault.Pos, "the error is here")
	}
	if fault.Hint != "" {
		message += "\nhint: " + fault.Hint
	}
	d.Message = protocol.String(message)
	for _, note := range fault.Notes {
		relate(note.Pos, note.Message)
	}
	for i, row := range fault.Conversation {
		relate(row.Pos, strings.TrimSpace(fmt.Sprintf("%d. %s: %s", i+1, row.Who, row.What)))
	}
	return d
}

// isInSpec is false for a place in a -set flag.
func isInSpec(pos diag.Pos) bool { return pos.IsValid() && pos.File.Name != source.FlagFile }

// placeOf returns where the document shows a fault. For one of another file, that is the nearest place that its report names.
func (r *request) placeOf(fault *diag.Diagnostic) parser.Span {
	places := []diag.Pos{fault.Pos}
	for _, note := range fault.Notes {
		places = append(places, note.Pos)
	}
	for _, o := range r.Index.All(source.FileSubject) {
		places = append(places, o.Pos)
	}
	for _, pos := range places {
		if pos.File == r.File.Source {
			return r.extent(pos)
		}
	}
	return r.extent(r.File.Source.Start())
}

// extent returns the word that begins at pos, since the compiler says only where a fault begins. For an agent, it includes the role.
func (r *request) extent(pos diag.Pos) parser.Span {
	rest := pos.File.Text[pos.Offset:]
	span := parser.Span{Pos: pos, End: pos.Advance(max(len(parser.LeadingWord(rest)), len(parser.LeadingQuoted(rest))))}
	f := r.Index.File(pos.File.Name)
	if f == nil || f.Source != pos.File {
		return span
	}
	if o := f.At(pos.Offset); o != nil && o.Pos.Offset == pos.Offset {
		return o.Span
	}
	if words := f.Words[len(f.WordsBefore(pos.Offset)):]; len(words) > 2 && words[0].Pos.Offset == pos.Offset && words[2].IsRole() {
		span.End = words[2].End
	} else if len(words) > 0 && words[0].Pos.Offset == pos.Offset {
		span.End = words[0].End
	}
	return span
}
