package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

func files(texts map[string]string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range texts {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

var library = files(map[string]string{
	"fipa/query.lcc": "//lcc:use ./acts.lcc\n//lcc:type Q = int" + clause,
	"fipa/acts.lcc":  clause,
})

func enterProject(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", files(map[string]string{
		"main.txt":     "//lcc:use ./sub/b.lcc\n//lcc:use sub/a.lcc // again below\n//lcc:type M = main\n//lcc:tighter or",
		"sub/a.lcc":    "//lcc:use ./b.lcc\n//lcc:type M = a\n//lcc:type A = a" + clause,
		"sub/b.lcc":    "//lcc:type A = b" + clause,
		"sub/dir/x":    "",
		"ping.lcc":     "//lcc:use ./pong.lcc\n//lcc:use ./ping.lcc\n//lcc:type P = ping" + clause,
		"pong.lcc":     "//lcc:use ./sub/../ping.lcc\n//lcc:type P = pong" + clause,
		"query.lcc":    "//lcc:use fipa/query\n//lcc:type Q = mine",
		"rival.lcc":    "//lcc:type A = rival" + clause,
		"lost.lcc":     "//lcc:use fipa/qeury",
		"empty.lcc":    "// Nothing.\nr(x, initial)",
		"broken.lcc":   "a(x, X) :: .",
		"odd[1].lcc":   clause,
		"oversize.lcc": "",
	}))
	if err != nil {
		t.Fatal(err)
	}
}

func TestLoad(t *testing.T) {
	enterProject(t)
	for _, c := range []struct{ specs, set, name, files, directives string }{
		{"main.txt", "", "main", "main.txt sub/b.lcc sub/a.lcc", "M=main; A=a; tighter 0=or"},
		{"sub/*", "tighter or", "a", "sub/a.lcc sub/b.lcc", "M=a; A=a; tighter 0=or; tighter 1=or"},
		{"ping.lcc ./ping.lcc", "", "ping", "ping.lcc pong.lcc", "P=ping"},
		{"fipa/query", "", "query", "fipa/query.lcc fipa/acts.lcc", "Q=int"},
		{"query.lcc", "", "query", "query.lcc fipa/query.lcc fipa/acts.lcc", "Q=mine"},
		{"rival.lcc", "use ./ping.lcc", "rival", "rival.lcc ping.lcc pong.lcc", "A=rival; P=ping"},
		{"rival.lcc sub/b.lcc", "type A = set", "rival", "rival.lcc sub/b.lcc", "A=set"},
		{"odd[1].lcc", "", "odd[1]", "odd[1].lcc", ""},
	} {
		var sets, names []string
		if c.set != "" {
			sets = []string{c.set}
		}
		var faults diag.List
		spec, err := load(finder{library: library, disk: true}, strings.Fields(c.specs), sets, &faults)
		if err != nil || faults.Len() > 0 {
			t.Fatalf("%s: %v\n%s", c.specs, err, report(&faults))
		}
		for _, file := range spec.Files {
			names = append(names, filepath.ToSlash(file.Source.Name))
		}
		got := [...]string{spec.Name, strings.Join(names, " "), summary(spec)}
		if want := [...]string{c.name, c.files, c.directives}; got != want {
			t.Errorf("%s:\ngot  %q\nwant %q", c.specs, got, want)
		}
	}
}

func TestLoadFaults(t *testing.T) {
	enterProject(t)
	if err := os.Truncate("oversize.lcc", 4*parser.MaxFileSize); err != nil {
		t.Fatal(err)
	}
	for specs, want := range map[string]string{
		"rival.lcc sub/b.lcc": "rival.lcc:1:12: note: the other is here",
		"lost.lcc":            "did you mean the library's fipa/query?",
		"empty.lcc":           "empty.lcc:1:1: the spec has no clause",
		"broken.lcc":          "want a step",
		"oversize.lcc":        "larger than the limit",
	} {
		var faults diag.List
		spec, err := load(finder{library: library, disk: true}, strings.Fields(specs), nil, &faults)
		if got := report(&faults); err != nil || faults.Len() != 1 || !strings.Contains(got, want) {
			t.Fatalf("%s: got %v\n%swant one fault with %s", specs, err, got, want)
		}
		if size := len(spec.Files[0].Source.Text); size > parser.MaxFileSize+1 {
			t.Errorf("%s: read %d bytes", specs, size)
		}
	}
}

func TestLoadErrors(t *testing.T) {
	enterProject(t)
	for specs, want := range map[string]string{
		"":            "no spec was given",
		"missing.lcc": "cannot read missing.lcc",
		"sub":         "it is a directory",
		"*.none":      "no file matches *.none",
		"[":           "syntax error in pattern",
		"fipa/querry": "did you mean the library's fipa/query?",
	} {
		_, err := load(finder{library: library, disk: true}, strings.Fields(specs), nil, new(diag.List))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", specs, err, want)
		}
	}
}
