package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lccgen": main})
}

// TestScripts runs each script in testdata/script, in a module that uses this checkout's lcc.
func TestScripts(t *testing.T) {
	goEnv := append(gentest.Env("-mod=mod"), "GOPROXY=off")
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		goEnv = append(goEnv, name+"="+strings.TrimSpace(string(value)))
	}
	module := gentest.NewModule(t)
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, goEnv...)
			return os.CopyFS(env.WorkDir, os.DirFS(module.Dir))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":     exits,
			"backdate":  backdate,
			"untouched": untouched,
		},
	})
}

// exits runs "exits CODE PROGRAM ARG...", and checks the exit code.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARG...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

var longAgo = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

// backdate marks files, so that untouched can tell whether they have been written since.
func backdate(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		ts.Check(os.Chtimes(ts.MkAbs(file), longAgo, longAgo))
	}
}

func untouched(ts *testscript.TestScript, negated bool, files []string) {
	for _, file := range files {
		info, err := os.Stat(ts.MkAbs(file))
		ts.Check(err)
		if info.ModTime().Equal(longAgo) == negated {
			ts.Fatalf("%s was last written at %v", file, info.ModTime())
		}
	}
}
