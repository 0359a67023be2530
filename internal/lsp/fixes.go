package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/workspace"
	"github.com/lccgen/lccgen/parser"
)

// A quickFix is one way to mend a fault.
type quickFix struct {
	title string
	workspace.Edit
}

// CodeAction offers the fixes of the faults that are shown on the lines of a range.
func (s *server) CodeAction(ctx context.Context, params *protocol.CodeActionParams) ([]protocol.CommandOrCodeAction, error) {
	r, err := s.begin(ctx, params.TextDocument)
	if err != nil {
		return nil, err
	}
	faults := r.snapshot.faults.Load()
	if faults == nil { // the check is still running, and the editor asks again when it has ended
		_, faults = r.Compile()
	}
	actions, offered := []protocol.CommandOrCodeAction{}, map[quickFix]bool{}
	for _, fault := range faults.Sorted() {
		place := r.rangeOf(r.placeOf(fault))
		if !r.isShown(fault) || place.End.Line < params.Range.Start.Line || place.Start.Line > params.Range.End.Line {
			continue
		}
		for _, fix := range r.fixesOf(fault) {
			if !offered[fix] {
				offered[fix] = true
				actions = append(actions, &protocol.CodeAction{
					Title: fix.title, Kind: new(protocol.CodeActionKindQuickFix), Diagnostics: []protocol.Diagnostic{r.diagnostic(fault)}, Edit: r.workspaceEdit(fix.Edit),
				})
			}
		}
	}
	return actions, nil
}

func (r *request) fixesOf(fault *diag.Diagnostic) (fixes []quickFix) {
	for _, fix := range fault.Fixes {
		switch fix.Kind {
		case diag.Replace:
			if at := findWord(fault.Pos, fix.Old); at >= 0 && !workspace.InLibrary(fault.Pos.File) {
				fixes = append(fixes, quickFix{fmt.Sprintf("Replace %s with %s", fix.Old, fix.New), workspace.Edit{File: fault.Pos.File, Start: at, End: at + len(fix.Old), Text: fix.New}})
			}
		case diag.AddDirective:
			fixes = append(fixes, quickFix{"Add " + fix.New, r.addDirective(fix.New)})
		case diag.Declare:
			if edit := r.declare(fix.Old, fix.New); !workspace.InLibrary(edit.File) {
				fixes = append(fixes, quickFix{"Declare " + fix.New, edit})
			}
		}
	}
	if fixes == nil && fault.Pos.File == r.File.Source && slices.Contains(r.SyntaxFaults.Sorted(), fault) {
		return repair(r.File, fault)
	}
	return fixes
}

// findWord returns the offset of the first whole word from pos on that is the given one, or -1.
func findWord(pos diag.Pos, word string) int {
	if !pos.IsValid() || word == "" {
		return -1
	}
	text := pos.File.Text
	for at := pos.Offset; ; at++ {
		i := strings.Index(text[at:], word)
		if i < 0 {
			return -1
		}
		at += i
		if continues := parser.LeadingWord("a"+text[at+len(word):]) != "a"; !continues && wordStart(text[:at]) == at {
			return at
		}
	}
}

// addDirective puts a line after the last directive at the head of the document, or else above its first item.
func (r *request) addDirective(line string) workspace.Edit {
	for _, c := range slices.Backward(r.File.Comments) {
		if _, ok := c.Directive(); ok && len(r.File.WordsBefore(c.Pos.Offset)) == 0 {
			return workspace.Edit{File: r.File.Source, Start: c.End.Offset, End: c.End.Offset, Text: r.lineBreak() + line}
		}
	}
	return r.addAboveItems(line)
}

// addAboveItems leaves the comment just above the first clause with that clause.
func (r *request) addAboveItems(line string) workspace.Edit {
	at := r.File.Source.Start()
	if len(r.File.Words) > 0 {
		at = r.File.Words[0].Pos
	}
	for _, c := range slices.Backward(r.File.Comments) {
		if c.Pos.Offset < at.Offset && c.End.Line >= at.Line-1 {
			at = c.Pos
		}
	}
	return workspace.Edit{File: r.File.Source, Start: at.Offset, End: at.Offset, Text: line + r.lineBreak() + r.lineBreak()}
}

func (r *request) declare(role, line string) workspace.Edit {
	for _, file := range r.Spec.Files {
		for _, item := range file.Items {
			if old, ok := item.(*parser.RoleDecl); ok && old.Role.Text == role {
				return workspace.Edit{File: file.Source, Start: old.Pos.Offset, End: old.End.Offset, Text: line}
			}
		}
	}
	return r.addAboveItems(line)
}
