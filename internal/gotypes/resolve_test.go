package gotypes

import (
	"cmp"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func testModule(t *testing.T) string {
	t.Helper()
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOFLAGS", "")
	archive, err := txtar.ParseFile("testdata/module.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	return root
}

func resolve(t *testing.T, dir string, exprs ...string) *Resolved {
	t.Helper()
	r, err := new(Cache).Resolve(dir, exprs)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustType(t *testing.T, r *Resolved, expr string) types.Type {
	t.Helper()
	typ, err := r.Type(expr)
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	return typ
}

func TestTypes(t *testing.T) {
	// An empty value means that the type prints as it was written.
	tests := map[string]string{
		"[]example.com/m/app.Job":                            "",
		"*example.org/dep.v2.Node":                           "",
		"map[time.Month]time.Duration":                       "",
		"example.com/m/app.Pair[string, *time.Time]":         "",
		"example.com/m/app.Jobs":                             "",
		"example.com/m/out.private":                          "",
		`struct{A example.com/m/app.Job "json:\"a.b/c\""}`:   "",
		"[example.com/m/app.Width]byte":                      "[4]byte",
		"map[private][]Local":                                "map[example.com/m/out.private][]example.com/m/out.Local",
		"example.com/m/app.Pair[lcc.ID, func(n ...int) any]": "example.com/m/app.Pair[" + RuntimePath + ".ID, func(n ...int) any]",
	}
	r := resolve(t, filepath.Join(testModule(t), "out"), slices.Collect(maps.Keys(tests))...)
	for expr, want := range tests {
		if want == "" {
			want = expr
		}
		if got := mustType(t, r, expr).String(); got != want {
			t.Errorf("%s is %s, want %s", expr, got, want)
		}
	}
	if r.OutputPath != "example.com/m/out" {
		t.Errorf("OutputPath = %q", r.OutputPath)
	}
	job := mustType(t, r, "example.com/m/app.Job")
	if due := job.Underlying().(*types.Struct).Field(0).Type(); !Same(due, Time) {
		t.Errorf("the loaded %v is not the same as Time", due)
	}
	if !Same(mustType(t, r, "example.com/m/app.Jobs"), types.NewSlice(job)) {
		t.Error("an alias is not the same as its type")
	}
}

func TestFaults(t *testing.T) {
	tests := map[string]string{
		"":                                    "is not a Go type",
		"[]":                                  "is not a Go type",
		"3":                                   "3 is not a type",
		"strng":                               "unknown type strng; did you mean string?",
		"Term":                                "did you mean lcc.Term?",
		"Locl":                                "did you mean Local?",
		"Stale":                               "unknown type Stale",
		"Early":                               "not generated yet",
		"limit":                               "limit is not a type",
		"comparable":                          "outside a type constraint",
		"map[lcc.Term]int":                    "invalid map key type",
		"time.Duraton":                        "did you mean Duration?",
		"app.Job":                             "write its whole import path",
		"./app.Job":                           "./app is not an import path",
		"all.Job":                             "all is not an import path",
		"example.com/m/....Job":               "is not an import path",
		"example.com/m/app":                   "an import path, a dot and a name",
		"example.com/m/app.Jbo":               "has no type Jbo; did you mean Job?",
		"example.com/m/app.secret":            "example.com/m/app.secret is not exported",
		"example.com/m/app.Run":               "example.com/m/app.Run is not a type",
		"example.com/m/app.Width":             "is not a type",
		"example.com/m/app.Pair":              "without instantiation",
		"example.com/m/app.Pair[[]int, int]":  "does not satisfy comparable",
		"example.com/m/app.Licence":           "declared in paid.go, which its line //go:build enterprise && !trial leaves out",
		"example.com/m/tagged.T":              "declared in tagged.go, which its line //go:build enterprise leaves out",
		"example.com/m/app.Note":              "declared in app_plan9.go, whose name is for another platform",
		"example.com/m/app.Fake":              "declared in app_test.go, which is a test",
		"inTest":                              "declared in hand_test.go, which is a test",
		"example.com/m/nowhere.T":             "cannot find package example.com/m/nowhere",
		"example.com/m/broken.T":              "syntax error",
		"example.com/m/cmd/tool.Config":       "package main",
		"example.com/m/user.T":                "import cycle",
		"example.com/m/app/internal/hidden.T": "is internal",
	}
	r := resolve(t, filepath.Join(testModule(t), "out"), slices.Collect(maps.Keys(tests))...)
	for expr, want := range tests {
		_, err := r.Type(expr)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "_qualified") {
			t.Errorf("%s: got the error %v, want %q", expr, err, want)
		}
	}
}

func TestOutputDirectoryNeedNotExist(t *testing.T) {
	t.Chdir(testModule(t))
	r := resolve(t, "new/proto", "example.org/dep.v2.Node")
	mustType(t, r, "example.org/dep.v2.Node")
	if r.OutputPath != "example.com/m/new/proto" {
		t.Errorf("OutputPath = %q", r.OutputPath)
	}
	if _, err := os.Stat("new"); err == nil {
		t.Error("the directory was created")
	}
}

func TestOutsideAModule(t *testing.T) {
	if _, err := new(Cache).Resolve(t.TempDir(), []string{"time.Month"}); err == nil || !strings.Contains(err.Error(), "go.mod") {
		t.Errorf("got the error %v, want one about go.mod", err)
	}
}

func TestABuildTagCanBeGiven(t *testing.T) {
	root := testModule(t)
	t.Setenv("GOFLAGS", "-tags=enterprise")
	mustType(t, resolve(t, filepath.Join(root, "out"), "example.com/m/app.Licence"), "example.com/m/app.Licence")
}

func TestAWorkspaceThatLeavesOutAModule(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOFLAGS", "")
	t.Setenv("GOWORK", "")
	files, err := txtar.FS(txtar.Parse([]byte(`
-- go.work --
go 1.26.0
use ./used
-- used/go.mod --
module example.com/used
-- unused/go.mod --
module example.com/unused
-- unused/app/app.go --
package app
type Job int
`)))
	root := t.TempDir()
	if err := cmp.Or(err, os.CopyFS(root, files)); err != nil {
		t.Fatal(err)
	}
	const job = "example.com/unused/app.Job"
	for _, dir := range []string{"unused", "unused/app", "unused/new"} {
		if _, err := new(Cache).Resolve(filepath.Join(root, dir), []string{job}); err == nil || !strings.Contains(err.Error(), "go.work leaves out the module") {
			t.Errorf("in %s: got %v, want an error about go.work", dir, err)
		}
	}
	if _, err := resolve(t, filepath.Join(root, "used"), job).Type(job); err == nil || !strings.Contains(err.Error(), "go.work leaves that out") {
		t.Errorf("got %v, want a hint about go.work", err)
	}
	t.Setenv("GOWORK", "off")
	mustType(t, resolve(t, filepath.Join(root, "unused"), job), job)
}

func TestCommonTypesNeedNoGoCommand(t *testing.T) {
	t.Setenv("PATH", "")
	tests := map[string]types.Type{
		"int64":                     types.Typ[types.Int64],
		"[4]uint8":                  types.NewArray(types.Universe.Lookup("byte").Type(), 4),
		"[]lcc.Term":                types.NewSlice(Term),
		"map[lcc.ID]*time.Duration": types.NewMap(ID, types.NewPointer(Duration)),
		"time.Time":                 Time,
		"any":                       types.NewInterfaceType(nil, nil),
	}
	r := resolve(t, t.TempDir(), slices.Collect(maps.Keys(tests))...)
	for expr := range tests {
		for other, typ := range tests {
			if got := Same(mustType(t, r, expr), typ); got != (expr == other) {
				t.Errorf("Same(%s, %v) = %v", expr, typ, got)
			}
		}
	}
}

func TestDeclared(t *testing.T) {
	got := resolve(t, filepath.Join(testModule(t), "out")).Declared()
	if want := []string{"Early", "Local", "inTest", "limit", "onWindows", "private"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestModuleBehindASymbolicLink(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(testModule(t), link); err != nil {
		t.Skip(err)
	}
	mustType(t, resolve(t, filepath.Join(link, "out"), "Local"), "Local")
}
