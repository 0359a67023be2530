package check_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/protogen"
)

var protocols = flag.Int("protocols", testutil.Size(18, 150), "how many random protocols to check both ways")

func TestReductionsNeverChangeAVerdict(t *testing.T) {
	t.Parallel()
	t.Run("one size", func(t *testing.T) {
		compareReductions(t, protogen.Spec, func(seed int) explore.Sizes { return explore.Sizes{Families: 2 + seed%2} })
	})
	t.Run("data, sizes and promises", func(t *testing.T) {
		compareReductions(t, withPromise(t, protogen.VariedSpec), func(seed int) explore.Sizes { return explore.Sizes{Families: seed % 3} })
	})
	t.Run("messages from outside", func(t *testing.T) {
		compareReductions(t, withPromise(t, protogen.OutsideSpec), func(int) explore.Sizes { return explore.Sizes{Families: 2} })
	})
}

// withPromise returns the protocols of generate, of which some say that two outcomes never meet.
func withPromise(t *testing.T, generate func(seed uint64) string) func(seed uint64) string {
	return func(seed uint64) string {
		spec := generate(seed)
		if seed%4 != 0 {
			return spec
		}
		var terms []string
		for _, m := range compileText(t, spec, &diag.List{}).Machines[:2] {
			if len(m.Outcomes) == 0 {
				return spec
			}
			terms = append(terms, m.Role.Name+"."+m.Outcomes[int(seed/4)%len(m.Outcomes)])
		}
		return spec + "//lcc:never " + strings.Join(terms, " and not ") + "\n"
	}
}

func compareReductions(t *testing.T, generate func(seed uint64) string, sizes func(seed int) explore.Sizes) {
	t.Parallel()
	var safe, unsafe, reducedStates, plainStates int
	for seed := range *protocols {
		spec := generate(uint64(seed))
		p := compileText(t, spec, &diag.List{})
		run := func(plain bool) (check.Result, string) {
			var faults diag.List
			result := check.Protocol(p, check.Options{Agents: sizes(seed), Plain: plain, States: 20_000}, &faults)
			var warned strings.Builder
			for _, d := range faults.Sorted() {
				if strings.Contains(d.Message, "never taken") || strings.Contains(d.Message, "from outside") {
					warned.WriteString(d.Pos.String() + " ")
				}
			}
			return result, warned.String()
		}
		reduced, reducedWarned := run(false)
		plain, plainWarned := run(true)
		switch failed := len(plain.Reports) > 0; {
		case plain.System == nil || !failed && !plain.Complete:
			// No search was needed, or the plain one gave no verdict.
		case failed != (len(reduced.Reports) > 0) || !failed && (!reduced.Complete || reducedWarned != plainWarned):
			t.Errorf("seed %d: plain found %d errors, reduced %d; warnings at %q and %q\n%s",
				seed, len(plain.Reports), len(reduced.Reports), plainWarned, reducedWarned, spec)
		case failed:
			unsafe++
		default:
			safe++
			reducedStates += reduced.States
			plainStates += plain.States
		}
	}
	t.Logf("%d safe and %d unsafe; the safe ones took %d states, and %d without the reductions", safe, unsafe, reducedStates, plainStates)
	if min(safe, unsafe) < *protocols/6 || reducedStates*3 > plainStates*2 {
		t.Error("too little was tested")
	}
}
