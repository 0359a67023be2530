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

// A workshop is a temporary module that uses the checkout, with the command built from it.
type workshop struct {
	dir, lccgen string
	packages    int
}

func openWorkshop(ctx context.Context, checkout string) (*workshop, error) {
	checkout, err := filepath.Abs(checkout)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	w := &workshop{dir: dir, lccgen: filepath.Join(dir, "lccgen")}
	for _, args := range [][]string{
		{"build", "-C", checkout, "-o", w.lccgen, "./cmd/lccgen"},
		{"mod", "init", filepath.Base(dir)}, // a new name, so that the build cache knows none of its packages
		{"mod", "edit", "-require", module + "@v0.0.0", "-replace", module + "=" + checkout},
		{"vet", module + "/lcc"}, // so that a timed vet pays only for the generated package
	} {
		if _, err := w.run(ctx, "go", args...); err != nil {
			return nil, errors.Join(err, w.close())
		}
	}
	return w, nil
}

func (w *workshop) close() error { return os.RemoveAll(w.dir) }

func (w *workshop) run(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = w.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), nil
}

func (w *workshop) time(ctx context.Context, name string, args ...string) (nanos, error) {
	start := wallTime()
	_, err := w.run(ctx, name, args...)
	return nanos(wallTime() - start), err
}

// newPackage names a directory that has not been used.
func (w *workshop) newPackage() string {
	w.packages++
	return "./p" + strconv.Itoa(w.packages)
}

// genAgainstVet times every library protocol, and reports the one with the worst ratio.
type genAgainstVet struct{ checkout string }

func (g genAgainstVet) compare(ctx context.Context, e effort) (worst measurement, err error) {
	w, err := openWorkshop(ctx, g.checkout)
	if err != nil {
		return worst, err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	list, err := w.run(ctx, w.lccgen, "list")
	if err != nil {
		return worst, err
	}
	for line := range strings.Lines(list) {
		protocol, _, _ := strings.Cut(line, " ")
		var gens, vets []nanos
		for range e.commands {
			pkg := w.newPackage()
			gen, err := w.time(ctx, w.lccgen, "gen", "-o", pkg, protocol)
			if err != nil {
				return worst, err
			}
			vet, err := w.time(ctx, "go", "vet", pkg)
			if err != nil {
				return worst, err
			}
			gens, vets = append(gens, gen), append(vets, vet)
		}
		m := measurement{ours: median(gens), baseline: median(vets), note: " (worst: " + protocol + ")"}
		if worst.ours == 0 || m.baseline/m.ours < worst.baseline/worst.ours {
			worst = m
		}
	}
	return worst, nil
}
