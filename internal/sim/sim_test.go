package sim

import (
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/templates"
)

// Random walks take steps in any order, so they test what the search for endings leaves out.
func TestNoWalkBeatsTheEndings(t *testing.T) {
	for _, name := range templates.Names() {
		t.Run(name, func(t *testing.T) {
			p := protocol(t, "//lcc:use "+name)
			fewest := map[ending]int{}
			found, _ := Endings(p, explore.Sizes{}, DefaultStates)
			for _, c := range slices.Backward(found) {
				for _, e := range c.last.endings(c.system) {
					fewest[e] = c.Messages()
				}
			}
			for seed := range testutil.Size[uint64](20, 200) {
				c := Walk(p, explore.Sizes{}, seed, DefaultSteps)
				if c.End == Cut {
					continue
				}
				for _, e := range c.last.endings(c.system) {
					if n, ok := fewest[e]; c.End != Over || !ok || n > c.Messages() {
						t.Fatalf("seed %d: %s; the search gave %s %s in %d messages\n%s", seed, c.Title(), e.role, e.outcome, n, c.Chart())
					}
				}
			}
		})
	}
}

func TestEndings(t *testing.T) {
	for _, test := range []struct{ name, spec, want string }{
		{"a deadlock on one branch", `
			a(p, P) :: ( hi => a(q, Q) or bye => a(q, Q) ) then ok <= a(q, Q).
			a(q, Q) :: ( hi <= a(p, P) then ok => a(p, P) ) or ( bye <= a(p, P) then hi <= a(p, P) ).`,
			"deadlock; p (hi), q (hi)"},
		{"a failure", `
			a(p, P) :: n(1) => a(q, Q).
			a(q, Q) :: n(X) <= a(p, P) then null <- X = 2.`,
			"failure of q"},
		{"no end", `
			a(p, P) :: ping => a(q, Q) then pong <= a(q, Q) then a(p, P).
			a(q, Q) :: ping <= a(p, P) then pong => a(p, P) then a(q, Q).`,
			""},
		{"idle agents that could go on", `
			a(p, P) :: ( ping => a(q, Q) or ping <= a(q, Q) ) then a(p, P).
			a(q, Q) :: ping <= a(p, P) then a(q, Q).`,
			"p (idle), q (idle)"},
	} {
		found, _ := Endings(protocol(t, test.spec), explore.Sizes{}, DefaultStates)
		var titles []string
		for _, c := range found {
			titles = append(titles, c.Title())
		}
		if got := strings.Join(titles, "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func protocol(t *testing.T, text string) *model.Protocol {
	t.Helper()
	var faults diag.List
	pkg, err := compile.Spec(source.LoadText("spec.lcc", text, nil, &faults), ".", "spec", &faults)
	if pkg == nil {
		faults.Write(t.Output())
		t.Fatal("the spec does not compile:", err)
	}
	return pkg.Protocol
}
