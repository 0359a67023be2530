package gentest

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/diag"
)

// MatchWants compares the diagnostics of a spec with its "// want PATTERN" comments. Each such line
// must have a diagnostic whose message, notes and hint, joined by spaces, match; no other line may have one.
func MatchWants(t *testing.T, spec string, faults *diag.List) {
	t.Helper()
	said := map[int][]string{}
	for _, d := range faults.Sorted() {
		text := d.Severity.String() + ": " + d.Message
		for _, note := range d.Notes {
			text += " " + note.Message
		}
		said[d.Pos.Line] = append(said[d.Pos.Line], text+" "+d.Hint)
	}
	for i, line := range strings.Split(spec, "\n") {
		got := strings.Join(said[i+1], " | ")
		if _, want, wanted := strings.Cut(line, "// want "); !wanted && got != "" {
			t.Errorf("line %d: unexpected %s", i+1, got)
		} else if wanted && (got == "" || !regexp.MustCompile("(?s)"+want).MatchString(got)) {
			t.Errorf("line %d: got %q, want %s", i+1, got, want)
		}
	}
}
