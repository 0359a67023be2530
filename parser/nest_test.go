package parser_test

import (
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

func TestNest(t *testing.T) {
	for _, c := range []struct{ chain, tighter, want string }{
		{"p then q then r", "", "p then q then r"},
		{"p then (q or r then s)", "", "p then (q or r then s)"},
		{"p or q then r or s", "or", "(p or q) then (r or s)"},
		{"p or q then r or s", "then", "p or (q then r) or s"},
		{"p then q par r or s then t", "or", "(p then q) par ((r or s) then t)"},
		{"p then q par r or s then t", "then", "(p then q) par (r or (s then t))"},
	} {
		var faults diag.List
		got := parser.Nest(body(t, c.chain).(*parser.Chain), c.tighter, &faults).String()
		if got != c.want || faults.Len() > 0 {
			t.Errorf("%s, tighter %q: got %s, want %s\n%s", c.chain, c.tighter, got, c.want, report(&faults))
		}
	}
}

func TestNestRefusesToGuess(t *testing.T) {
	for chain, wants := range map[string][]string{
		"p or q then r":  {":1:19:", "//lcc:tighter or    reads  (p or q) then r", "//lcc:tighter then  reads  p or (q then r)"},
		"p then q par r": {"//lcc:tighter or", "//lcc:tighter then", "(p then q) par r", "p then (q par r)"},
		strings.Repeat("p then ", 1000) + "long(Argument, AnotherArgument) => a(somebody, S) or (q then r) or s or t": {
			"... p then p then (long => ... or (...) or s) ...",
		},
	} {
		var faults diag.List
		nested := parser.Nest(body(t, chain).(*parser.Chain), "", &faults)
		if _, ok := nested.(*parser.Chain).Parts[0].(*parser.Chain); !ok && len(nested.(*parser.Chain).Parts) != 2 {
			t.Errorf("got %.80s, want a nested tree", nested)
		}
		for _, want := range wants {
			if got := report(&faults); faults.Len() != 1 || !strings.Contains(got, want) {
				t.Errorf("got %swant one error with %s", got, want)
			}
		}
	}
}
