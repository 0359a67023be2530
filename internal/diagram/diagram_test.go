package diagram

import (
	"slices"
	"testing"

	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/templates"
)

func TestLibraryDiagramsAreWholeAndReadable(t *testing.T) {
	const widest = 80
	for _, name := range templates.Names() {
		var faults diag.List
		pkg, err := compile.Spec(source.LoadText("spec.lcc", "//lcc:use "+name, nil, &faults), ".", "spec", &faults)
		if pkg == nil {
			t.Fatal(name, "does not compile:", err)
		}
		for _, m := range pkg.Protocol.Machines {
			g := Of(m)
			for _, outcome := range m.Outcomes {
				if g.outcomes[outcome] == nil && outcome != model.OutcomeIdle {
					t.Errorf("%s, %s: the outcome %s is not drawn", name, m.Role, outcome)
				}
			}
			for _, n := range g.nodes[1:] {
				if !slices.ContainsFunc(g.edges, func(e *edge) bool { return e.to == n }) {
					t.Errorf("%s, %s: no arrow leads to %s", name, m.Role, n.label)
				}
			}
			for _, e := range g.edges {
				if e.from == e.to || slices.ContainsFunc(e.lines, func(line string) bool { return len([]rune(line)) > widest }) {
					t.Errorf("%s, %s: the arrow %q from %s is a loop or too wide", name, m.Role, e.lines, e.from.label)
				}
			}
		}
	}
}

func TestMarkdownStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"not_understood (late)": "not_understood (late)",
		"<b> [a](b) | &amp;":    `\<b\> \[a\](b) \| \&amp;`,
		"__a__ *b*":             `\_\_a\_\_ \*b\*`,
		"    # a\nb":            `\# a b`,
		"1. a":                  `1\. a`,
		"1.5 s":                 `1\.5 s`,
		"---":                   `\---`,
		"~~~":                   `\~\~\~`,
	} {
		if got := plain(text); got != want {
			t.Errorf("plain(%q) = %q, want %q", text, got, want)
		}
	}
}
