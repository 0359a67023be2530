package parser

import "github.com/lccgen/lccgen/internal/diag"

// Tokens returns the extent of each word and symbol of a text, comments aside.
// It reports no errors; [Parse] does.
func Tokens(file *diag.File) []Span {
	p := &parser{file: &File{Source: file}, faults: new(diag.List)}
	p.scan()
	spans := make([]Span, len(p.tokens))
	for i, t := range p.tokens {
		spans[i] = t.Span
	}
	return spans
}
