package conform

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/cli"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
	"github.com/lccgen/lccgen/internal/testutil/protogen"
)

const (
	servedMaker = `
Serve: func(ctx context.Context, n *lcc.Node, a *player.Agent) error { _, err := Serve%[1]s(ctx, n, a.ID(), played%[1]s{a: a}); return err },
`
	starterMaker = `
Serve: func(ctx context.Context, n *lcc.Node, a *player.Agent) error { _, err := Host%[1]s(ctx, n, a.ID(), played%[1]s{a: a}); return err },
Submit: func(ctx context.Context, n *lcc.Node, a *player.Agent, o lcc.Option) error { _, err := Submit%[1]s(ctx, n, a.ID(), castOf(a), o); return err },
Await: func(ctx context.Context, n *lcc.Node, a *player.Agent, id string) error { _, err := Await%[1]s(ctx, n, id, a.ID()); return err },
`
)

// A rollout is a random edit of a random protocol, with what lccgen breaking says of it.
type rollout struct {
	protogen.Edit `json:"-"`
	old, next     *subject
	Breaking      bool
	Deploy        []string
}

func (r *rollout) isSafe() bool { return !r.Breaking || r.Deploy != nil }

func (r *rollout) String() string {
	return fmt.Sprintf("%s, deploying %v first\n%s\n%s", r.Kind, r.Deploy, r.old, r.next)
}

// newRollout returns nil if the edit has changed nothing, or if either version has a fault of its own.
func newRollout(t *testing.T, m *gentest.Module, seed uint64) *rollout {
	spec := []func(uint64) string{protogen.Spec, protogen.VariedSpec}[seed%2](seed)
	options := check.Options{Agents: explore.Sizes{Families: 2}, States: 5000}
	r := &rollout{Edit: protogen.AnyEdit(spec, seed)}
	if r.Old == r.New || !checkSubject(t, seed, spec, options).passed {
		return nil
	}
	r.old, r.next = checkSubject(t, seed, r.Old, options), checkSubject(t, seed, r.New, options)
	unsent := len(r.old.result.Reports) == 1 && r.old.result.Reports[0].Kind == check.Unmatched
	if !r.next.passed || !r.old.passed && !unsent {
		return nil
	}
	r.old.name += "old"
	m.Write(r.old.name+"/spec.lcc", r.Old)
	m.Write(r.next.name+"/spec.lcc", r.New)
	var out strings.Builder
	cli.Run([]string{"breaking", "-json", "-agents", "2", filepath.Join(m.Dir, r.old.name, "spec.lcc"), filepath.Join(m.Dir, r.next.name, "spec.lcc")}, &out, &out)
	if err := json.Unmarshal([]byte(out.String()), r); err != nil {
		t.Fatalf("%v\n%s%s", err, &out, r)
	}
	return r
}

// generate writes both packages, and returns the entry of the list of edits.
func (r *rollout) generate(t *testing.T, m *gentest.Module) string {
	for s, flags := range map[*subject][]string{r.old: nil, r.next: {"-set", "follows " + filepath.Join(m.Dir, r.old.name, "spec.lcc")}} {
		if code, said := m.Generate(s.name, append(flags, "-force", "-states", "1")...); code != 0 {
			t.Fatalf("exit %d\n%s%s", code, said, r)
		}
		m.Write(s.name+"/handlers.go", handlers(t, filepath.Join(m.Dir, s.name), s, func(role string) string {
			if role == "ann" {
				return starterMaker
			}
			return servedMaker
		}))
	}
	agents := r.old.system.Names()
	slices.Sort(agents)
	return fmt.Sprintf("{%q, %#v, %#v, %s.Makers, %[1]s.Makers},\n", r.next.name, agents, r.Deploy, r.old.name)
}

// The generated code of both versions runs on durable nodes, with one process for each agent. Every set of them
// is replaced in turn, each process after a random number of steps. Some edits that are refused
// are rolled out too, which shows that the test can tell.
func TestConversationsFinishWhereBreakingSaysYes(t *testing.T) {
	t.Parallel()
	m := gentest.NewModule(t)
	var safe, refused []*rollout
	for seed := *firstSeed; len(safe) < *protocols/2; seed++ {
		switch r := newRollout(t, m, seed); {
		case r == nil:
		case r.isSafe():
			safe = append(safe, r)
		case len(refused) < max(1, *protocols/10):
			refused = append(refused, r)
		}
	}
	tallies := rollOut(t, m, slices.Concat(safe, refused))
	runs, takeovers, broken := 0, 0, 0
	for _, r := range safe {
		tally := tallies[r.next.name]
		runs += tally.Runs
		takeovers += tally.Takeovers
		if tally.Faults != nil {
			t.Errorf("%d of %d conversations go wrong, the first %s\n%s", len(tally.Faults), tally.Runs, tally.Faults[0], r)
		}
	}
	for _, r := range refused {
		broken += len(tallies[r.next.name].Faults)
	}
	atLeast(t, "conversations", runs, 8*len(safe))
	atLeast(t, "machines taken over", takeovers, runs/4)
	atLeast(t, "conversations that go wrong after an edit that is refused", broken, 1)
}

type tally struct {
	Runs, Takeovers int
	Faults          []string
}

func rollOut(t *testing.T, m *gentest.Module, rollouts []*rollout) (tallies map[string]tally) {
	if err := os.CopyFS(m.Dir, os.DirFS("testdata/rollout")); err != nil {
		t.Fatal(err)
	}
	fakes, _ := filepath.Glob(filepath.Join(gentest.Root(), "lcc", "remote_fake*_test.go"))
	for _, path := range fakes {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		m.Write(filepath.Base(path), string(text))
	}
	var imports, edits strings.Builder
	for _, r := range rollouts {
		edits.WriteString(r.generate(t, m))
		fmt.Fprintf(&imports, "import %q\nimport %q\n", gentest.Path+"/"+r.old.name, gentest.Path+"/"+r.next.name)
	}
	m.Write("edits_test.go", fmt.Sprintf("package lcc_test\n%svar edits = []edit{\n%s}\n", &imports, &edits))
	m.Go("test", "-count=1", "-vet=off", unoptimised, ".")
	text, err := os.ReadFile(filepath.Join(m.Dir, "tallies.json"))
	if err := errors.Join(err, json.Unmarshal(text, &tallies)); err != nil {
		t.Fatal(err)
	}
	return tallies
}
