// Package conform tests that the checker and the generated code agree, on random protocols.
package conform

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/check/conform/testdata/player"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
	"github.com/lccgen/lccgen/internal/testutil/protogen"
)

var (
	protocols = flag.Int("protocols", testutil.Size(4, 30), "how many random protocols to run; half as many again are replayed to a deadlock")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first protocol")
)

// unoptimised keeps a long run, which compiles over a hundred packages, quick too.
const unoptimised = "-gcflags=" + gentest.Path + "/...=-dwarf=false -N -l"

// A subject is a random protocol that has been checked.
type subject struct {
	name, spec string
	// system keeps all values, and no mailbox of it fills in a run.
	system *explore.System
	result check.Result
	passed bool
}

func newSubject(t *testing.T, seed uint64) *subject {
	return checkSubject(t, seed, protogen.Spec(seed), check.Options{Agents: explore.Sizes{Families: 2}, States: 5000})
}

func checkSubject(t *testing.T, seed uint64, spec string, options check.Options) *subject {
	s := &subject{name: fmt.Sprint("seed", seed), spec: spec}
	faults := &diag.List{}
	pkg, err := compile.Spec(source.LoadText("spec.lcc", s.spec, nil, faults), os.TempDir(), s.name, faults)
	if err != nil || pkg == nil {
		t.Fatalf("does not compile: %v %v\n%s", err, faults.Sorted(), s)
	}
	s.system = explore.NewKeepingAll(pkg.Protocol).NewSystem(explore.Sizes{}.Cast(pkg.Protocol), 1<<16)
	s.result = check.Protocol(pkg.Protocol, options, faults)
	s.passed = s.result.Complete && !faults.HasErrors()
	return s
}

func (s *subject) String() string { return s.name + ":\n" + s.spec }

// play links the generated code of all subjects into one program, and returns its record of each job.
func play(t *testing.T, subjects []*subject, jobs []player.Job) []player.Record {
	m := gentest.NewModule(t)
	if err := os.CopyFS(filepath.Join(m.Dir, "player"), os.DirFS("testdata/player")); err != nil {
		t.Fatal(err)
	}
	makerText := byHandMaker
	if slices.ContainsFunc(jobs, func(job player.Job) bool { return job.Inline }) {
		makerText += inlineMakers
	}
	var imports, makers strings.Builder
	for _, s := range subjects {
		m.Write(s.name+"/spec.lcc", s.spec)
		if code, said := m.Generate(s.name, "-force", "-states", "1"); code != 0 {
			t.Fatalf("exit %d\n%s%s", code, said, s)
		}
		m.Write(s.name+"/handlers.go", handlers(t, filepath.Join(m.Dir, s.name), s, func(string) string { return makerText }))
		fmt.Fprintf(&imports, "import %q\n", gentest.Path+"/"+s.name)
		fmt.Fprintf(&makers, "%q: %[1]s.Makers,\n", s.name)
	}
	m.Write("main.go", fmt.Sprintf("package main\nimport %q\n%sfunc main() { player.Main(map[string]map[string]player.Maker{\n%s}) }\n",
		playerPath, &imports, &makers))
	program := filepath.Join(m.Dir, "program.exe")
	m.Go("build", unoptimised, "-o", program, ".")

	input, err := json.Marshal(jobs)
	if err != nil {
		t.Fatal(err)
	}
	cmd := m.Command(program)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var records []player.Record
	if err := json.Unmarshal(output, &records); err != nil || len(records) != len(jobs) {
		t.Fatalf("got %d records of %d jobs: %v", len(records), len(jobs), err)
	}
	return records
}

func transcript(r player.Record) string {
	var b strings.Builder
	for _, a := range r.Actions {
		fmt.Fprintln(&b, a.Agent, a.Verb, a.Text, a.Peer)
	}
	fmt.Fprintln(&b, r.Final, r.Failure)
	return b.String()
}

// atLeast fails a test that has exercised too few cases to mean much.
func atLeast(t *testing.T, what string, got, want int) {
	t.Helper()
	if t.Logf("%d %s", got, what); got < want {
		t.Errorf("got %d %s, want at least %d", got, what, want)
	}
}
