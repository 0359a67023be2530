// Package format lays out a spec in the one canonical way.
package format

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// Source returns the canonical text of one file, and false if it added an error
// to faults. Of the directives, in the file and in sets, only tighter matters.
func Source(src *diag.File, sets []string, faults *diag.List) (string, bool) {
	var found diag.List
	defer faults.Merge(&found)
	file := parser.Parse(src, &found)
	if found.HasErrors() {
		return "", false
	}
	r := reader{
		text: src.Text, tokens: parser.Tokens(src), comments: file.Comments,
		tighter: tighter(file, sets, &found), faults: &found,
	}
	blocks := r.file(file.Items)
	if found.HasErrors() {
		return "", false
	}
	var w writer
	w.file(blocks)
	return w.out.String(), true
}

// tighter returns the connective that binds more tightly in file, or "". It passes on
// only the faults that bear on that, since a file need not be a whole protocol.
func tighter(file *parser.File, sets []string, faults *diag.List) string {
	var all diag.List
	spec := source.LoadText(file.Source.Name, file.Source.Text, sets, &all)
	for _, d := range all.Sorted() {
		holdsFault := func(c *parser.Comment) bool {
			span, ok := c.Directive()
			return ok && span.Pos.Offset <= d.Pos.Offset && d.Pos.Offset <= span.End.Offset &&
				parser.LeadingWord(trimSpace(written(span))) == "tighter"
		}
		inFile := d.Pos.File == spec.Files[0].Source
		if !inFile || slices.ContainsFunc(file.Comments, holdsFault) {
			*faults.Errorf(d.Pos, "") = *d
		}
	}
	return spec.Directives.Tighter[spec.Files[0]]
}
