package compile_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

// TestFaults compiles each spec in testdata/faults. A line that ends in "// want PATTERN" must
// get a diagnostic whose message, notes and hint match, and no other line may get one.
func TestFaults(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(gentest.Root(), "testdata", "faults", "*.txtar"))
	if len(paths) == 0 {
		t.Fatal("no archives")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range txtar.Parse(data).Files {
			t.Run(strings.TrimSuffix(file.Name, ".lcc"), func(t *testing.T) {
				_, faults := generate(t, string(file.Data))
				gentest.MatchWants(t, string(file.Data), faults)
			})
		}
	}
}

// TestUnrelatedEditRenamesNothing adds a branch in front of the others, and comments.
func TestUnrelatedEditRenamesNothing(t *testing.T) {
	const spec = `a(p, P) :: BEFORE (ask => a(q, Q) then ok <= a(q, Q) then (yes => a(q, Q) or no => a(q, Q)))
		or (tell => a(q, Q) then ok <= a(q, Q) then (up => a(q, Q) or down => a(q, Q))).`
	declared := func(before string) []string {
		files, _ := generate(t, strings.Replace(spec, "BEFORE", before, 1))
		var names []string
		for _, f := range files {
			names = append(names, regexp.MustCompile(`\bP[A-Z]\w+`).FindAllString(string(f.Content), -1)...)
		}
		return names
	}
	plain, edited := declared(""), declared("// new\n (hello => a(q, Q) then ok <= a(q, Q) then (left => a(q, Q) or right => a(q, Q))) or")
	if len(plain) == 0 {
		t.Fatal("no names")
	}
	for _, name := range plain {
		if !slices.Contains(edited, name) {
			t.Fatalf("%s is gone", name)
		}
	}
}
