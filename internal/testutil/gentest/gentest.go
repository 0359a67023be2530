// Package gentest gives tests a scratch module in which to compile and run generated code.
package gentest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/lccgen/lccgen/internal/cli"
	"github.com/lccgen/lccgen/internal/testutil"
)

// Path is the import path of a scratch module.
const Path = "scratch"

// Root returns the directory of this checkout.
var Root = sync.OnceValue(func() string {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

// A Module is a module in a temporary directory that uses this checkout's lcc.
type Module struct {
	Dir string
	t   testing.TB
}

// NewModule returns an empty module.
func NewModule(t testing.TB) *Module {
	m := &Module{Dir: t.TempDir(), t: t}
	const ours = "github.com/lccgen/lccgen"
	m.Write("go.mod", fmt.Sprintf("module %s\n\ngo 1.26.0\n\nrequire %s v0.0.0\n\nreplace %[2]s => %q\n", Path, ours, Root()))
	return m
}

// UseOurDependencies lets the module import whatever this checkout can, at the same versions.
func (m *Module) UseOurDependencies() {
	m.t.Helper()
	read := func(dir, name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			m.t.Fatal(err)
		}
		return string(data)
	}
	_, requirements, _ := strings.Cut(read(Root(), "go.mod"), "\nrequire ")
	m.Write("go.mod", read(m.Dir, "go.mod")+"\nrequire "+requirements)
	m.Write("go.sum", read(Root(), "go.sum"))
}

// Write writes a file, named by a slash-separated path in the module.
func (m *Module) Write(name, content string) {
	m.t.Helper()
	path := filepath.Join(m.Dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		m.t.Fatal(err)
	}
}

// Generate runs lccgen gen on the .lcc files of a package of the module, into that package.
// It returns the exit code and the diagnostics.
func (m *Module) Generate(pkg string, flags ...string) (int, string) {
	dir := filepath.Join(m.Dir, filepath.FromSlash(pkg))
	var said bytes.Buffer
	code := cli.Run(append([]string{"gen", "-o", dir, filepath.Join(dir, "*.lcc")}, flags...), &said, &said)
	return code, string(bytes.ReplaceAll(said.Bytes(), []byte(dir+string(filepath.Separator)), nil))
}

// Env returns the variables that a test adds for a go command in another module, with flags among its GOFLAGS.
//
// They change nothing in how that module's dependencies are compiled, so that the build cache already has those from
// the test's own build. A flag such as -trimpath would have them all compiled again, and the standard library too.
func Env(flags ...string) []string {
	// Optimising takes half the time of compiling a generated package, so only long runs do it.
	compiler := fmt.Sprintf("'-gcflags=%s/...=-dwarf=false%s'", Path, testutil.Size(" -N -l", ""))
	flags = append([]string{os.Getenv("GOFLAGS"), "-buildvcs=false", "-ldflags=-w", compiler}, flags...)
	// The tools run briefly, and are a fifth faster if they collect no garbage.
	return []string{"GOWORK=off", "GOFLAGS=" + strings.Join(flags, " "), "GOGC=off", "GOMEMLIMIT=1GiB"}
}

// Command returns a command that runs in the module.
func (m *Module) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.t.Context(), name, args...)
	cmd.Dir = m.Dir
	cmd.Env = append(os.Environ(), Env("-mod=mod")...)
	return cmd
}

// Go runs the go command and fails the test if it fails.
func (m *Module) Go(args ...string) string {
	m.t.Helper()
	out, err := m.Command("go", args...).CombinedOutput()
	if err != nil {
		m.t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}
