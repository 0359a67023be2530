package lsp

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/symbols"
	"github.com/lccgen/lccgen/internal/workspace"
	"github.com/lccgen/lccgen/parser"
)

var quotedInHint = regexp.MustCompile(`"([^" ]+)"`)

// A repairer finds the fixes of a syntax error by trial, and keeps those that leave fewer errors.
type repairer struct {
	*symbols.File
	errors int
	fixes  []quickFix
}

// repair tries each symbol that the hint quotes, before the faulty word and in its place. If none
// will do, it tries to leave out a symbol at which the fault or one of its notes points.
func repair(file *symbols.File, fault *diag.Diagnostic) []quickFix {
	r := &repairer{File: file, errors: countErrors(file.Source.Text)}
	faulty, isWord := r.wordAt(fault.Pos)
	for _, match := range quotedInHint.FindAllStringSubmatch(fault.Hint, -1) {
		symbol := match[1]
		if words, _ := parser.Words(&diag.File{Text: symbol}); len(words) != 1 || !isSymbol(words[0]) {
			continue
		}
		if _, isMisspelt := diag.Nearest(faulty.Text, []string{symbol}); isWord && isMisspelt && r.replace(faulty, symbol) {
			continue
		}
		if !r.insert(fault.Pos, symbol) && isWord && isSymbol(faulty) {
			r.replace(faulty, symbol)
		}
	}
	places := []diag.Pos{fault.Pos}
	for _, note := range fault.Notes {
		places = append(places, note.Pos)
	}
	for _, pos := range places {
		if w, ok := r.wordAt(pos); ok && isSymbol(w) && r.fixes == nil {
			r.try("Remove "+r.written(w), w.Pos.Offset, w.End.Offset, "")
		}
	}
	return r.fixes
}

func isSymbol(w parser.Word) bool {
	return w.Kind == parser.MarkWord || w.Kind == parser.KeywordWord || w.Kind == parser.OperatorWord
}

func countErrors(text string) int {
	var faults diag.List
	parser.Parse(&diag.File{Text: text}, &faults)
	return faults.Errors().Len()
}

func (r *repairer) wordAt(pos diag.Pos) (parser.Word, bool) {
	if words := r.WordsBefore(pos.Offset + 1); len(words) > 0 && words[len(words)-1].Pos == pos {
		return words[len(words)-1], true
	}
	return parser.Word{}, false
}

func (r *repairer) written(w parser.Word) string { return r.Source.Text[w.Pos.Offset:w.End.Offset] }

// insert puts a symbol just after the word before pos, and so on that word's line.
func (r *repairer) insert(pos diag.Pos, symbol string) bool {
	at, text := pos.Offset, symbol
	if words := r.WordsBefore(at); len(words) > 0 {
		at = words[len(words)-1].End.Offset
	}
	if !strings.ContainsAny(symbol, ")]},") {
		text = " " + symbol
	}
	return r.try("Add "+symbol, at, at, text)
}

func (r *repairer) replace(w parser.Word, symbol string) bool {
	return r.try(fmt.Sprintf("Replace %s with %s", r.written(w), symbol), w.Pos.Offset, w.End.Offset, symbol)
}

func (r *repairer) try(title string, start, end int, text string) bool {
	// A keyword must not run into the words around it.
	if word := strings.TrimSpace(text); parser.LeadingWord(word) != "" {
		if text == word && start > 0 && !parser.IsSpace(rune(r.Source.Text[start-1])) {
			text = " " + text
		}
		if parser.LeadingWord(r.Source.Text[end:]) != "" {
			text += " "
		}
	}
	edit := workspace.Edit{File: r.Source, Start: start, End: end, Text: text}
	mends := countErrors(workspace.Apply(r.Source, edit)) < r.errors
	if mends {
		r.fixes = append(r.fixes, quickFix{title, edit})
	}
	return mends
}
