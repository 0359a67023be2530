package codegen_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/internal/output"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

var (
	update = flag.Bool("update", false, "rewrite the expected results in testdata")
	only   = flag.String("only", "*", "run only the archives whose names match this glob")
)

// TestGolden checks the generated Go of each archive, and then runs it.
func TestGolden(t *testing.T) { runArchives(t, "golden", true) }

// TestRules runs the generated Go of each archive, which shows one rule of the language.
func TestRules(t *testing.T) { runArchives(t, "rules", false) }

// runArchives makes a package of each archive in a folder of testdata. An archive holds .lcc
// files, optionally "flags" for lccgen (one argument a line), Go files that declare func Main(),
// and in "stdout" what Main prints. All are linked into one program, which keeps the test quick.
func runArchives(t *testing.T, folder string, pinSource bool) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join("..", "testdata", folder, *only+".txtar"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	m := gentest.NewModule(t)
	if err := os.CopyFS(filepath.Join(m.Dir, "support"), os.DirFS("../testdata/support")); err != nil {
		t.Fatal(err)
	}
	archives := map[string]*txtar.Archive{}
	var imports, cases strings.Builder
	for _, path := range paths {
		archives[path] = unpack(t, m, path)
		fmt.Fprintf(&imports, "\t%s %q\n", packageOf(path), gentest.Path+"/"+packageOf(path))
		fmt.Fprintf(&cases, "\tcase %q:\n\t\t%s.Main()\n", packageOf(path), packageOf(path))
	}
	m.Write("main.go", fmt.Sprintf("package main\n\nimport (\n\t\"os\"\n%s)\n\nfunc main() {\n\tswitch os.Args[1] {\n%s\t}\n}\n", &imports, &cases))
	program := filepath.Join(m.Dir, "program.exe")
	m.Go("build", "-o", program, ".")
	m.Go("vet", "./...")

	for _, path := range paths {
		t.Run(packageOf(path), func(t *testing.T) {
			want := archives[path]
			got := &txtar.Archive{Comment: want.Comment, Files: slices.DeleteFunc(slices.Clone(want.Files), isResult)}
			printed, err := m.Command(program, packageOf(path)).CombinedOutput()
			if err != nil || len(printed) == 0 {
				t.Fatalf("Main must succeed and print something: %v\n%s", err, printed)
			}
			got.Files = append(got.Files, txtar.File{Name: "stdout", Data: printed})
			if pinSource {
				got.Files = append(got.Files, generatedFiles(t, filepath.Join(m.Dir, packageOf(path)))...)
			}
			if *update {
				if err := os.WriteFile(path, txtar.Format(got), 0o666); err != nil {
					t.Fatal(err)
				}
			} else if drift := diff.Diff("want", txtar.Format(want), "got", txtar.Format(got)); drift != nil {
				t.Errorf("if this is meant, run go test ./codegen -update\n%s", drift)
			}
		})
	}
}

func packageOf(path string) string { return strings.TrimSuffix(filepath.Base(path), ".txtar") }

func isResult(f txtar.File) bool {
	return f.Name == "stdout" || strings.HasSuffix(f.Name, output.Suffix)
}

// unpack writes the inputs of an archive into the module and generates its package.
func unpack(t *testing.T, m *gentest.Module, path string) *txtar.Archive {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var flags []string
	for _, f := range archive.Files {
		if f.Name == "flags" {
			flags = strings.Split(strings.TrimSpace(string(f.Data)), "\n")
		} else if !isResult(f) {
			m.Write(packageOf(path)+"/"+f.Name, string(f.Data))
		}
	}
	if code, said := m.Generate(packageOf(path), flags...); code != 0 {
		t.Fatalf("%s: exit %d\n%s", path, code, said)
	}
	return archive
}

func generatedFiles(t *testing.T, dir string) []txtar.File {
	paths, _ := filepath.Glob(filepath.Join(dir, "*"+output.Suffix))
	var files []txtar.File
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, txtar.File{Name: filepath.Base(path), Data: data})
	}
	return files
}
