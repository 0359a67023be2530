package interop_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

func TestPublishedQuerySpecReachesEachAnswer(t *testing.T) {
	t.Parallel()
	m := moduleOf(t, "query", shared(t, "specs/published/query.lcc"))
	// The race detector needs a C compiler, and a second build of the runtime.
	m.Go("run", testutil.Size("-race=false", "-race"), ".")
}

func TestPublicSpecsHoldTheirRecordedConversations(t *testing.T) {
	t.Parallel()
	folder := shared(t, "specs/public")
	recordings, err := filepath.Glob(filepath.Join(folder, "traces", "*.msg"))
	if err != nil || len(recordings) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	var specs []string
	for _, path := range recordings {
		specs = append(specs, filepath.Join(folder, strings.TrimSuffix(filepath.Base(path), ".msg")+".lcc"))
	}
	t.Log(moduleOf(t, "traces", specs...).Go("run", ".", filepath.Join(folder, "traces")))
}

// moduleOf returns a module with a program from testdata, and a package for each spec, generated from it unchanged.
func moduleOf(t *testing.T, program string, specs ...string) *gentest.Module {
	m := gentest.NewModule(t)
	if err := os.CopyFS(m.Dir, os.DirFS(filepath.Join("testdata", program))); err != nil {
		t.Fatal(err)
	}
	for _, path := range specs {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimSuffix(filepath.Base(path), ".lcc")
		m.Write(name+"/"+name+".lcc", string(text))
		if code, said := m.Generate(name); code != 0 {
			t.Fatalf("%s: exit %d\n%s", path, code, said)
		}
	}
	m.Go("vet", "./...")
	return m
}
