package diag

// A FixKind says how a [Fix] changes a spec.
type FixKind int

// The kinds of fix.
const (
	// Replace writes New in place of the first word Old from the diagnostic's position on.
	Replace FixKind = iota
	// AddDirective adds the line New.
	AddDirective
	// Declare makes New the declaration of the role Old.
	Declare
)

// A Fix is an edit that a hint describes, in a form that an editor can apply.
type Fix struct {
	Kind     FixKind
	Old, New string
}

// WithFix adds an edit to those that the hint describes.
func (d *Diagnostic) WithFix(fix Fix) *Diagnostic {
	d.Fixes = append(d.Fixes, fix)
	return d
}

// WithDirective adds the fix of writing a directive.
func (d *Diagnostic) WithDirective(line string) *Diagnostic {
	return d.WithFix(Fix{Kind: AddDirective, New: line})
}

// WithReplacement adds the fix of writing another word.
func (d *Diagnostic) WithReplacement(old, word string) *Diagnostic {
	return d.WithFix(Fix{Kind: Replace, Old: old, New: word})
}

// Suggest sets the hint that word is a misspelling, if it is near one of the candidates, and reports whether it is.
func (d *Diagnostic) Suggest(word string, candidates []string) bool {
	near, ok := Nearest(word, candidates)
	if ok && near != word {
		d.WithHint("did you mean %s?", near).WithReplacement(word, near)
	}
	return ok && near != word
}
