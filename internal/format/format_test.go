package format_test

import (
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/format"
)

// formatted returns the canonical text, or the errors.
func formatted(text string, sets ...string) (out, errors string) {
	var faults diag.List
	out, ok := format.Source(&diag.File{Name: "spec.lcc", Text: text}, sets, &faults)
	if !ok {
		for _, d := range faults.Sorted() {
			errors += d.Message + "\n"
		}
	}
	return out, errors
}

func mustFormat(t *testing.T, text string, sets ...string) string {
	t.Helper()
	out, errors := formatted(text, sets...)
	if errors != "" {
		t.Fatalf("%sin\n%s", errors, text)
	}
	return out
}

func TestLayout(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/layout.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(archive.Files); i += 2 {
		in, want := archive.Files[i], string(archive.Files[i+1].Data)
		if got := mustFormat(t, string(in.Data)); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", in.Name, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a(x, X) :: p then.":                   "want a step",
		"a(x, X) :: p then q or r.":            "mixed without brackets",
		"//lcc:tighter par":                    `want "or" or "then"`,
		"//lcc:tighter or\n//lcc:tighter then": "disagree",
	} {
		if out, errors := formatted(text); out != "" || !strings.Contains(errors, want) {
			t.Errorf("%s: got %q and the errors %q, want %q", text, out, errors, want)
		}
	}
}
