package compile_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/output"
	"github.com/lccgen/lccgen/internal/sim"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

var (
	randomSpecs = flag.Int("specs", testutil.Size(30, 150), "how many random specs to type-check")
	vettedSpecs = flag.Int("vetted", testutil.Size(1, 12), "how many of them to give to go vet")
)

// Here no package can be loaded, so random text never reaches the go command.
var outsideAnyModule = filepath.Join(os.TempDir(), "lccgen-nowhere")

// generate returns no files if the spec has an error.
func generate(t testing.TB, text string) ([]output.File, *diag.List) {
	faults := &diag.List{}
	pkg, err := compile.Spec(source.LoadText("spec.lcc", text, nil, faults), outsideAnyModule, "generated", faults)
	if err != nil || pkg == nil {
		return nil, faults
	}
	files, err := pkg.Files()
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return files, faults
}

func TestRandomSpecsGiveSoundGo(t *testing.T) {
	m := gentest.NewModule(t)
	accepted := 0
	for seed := range *randomSpecs {
		spec := randomSpec(uint64(seed))
		files, _ := generate(t, spec)
		if files == nil {
			continue // names may clash, and a literal may contradict a directive
		}
		if err := gentest.TypeCheck(files); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, spec)
		}
		if again, _ := generate(t, spec); !reflect.DeepEqual(files, again) {
			t.Fatalf("seed %d: two runs differ\n%s", seed, spec)
		}
		if accepted++; accepted <= *vettedSpecs {
			for _, f := range files {
				m.Write(fmt.Sprintf("seed%d/%s", seed, f.Name), string(f.Content))
			}
		}
	}
	if accepted < *randomSpecs/3 {
		t.Errorf("only %d of %d specs were accepted", accepted, *randomSpecs)
	}
	m.Go("vet", "./...")
}

// The roles of a random spec seldom fit, so that the checker stops before its search. The simulator has no such scruple.
func TestRandomSpecsCanBeExplored(t *testing.T) {
	steps := 0
	for seed := range uint64(*randomSpecs / 2) {
		faults := &diag.List{}
		pkg, _ := compile.Spec(source.LoadText("spec.lcc", randomSpec(seed), nil, faults), outsideAnyModule, "generated", faults)
		if pkg == nil {
			continue
		}
		check.Protocol(pkg.Protocol, check.Options{States: 500}, faults)
		endings, _ := sim.Endings(pkg.Protocol, explore.Sizes{}, 300)
		for _, c := range append(endings, sim.Walk(pkg.Protocol, explore.Sizes{}, seed, 50)) {
			steps += strings.Count(c.Chart(), "\n")
		}
	}
	if steps < testutil.Size(1, 2)**randomSpecs {
		t.Errorf("only %d steps were shown", steps)
	}
}

// FuzzCompile holds that any text gives either an error or Go that type-checks.
func FuzzCompile(f *testing.F) {
	paths, _ := filepath.Glob(filepath.Join(gentest.Root(), "testdata", "*", "*.txtar"))
	var specs []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range txtar.Parse(data).Files {
			if strings.HasSuffix(file.Name, ".lcc") {
				specs = append(specs, string(file.Data))
			}
		}
	}
	for _, spec := range testutil.Sample(specs, 15) {
		f.Add(spec)
	}
	f.Add(randomSpec(399)) // a receive with a guard, which an earlier receive hides
	f.Fuzz(func(t *testing.T, text string) {
		files, faults := generate(t, text)
		for _, d := range faults.Sorted() {
			if !d.Pos.IsValid() {
				t.Errorf("%q has no position", d.Message)
			}
		}
		if files == nil {
			return
		}
		if err := gentest.TypeCheck(files); err != nil {
			t.Fatal(err)
		}
	})
}
