package output

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	oldCode  = "// " + Header + "\n\npackage old\n"
	newCode  = "// " + Header + "\n\npackage new\n"
	handCode = "package mine\n\n// " + Header + "\n"
)

type tree map[string]string

func (files tree) create(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (files tree) check(t *testing.T, dir string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	got := tree{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		got[entry.Name()] = string(content)
	}
	if !maps.Equal(got, files) {
		t.Errorf("the directory holds %q, want %q", got, files)
	}
}

func generated(names ...string) []File {
	var files []File
	for _, name := range names {
		files = append(files, File{name, []byte(newCode)})
	}
	return files
}

func TestWrite(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	dir := tree{
		"changed_lcc.go": crlf(oldCode), "crlf_lcc.go": crlf(newCode), "Case_lcc.go": newCode,
		"stale_lcc.go": oldCode, "mine_lcc.go": handCode, "copied.go": oldCode,
	}.create(t)
	files := generated("added_lcc.go", "changed_lcc.go", "crlf_lcc.go", "case_lcc.go")
	if err := Write(dir, files); err != nil {
		t.Fatal(err)
	}
	tree{
		"added_lcc.go": newCode, "changed_lcc.go": newCode, "crlf_lcc.go": crlf(newCode), "case_lcc.go": newCode,
		"mine_lcc.go": handCode, "copied.go": oldCode,
	}.check(t, dir)
	if diff, err := Diff(dir, files); diff != "" || err != nil {
		t.Errorf("after Write, Diff = %q, %v", diff, err)
	}
}

func TestWriteCreatesTheDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	if err := Write(dir, generated("a_lcc.go")); err != nil {
		t.Fatal(err)
	}
	tree{"a_lcc.go": newCode}.check(t, dir)
}

func TestRefusalChangesNothing(t *testing.T) {
	before := tree{"a_lcc.go": oldCode, "stale_lcc.go": oldCode, "mine_lcc.go": handCode}
	for name, want := range map[string]string{
		"mine_lcc.go":   "lccgen did not write it",
		"Mine_lcc.go":   "lccgen did not write it",
		"A_lcc.go":      "clash",
		"../out_lcc.go": "not a plain file name",
		"":              "not a plain file name",
	} {
		dir, files := before.create(t), generated("a_lcc.go", name)
		_, diffErr := Diff(dir, files)
		for _, err := range []error{Write(dir, files), diffErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got the error %v, want %q", name, err, want)
			}
		}
		before.check(t, dir)
	}
}

func TestFailedWriteLeavesNoLitter(t *testing.T) {
	root := t.TempDir()
	if err := Write(filepath.Join(root, "a", "b"), generated("no\x00such_lcc.go")); err == nil {
		t.Error("Write accepted a name that no file can have")
	}
	tree{}.check(t, root)
}

func TestDiff(t *testing.T) {
	before := tree{"b_lcc.go": oldCode, "c_lcc.go": oldCode}
	t.Chdir(before.create(t))
	got, err := Diff(".", generated("b_lcc.go", "a_lcc.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"--- /dev/null\n+++ a_lcc.go\n",
		"--- b_lcc.go\n+++ b_lcc.go\n",
		"-package old\n+package new\n",
		"--- c_lcc.go\n+++ /dev/null\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the diff lacks %q:\n%s", want, got)
		}
	}
	before.check(t, ".")
}
