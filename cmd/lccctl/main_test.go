package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lccgen/lccgen/internal/testutil"
)

func TestMain(m *testing.M) {
	testutil.OverlapWaits()
	testscript.Main(m, map[string]func(){"lccctl": main})
}

// TestScripts runs the scripts of testdata on every store, and those of its folders on the store of that name.
func TestScripts(t *testing.T) {
	for name, newStore := range map[string]func() store{
		"sqlite":   func() store { return new(sqliteStore) },
		"postgres": func() store { return new(postgresStore) },
		"nats":     func() store { return new(natsStore) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runScripts(t, "testdata", newStore)
			runScripts(t, filepath.Join("testdata", name), newStore)
		})
	}
}

// runScripts gives each script a world of its own.
func runScripts(t *testing.T, dir string, newStore func() store) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			w, err := newWorld(newStore(), env)
			env.Values[worldKey{}] = w
			env.Setenv("HOSTILE", hostile)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":     exits,
			"printable": printable,
			"serve":     inWorld((*world).serve),
			"submit":    inWorld((*world).submit),
			"fill":      inWorld((*world).fill),
			"auction":   inWorld((*world).auction),
			"build":     inWorld((*world).build),
			"deploy":    inWorld((*world).deploy),
			"mend":      inWorld((*world).mend),
			"await":     inWorld((*world).await),
			"listed":    inWorld((*world).listed),
			"garble":    inWorld((*world).garble),
			"unchanged": inWorld((*world).unchanged),
		},
	})
}

// exits runs "exits CODE ARG...", which checks the exit code of lccctl.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("lccctl", args[1:]...)
	exit, failed := errors.AsType[*exec.ExitError](err)
	if failed {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

// printable checks that the last output has nothing that a terminal would obey.
func printable(ts *testscript.TestScript, _ bool, _ []string) {
	text := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }) || strings.Contains(text, "\nforged") {
		ts.Fatalf("printed %q", text)
	}
}

func TestEachProgramLinksOnlyWhatItNeeds(t *testing.T) {
	for program, unwanted := range map[string][]string{
		"../lccgen": {"nats-io", "modernc.org", "jackc", "internal/ctl"},
		".":         {"nats-server", "participle", "jennifer"},
	} {
		deps, err := exec.Command("go", "list", "-deps", program).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range unwanted {
			if strings.Contains(string(deps), name) {
				t.Errorf("%s depends on %s", program, name)
			}
		}
	}
}
