package compile_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/sim"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/testutil"
)

const approvals = `//lcc:type By = string
//lcc:message limit(amount int64)
a(desk, D) ::
    ( approve(By) <= a(approver, A) or reject(Why) <= a(approver, A) ) then a(paying, D).
a(paying, D) :: pay => a(till, T).
a(till, T) :: pay <= a(paying, D) then limit(N) <= a(auditor, _).
`

func protocolOf(t *testing.T, spec string) *model.Protocol {
	t.Helper()
	faults := &diag.List{}
	pkg, err := compile.Spec(source.LoadText("spec.lcc", spec, nil, faults), outsideAnyModule, "generated", faults)
	if err != nil || len(faults.Sorted()) > 0 {
		t.Fatalf("%v %v", err, faults.Sorted())
	}
	return pkg.Protocol
}

func TestOutsideRolesComeLastAndAreNotCast(t *testing.T) {
	p := protocolOf(t, "//lcc:outside auditor, approver\n"+approvals)
	const want = "[desk till paying approver auditor] [desk till]"
	got := fmt.Sprint(p.Roles, p.Cast())
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, role := range p.Roles[3:] {
		if !role.Outside || role.Machine != nil || role.Min != 0 || role.Max != 0 {
			t.Errorf("got %+v", *role)
		}
	}
}

func TestMessagesFromOutsideHaveTypesAndNoSender(t *testing.T) {
	var got []string
	for _, m := range protocolOf(t, "//lcc:outside auditor, approver\n"+approvals).Machines {
		for _, b := range m.Branches() {
			r := b.Receive
			if !r.FromOutside() {
				continue
			}
			got = append(got, r.Message.Name+" "+r.Message.Fields[0].Type.String())
			if r.From.Kind != model.Ignore || !slices.Contains(m.Receives, r.Message) {
				t.Errorf("%s has a sender, or is not among %v", b.Text, m.Receives)
			}
		}
	}
	want := []string{"approve string", "reject " + model.Term.String(), "limit int64"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMachineThatHearsFromOutsideIsEagerAndIdleOnlyByDirective(t *testing.T) {
	for directive, want := range map[string]model.Idleness{"": model.NeverIdle, "//lcc:idle desk\n": model.AlwaysIdle} {
		p := protocolOf(t, "//lcc:outside auditor, approver\n"+directive+approvals)
		desk := p.Machines[0]
		till := p.Machines[1]
		if desk.States[0].Idle != want || till.States[0].Idle != model.AlwaysIdle {
			t.Errorf("with %q, desk and till open with the idleness %d and %d", directive, desk.States[0].Idle, till.States[0].Idle)
		}
		if !desk.Eager() || !till.Eager() {
			t.Errorf("with %q, a machine is not eager", directive)
		}
	}
}

func TestOutsideRolesArePartOfTheFingerprint(t *testing.T) {
	seen := map[string]string{}
	for _, directive := range []string{"", "//lcc:outside approver\n", "//lcc:outside approver, auditor\n", "//lcc:outside auditor, approver\n"} {
		fingerprint := protocolOf(t, directive+approvals).Fingerprint
		earlier, same := seen[fingerprint]
		if same != strings.Contains(directive, "auditor, approver") {
			t.Errorf("%q has the fingerprint of an earlier spec: %v (%q)", directive, same, earlier)
		}
		seen[fingerprint] = directive
	}
}

var randomSender = regexp.MustCompile(`<= a\(\w+, \w+\)`)

func TestRandomSpecsThatHearFromOutsideCanBeExplored(t *testing.T) {
	calls := 0
	for seed := range uint64(*randomSpecs / 2) {
		spec := "//lcc:outside user\n" + randomSender.ReplaceAllString(randomSpec(seed), "<= a(user, _)")
		faults := &diag.List{}
		pkg, _ := compile.Spec(source.LoadText("spec.lcc", spec, nil, faults), outsideAnyModule, "generated", faults)
		if pkg == nil {
			continue
		}
		check.Protocol(pkg.Protocol, check.Options{States: 500}, faults)
		endings, _ := sim.Endings(pkg.Protocol, explore.Sizes{}, 300)
		for _, c := range append(endings, sim.Walk(pkg.Protocol, explore.Sizes{}, seed, 50)) {
			calls += strings.Count(c.Chart(), "user =>")
		}
	}
	if calls < *randomSpecs/testutil.Size(30, 10) {
		t.Errorf("only %d messages came from outside", calls)
	}
}
