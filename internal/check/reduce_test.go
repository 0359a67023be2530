package check_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/protogen"
	"github.com/lccgen/lccgen/internal/source"
)

var protocols = flag.Int("protocols", 150, "how many random protocols to check both ways")

func TestReductionsNeverChangeAVerdict(t *testing.T) {
	var safe, unsafe, reducedStates, plainStates int
	for seed := range *protocols {
		spec, faults := protogen.Spec(uint64(seed)), &diag.List{}
		pkg, err := compile.Spec(source.LoadText("spec.lcc", spec, nil, faults), t.TempDir(), "p", faults)
		if err != nil || pkg == nil {
			t.Fatalf("seed %d: %v %s\n%s", seed, err, faults.Sorted()[0].Message, spec)
		}
		run := func(plain bool) (check.Result, string) {
			var faults diag.List
			result := check.Protocol(pkg.Protocol, check.Options{Agents: 2 + seed%2, Plain: plain, States: 20_000}, &faults)
			var untaken strings.Builder
			for _, d := range faults.Sorted() {
				if strings.Contains(d.Message, "never taken") {
					untaken.WriteString(d.Pos.String() + " ")
				}
			}
			return result, untaken.String()
		}
		reduced, reducedUntaken := run(false)
		plain, plainUntaken := run(true)
		switch failed := len(plain.Reports) > 0; {
		case plain.System == nil || !failed && !plain.Complete:
			// No search was needed, or the plain one gave no verdict.
		case failed != (len(reduced.Reports) > 0) || !failed && (!reduced.Complete || reducedUntaken != plainUntaken):
			t.Errorf("seed %d: plain found %d errors, reduced %d; never taken: %q and %q\n%s",
				seed, len(plain.Reports), len(reduced.Reports), plainUntaken, reducedUntaken, spec)
		case failed:
			unsafe++
		default:
			safe, reducedStates, plainStates = safe+1, reducedStates+reduced.States, plainStates+plain.States
		}
	}
	t.Logf("%d safe and %d unsafe; the safe ones took %d states, and %d without the reductions", safe, unsafe, reducedStates, plainStates)
	if min(safe, unsafe) < *protocols/6 || reducedStates*2 > plainStates {
		t.Error("too little was tested")
	}
}
