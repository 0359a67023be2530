package govalue

import (
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dave/jennifer/jen"
	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/internal/gotypes"
)

const app = "example.com/m/app"

// testModule writes the test module, and resolves exprs in its root.
func testModule(t *testing.T, exprs ...string) (dir string, typeOf func(string) types.Type) {
	t.Helper()
	t.Setenv("GOFLAGS", "-mod=mod")
	t.Setenv("GOPROXY", "off")
	archive, err := txtar.ParseFile("testdata/module.txtar")
	must(t, err)
	repository, err := filepath.Abs("../..")
	must(t, err)
	goMod := fmt.Sprintf("module example.com/m\ngo 1.26.0\nrequire %[1]s v0.0.0\nreplace %[1]s => %[2]q\n",
		strings.TrimSuffix(gotypes.RuntimePath, "/lcc"), repository)
	archive.Files = append(archive.Files, txtar.File{Name: "go.mod", Data: []byte(goMod)})
	files, err := txtar.FS(archive)
	must(t, err)
	dir = t.TempDir()
	must(t, os.CopyFS(dir, files))
	resolved, err := new(gotypes.Cache).Resolve(dir, exprs)
	must(t, err)
	return dir, func(expr string) types.Type {
		typ, err := resolved.Type(expr)
		must(t, err)
		return typ
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// operations returns a value of the test program's type of that name.
func operations(v *Values, t types.Type) jen.Code {
	a, b := jen.Id("a"), jen.Id("b")
	size := v.Size(a, t)
	if size == nil {
		size = jen.Lit(0)
	}
	equal, notEqual := v.Equal(a, b, t)
	return jen.Id("operations").Types(v.Type(t)).Values(
		v.Zero(t),
		jen.Func().Params(jen.Id("a").Add(v.Type(t))).Add(v.Type(t)).Block(jen.Return(v.Copy(a, t))),
		jen.Func().Params(jen.Id("a").Add(v.Type(t))).Int().Block(jen.Return(size)),
		jen.Func().Params(jen.List(a, b).Add(v.Type(t))).Bool().Block(jen.Return(equal)),
		jen.Func().Params(jen.List(a, b).Add(v.Type(t))).Bool().Block(jen.Return(notEqual)),
	)
}

func TestGeneratedCodeRuns(t *testing.T) {
	exprs := map[string]string{
		"text": "string", "term": "lcc.Term", "terms": "[]lcc.Term", "counts": "map[string]int64", "local": "Job",
		"point": app + ".Point", "points": "[]" + app + ".Point", "job": app + ".Job", "ring": "*" + app + ".Ring",
		"bag": "*" + app + ".Bag", "vault": app + ".Vault", "vaults": "[]*" + app + ".Vault",
		"box": app + ".Box[any]", "folded": app + ".Box[" + app + ".Folded]",
		"derived": app + ".Derived", "table": app + ".Table",
		"exotic": "struct{" + app + ".Point; F func(int, ...string) (chan (<-chan int), error) `a:\"b\"`; I interface{error; M()}}",
	}
	dir, typeOf := testModule(t, slices.Collect(maps.Values(exprs))...)
	v := New("example.com/m", []types.Type{typeOf(exprs["table"])})
	v.Reserve("copyJob")

	file := jen.NewFile("main")
	for _, name := range slices.Sorted(maps.Keys(exprs)) {
		if err := v.Copyable(typeOf(exprs[name])); err != nil && name != "exotic" {
			t.Error(err)
		}
		file.Var().Id(name).Op("=").Add(operations(v, typeOf(exprs[name])))
	}
	content := types.NewStruct([]*types.Var{types.NewField(token.NoPos, nil, "Data", typeOf("[]byte"), false)}, nil)
	offer := types.NewNamed(types.NewTypeName(token.NoPos, nil, "Offer", nil), content, nil)
	file.Type().Id("Offer").Add(v.Type(content))
	file.Var().Id("offer").Op("=").Add(operations(v, offer))
	for _, fn := range v.Funcs() {
		file.Add(fn)
	}
	file.ImportNames(v.Imports())
	must(t, file.Save(filepath.Join(dir, "values_lcc.go")))

	run := exec.Command("go", "run", ".")
	run.Dir = dir
	if out, err := run.CombinedOutput(); err != nil || string(out) != "done\n" {
		t.Errorf("%v\n%s\n%#v", err, out, file)
	}
	if want := map[string]string{app: "app", gotypes.RuntimePath: "lcc", "math/big": "big"}; !maps.Equal(v.Imports(), want) {
		t.Errorf("Imports = %v, want %v", v.Imports(), want)
	}
}

func TestCopyableSaysWhyNot(t *testing.T) {
	tests := map[string]string{
		"[]func()":               "[]func() cannot be copied: it holds a function",
		"*" + app + ".Worker":    "*app.Worker cannot be copied: its field Inner.Done holds a channel",
		"[]" + app + ".Secret":   "the unexported field keys of app.Secret",
		"[1]" + app + ".Stamped": "the unexported field notes of app.Stamped",
	}
	_, typeOf := testModule(t, slices.Collect(maps.Keys(tests))...)
	for expr, want := range tests {
		typ := typeOf(expr)
		if err := New("", nil).Copyable(typ); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", expr, err, want)
		}
		if err := New("", []types.Type{elem(typ)}).Copyable(typ); err != nil {
			t.Errorf("with its element type shared: %v", err)
		}
	}
}

func TestCommonTypesGetPlainCode(t *testing.T) {
	tests := []struct {
		typ               types.Type
		copy, size, equal string
	}{
		{gotypes.Duration, "a", "", "a == b"},
		{gotypes.ID, "a", "len(a)", "a == b"},
		{gotypes.Time, "a", "", "a.Equal(b)"},
		{gotypes.Term, "a", "a.Size()", "a.Equal(b)"},
		{types.NewSlice(types.Typ[types.Byte]), "slices.Clone(a)", "len(a)", "slices.Equal(a, b)"},
		{types.NewSlice(gotypes.Term), "slices.Clone(a)", "sizeTermSlice(a)", "slices.EqualFunc(a, b, lcc.Term.Equal)"},
		{types.NewMap(gotypes.Duration, gotypes.Duration), "maps.Clone(a)", "16 * len(a)", "maps.Equal(a, b)"},
		{types.NewPointer(gotypes.Time), "copyTimePointer(a)", "", "lcc.Equal(a, b)"},
	}
	render := func(code jen.Code) string {
		if code == nil {
			return ""
		}
		return jen.Add(code).GoString()
	}
	v, a, b := New("", nil), jen.Id("a"), jen.Id("b")
	for _, tt := range tests {
		equal, _ := v.Equal(a, b, tt.typ)
		got := []string{render(v.Copy(a, tt.typ)), render(v.Size(a, tt.typ)), render(equal)}
		if want := []string{tt.copy, tt.size, tt.equal}; !slices.Equal(got, want) {
			t.Errorf("%v: got %q, want %q", tt.typ, got, want)
		}
	}
}
