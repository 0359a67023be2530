package upgrade_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/codegen"
	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/protogen"
	"github.com/lccgen/lccgen/internal/upgrade"
)

var (
	seeds     = flag.Uint64("seeds", testutil.Size[uint64](20, 150), "how many random protocols to edit")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first")
)

// compiled returns nil for a spec that does not compile.
func compiled(t *testing.T, name, spec string, faults *diag.List) *codegen.Package {
	t.Helper()
	pkg, err := compile.Spec(source.LoadText(name, spec, nil, faults), os.TempDir(), "p", faults)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// followed returns the new version of an edit with the old one as its predecessor, or nil if either does not compile.
func followed(t *testing.T, e protogen.Edit) *model.Protocol {
	old, next := compiled(t, "old.lcc", e.Old, new(diag.List)), compiled(t, "new.lcc", e.New, new(diag.List))
	if old == nil || next == nil {
		return nil
	}
	upgrade.Follow(next.Protocol, &model.Predecessor{Protocol: old.Protocol})
	return next.Protocol
}

func randomSpec(seed uint64) string {
	return []func(uint64) string{protogen.Spec, protogen.VariedSpec, protogen.OutsideSpec}[seed%3](seed)
}

func written(faults *diag.List) string {
	var text strings.Builder
	_ = faults.Write(&text)
	return text.String()
}

var small = check.Options{Agents: explore.Sizes{Families: 2}, States: 3000}

func TestHarmlessEditsAlwaysGetAYes(t *testing.T) {
	t.Parallel()
	tried := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+2**seeds; seed++ {
		e := protogen.HarmlessEdit(randomSpec(seed), seed)
		p := followed(t, e)
		if p == nil {
			t.Fatalf("seed %d: to %s spoils the spec\n%s\n%s", seed, e.Kind, e.Old, e.New)
		}
		var own, faults diag.List
		if result := check.Protocol(p, small, &own); e.Old == e.New || own.HasErrors() || !result.Complete {
			continue
		}
		tried[e.Kind]++
		upgrade.Check(p, check.Options{Agents: small.Agents}, &faults)
		if faults.HasErrors() {
			t.Errorf("seed %d: to %s is refused:\n%s\n%s\n%s", seed, e.Kind, written(&faults), e.Old, e.New)
		}
	}
	t.Log(tried)
	for _, kind := range []string{"rename variables", "change a timeout", "add a branch that the peer accepts"} {
		if tried[kind] < int(*seeds)/20 {
			t.Errorf("tried to %s only %d times", kind, tried[kind])
		}
	}
}

// The search leaves out most orders of steps, which must hide no error of a mixture and no order of deployment.
func TestTheReducedSearchAgreesWithThePlainOne(t *testing.T) {
	t.Parallel()
	verdicts := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		e := protogen.AnyEdit(randomSpec(seed), seed)
		p := followed(t, e)
		var own diag.List
		if p == nil || !check.Protocol(p, small, &own).Complete || own.HasErrors() {
			continue
		}
		plain := small
		plain.Plain = true
		want, plainFaults := verdict(p, plain)
		if want == "cut short" {
			continue
		}
		got, faults := verdict(p, small)
		verdicts[strings.Fields(got)[0]]++
		// A plain search for an order may be cut short where the reduced one is not.
		if got != want && (want != "no" || got == "yes") {
			t.Errorf("seed %d, %s: got %s, want %s\n%s%s\n%s\n%s", seed, e.Kind, got, want, faults, plainFaults, e.Old, e.New)
		}
	}
	t.Log(verdicts)
	for _, verdict := range []string{"yes", "no", "deploy"} {
		if verdicts[verdict] < int(*seeds)/100 {
			t.Errorf("only %d edits got the verdict %s", verdicts[verdict], verdict)
		}
	}
}

// verdict returns "yes", "no", "cut short", or "deploy" and the roles that must go first.
func verdict(p *model.Protocol, options check.Options) (verdict, report string) {
	var faults diag.List
	order := upgrade.Check(p, options, &faults)
	switch report = written(&faults); {
	case order != nil:
		return "deploy " + strings.Join(order, ","), report
	case strings.Contains(report, "cut short"):
		return "cut short", report
	case faults.HasErrors():
		return "no", report
	}
	return "yes", report
}
