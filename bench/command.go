package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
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
		if _, err := mod.run(ctx, "go", args...); err != nil {
			return nil, errors.Join(err, mod.close())
		}
	}
	return mod, nil
}

func (mod *tempModule) close() error { return os.RemoveAll(mod.dir) }

func (mod *tempModule) run(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = mod.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), nil
}

func (mod *tempModule) time(ctx context.Context, name string, args ...string) (nanos, error) {
	start := wallTime()
	_, err := mod.run(ctx, name, args...)
	return nanos(wallTime() - start), err
}

// newPackage names a directory that has not been used.
func (mod *tempModule) newPackage() string {
	mod.packages++
	return "./p" + strconv.Itoa(mod.packages)
}

// genAgainstVet times every library protocol, and reports the one with the worst ratio.
type genAgainstVet struct{ checkout string }

func (g genAgainstVet) compare(ctx context.Context, plan sampling) (worst measurement, err error) {
	mod, err := newTempModule(ctx, g.checkout)
	if err != nil {
		return worst, err
	}
	defer func() { err = errors.Join(err, mod.close()) }()
	list, err := mod.run(ctx, mod.lccgen, "list")
	if err != nil {
		return worst, err
	}
	for line := range strings.Lines(list) {
		protocol, _, _ := strings.Cut(line, " ")
		var gens, vets []nanos
		for range plan.commands {
			pkg := mod.newPackage()
			gen, err := mod.time(ctx, mod.lccgen, "gen", "-o", pkg, protocol)
			if err != nil {
				return worst, err
			}
			vet, err := mod.time(ctx, "go", "vet", pkg)
			if err != nil {
				return worst, err
			}
			gens = append(gens, gen)
			vets = append(vets, vet)
		}
		m := measurement{ours: median(gens), baseline: median(vets), note: " (worst: " + protocol + ")"}
		if worst.ours == 0 || m.baseline/m.ours < worst.baseline/worst.ours {
			worst = m
		}
	}
	return worst, nil
}
