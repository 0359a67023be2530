package generated_test

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/cover"

	"github.com/lccgen/lccgen/generated/testdata/player"
	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/output"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

const (
	libraryPath = "github.com/lccgen/lccgen/generated"
	playerPath  = libraryPath + "/testdata/player"
)

// A roleFile is the generated code of one role.
type roleFile struct {
	machine *model.Machine
	path    string // from this directory, with slashes
	fset    *token.FileSet
	syntax  *ast.File // of the machines
	api     *ast.File
}

func parseRoleFiles(t *testing.T, name string, p *model.Protocol) []roleFile {
	var files []roleFile
	for _, m := range p.Machines {
		f := roleFile{machine: m, path: path.Join(name, "machines"+output.Suffix), fset: token.NewFileSet()}
		var err error
		if f.syntax, err = parser.ParseFile(f.fset, f.path, nil, parser.SkipObjectResolution); err != nil {
			t.Fatal(err)
		}
		if f.api, err = parser.ParseFile(f.fset, path.Join(name, "roles"+output.Suffix), nil, parser.SkipObjectResolution); err != nil {
			t.Fatal(err)
		}
		files = append(files, f)
	}
	return files
}

// playLibrary links all protocols into one program and runs it. It returns the runs
// of each protocol and, in a long run, the coverage of each file by its path from this directory.
func playLibrary(t *testing.T, library map[string][]roleFile, count int) (map[string][]player.Run, map[string]*cover.Profile) {
	m := gentest.NewModule(t)
	for name, files := range library {
		m.Write(path.Base(name)+".go", randomHandlers(name, files))
	}
	m.Write("main.go", fmt.Sprintf(`package main
		import %q
		var protocols = map[string][]player.Role{}
		func main() { player.Main(protocols) }`, playerPath))
	program, counters, profile := filepath.Join(m.Dir, "program.exe"), t.TempDir(), filepath.Join(m.Dir, "profile")
	build := []string{"build", "-o", program}
	if testutil.Long {
		// Each protocol instantiates the whole runtime, which takes long to optimise.
		build = append(build, "-gcflags="+libraryPath+"/...=-N -l", "-cover", "-coverpkg=.,"+libraryPath+"/...")
	}
	m.Go(build...)

	cmd := m.Command(program, fmt.Sprint("-runs=", count))
	cmd.Env, cmd.Stderr = append(cmd.Env, "GOCOVERDIR="+counters), os.Stderr
	printed, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var runs map[string][]player.Run
	if err := json.Unmarshal(printed, &runs); err != nil {
		t.Fatal(err)
	}
	if !testutil.Long {
		return runs, nil
	}

	m.Go("tool", "covdata", "textfmt", "-i", counters, "-o", profile)
	profiles, err := cover.ParseProfiles(profile)
	if err != nil {
		t.Fatal(err)
	}
	coverage := map[string]*cover.Profile{}
	for _, p := range profiles {
		coverage[strings.TrimPrefix(p.FileName, libraryPath+"/")] = p
	}
	return runs, coverage
}

// randomHandlers returns a Go file that gives the program a handler for each role of a protocol.
func randomHandlers(name string, files []roleFile) string {
	var b, roles strings.Builder
	fmt.Fprintf(&b, "package main\nimport (\"context\"; \"time\"; %q; %q; . %q)\n", gotypes.RuntimePath, playerPath, libraryPath+"/"+name)
	b.WriteString("var _ func(context.Context, time.Time, lcc.ID)\n") // not every protocol uses every import
	for _, f := range files {
		role := strings.ToUpper(f.machine.Role.Name[:1]) + f.machine.Role.Name[1:]
		handler := path.Base(name) + role
		fmt.Fprintf(&roles, "{Name: %q, NewMachine: New%[1]sMachine, NewHandler: func(a *player.Agent) any { return %s{a: a} }},\n", role, handler)
		fmt.Fprintf(&b, "type %s struct { %sHooks; a *player.Agent }\n", handler, role)
		for node := range ast.Preorder(f.api) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == role+"Handler" {
				for _, method := range spec.Type.(*ast.InterfaceType).Methods.List {
					if !strings.HasPrefix(method.Names[0].Name, "On") {
						fmt.Fprintf(&b, "func (h %s) %s\n", handler, randomMethod(method))
					}
				}
			}
		}
	}
	fmt.Fprintf(&b, "func init() { protocols[%q] = []player.Role{\n%s} }\n", name, &roles)
	return b.String()
}

// randomMethod returns a method that leaves each of its results to the agent.
func randomMethod(method *ast.Field) string {
	name, signature := method.Names[0].Name, method.Type.(*ast.FuncType)
	var results []string
	for _, field := range signature.Results.List {
		switch result := types.ExprString(field.Type); {
		case result == "error":
			results = append(results, "nil")
		case result == "bool":
			results = append(results, fmt.Sprintf("h.a.Ask(%q)", name))
		case strings.HasSuffix(result, "Move"):
			results = append(results, fmt.Sprintf("player.Decide[%s](h.a, s)", result))
		default:
			results = append(results, fmt.Sprintf("player.Invent[%s](h.a)", result))
		}
	}
	return fmt.Sprintf("%s%s { return %s }", name, strings.TrimPrefix(types.ExprString(signature), "func"), strings.Join(results, ", "))
}
