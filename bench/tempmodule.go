package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const module = "github.com/lccgen/lccgen"

// A tempModule is a temporary module that uses the checkout, with the command built from it.
type tempModule struct {
	dir, lccgen string
	packages    int
}

func newTempModule(ctx context.Context, checkout string) (*tempModule, error) {
	checkout, err := filepath.Abs(checkout)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	mod := &tempModule{dir: dir, lccgen: filepath.Join(dir, "lccgen")}
	for _, args := range [][]string{
		{"build", "-C", checkout, "-o", mod.lccgen, "./cmd/lccgen"},
		{"mod", "init", filepath.Base(dir)}, // a new name, so that the build cache knows none of its packages
		{"mod", "edit", "-require", module + "@v0.0.0", "-replace", module + "=" + checkout},
		{"vet", module + "/lcc"}, // so that a timed vet pays only for the generated package
	} {
		if _, _, err := mod.run(ctx, "go", args...); err != nil {
			return nil, errors.Join(err, mod.close())
		}
	}
	return mod, nil
}

func (mod *tempModule) close() error { return os.RemoveAll(mod.dir) }

// run returns the output of a command and its timing. The CPU time is that of the command and of
// every process that it waited for, such as the compiler under go vet.
func (mod *tempModule) run(ctx context.Context, name string, args ...string) (string, timing, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = mod.dir
	start := time.Now()
	out, err := cmd.CombinedOutput()
	wall := time.Since(start)
	if err != nil {
		return "", timing{}, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return string(out), timing{cpu: nanos(cpu), wall: nanos(wall)}, nil
}

// newPackage names a directory that has not been used.
func (mod *tempModule) newPackage() string {
	mod.packages++
	return "./p" + strconv.Itoa(mod.packages)
}
