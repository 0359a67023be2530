package check_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

var archives = []string{"errors", "warnings", "clean", "sizes", "idle", "data", "counters", "mail", "failure", "progress", "outside"}

// TestDiagnostics checks each spec against its "// want PATTERN" comments.
func TestDiagnostics(t *testing.T) {
	for _, archive := range archives {
		for _, file := range readSpecs(t, archive) {
			t.Run(archive+"/"+strings.TrimSuffix(file.Name, ".lcc"), func(t *testing.T) {
				spec := string(file.Data)
				_, faults := checkText(t, spec)
				gentest.MatchWants(t, spec, faults)
				if got, want := len(faults.Sorted()), strings.Count(spec, "// want "); got != want {
					t.Errorf("got %d diagnostics, want %d", got, want)
				}
			})
		}
	}
}

func readSpecs(t *testing.T, archive string) []txtar.File {
	t.Helper()
	specs, err := txtar.ParseFile(filepath.Join(gentest.Root(), "testdata", "check", archive+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	return specs.Files
}

// checkText checks a spec, which must compile, within the default bounds.
func checkText(t *testing.T, spec string) (check.Result, *diag.List) {
	t.Helper()
	faults := &diag.List{}
	return check.Protocol(compileText(t, spec, faults), check.Options{}, faults), faults
}

func compileText(t *testing.T, spec string, faults *diag.List) *model.Protocol {
	t.Helper()
	pkg, err := compile.Spec(source.LoadText("spec.lcc", spec, nil, faults), t.TempDir(), "p", faults)
	if err != nil || pkg == nil {
		t.Fatalf("the spec does not compile: %v\n%s\n%s", err, listMessages(faults), spec)
	}
	return pkg.Protocol
}

func listMessages(faults *diag.List) string {
	var lines []string
	for _, d := range faults.Sorted() {
		lines = append(lines, d.Pos.String()+": "+d.Message)
	}
	return strings.Join(lines, "\n")
}
