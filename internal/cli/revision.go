package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/source"
)

// A revision is a copy of a git repository's files as they were. Go types are looked up in it, so all of it is needed.
type revision struct {
	name string
	tree string // its hash
	top  string // of the repository
	temp string // holds the copy, and the index by which it was made
}

// checkOut copies a revision of the repository that holds a spec. It changes nothing in the repository.
func checkOut(name, spec string) (*revision, error) {
	dir := filepath.Dir(spec)
	if _, err := os.Stat(dir); err != nil {
		dir = "." // it is a library name or a glob
	}
	top, err := git(dir, nil, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	tree, err := git(top, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("git knows no revision %q; a shallow clone must fetch it first", name)
	}
	r := &revision{name: name, tree: tree, top: filepath.FromSlash(top)}
	r.temp, err = os.MkdirTemp("", "lccgen")
	if err != nil {
		return nil, err
	}
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(r.temp, "index")}
	if _, err = git(top, env, "read-tree", tree); err == nil {
		_, err = git(top, env, "checkout-index", "--all", "--prefix="+r.root()+string(filepath.Separator))
	}
	if err != nil {
		r.remove()
		return nil, err
	}
	return r, nil
}

func git(dir string, env []string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (r *revision) root() string { return filepath.Join(r.temp, "tree") }

func (r *revision) remove() { os.RemoveAll(r.temp) }

// find returns the path in the copy that stands for one in the repository. Any other path stands for itself.
func (r *revision) find(path string) string {
	absolute, _ := filepath.Abs(path)
	// Git gives the top with its links resolved.
	if inside, err := filepath.Rel(r.top, source.RealPath(absolute)); err == nil && filepath.IsLocal(inside) {
		return filepath.Join(r.root(), inside)
	}
	return path
}

// findSpec is find for a spec on the command line. A library name stays as it is.
func (r *revision) findSpec(spec string) (string, error) {
	exists := func(pattern string) bool {
		_, err := os.Stat(pattern)
		matches, _ := filepath.Glob(pattern)
		return err == nil || len(matches) > 0
	}
	switch old := r.find(spec); {
	case exists(old):
		return old, nil
	case exists(spec):
		return r.findMoved(old)
	}
	return spec, nil
}

// findMoved returns the file of the copy that git takes to have been renamed to one which the copy lacks.
func (r *revision) findMoved(lacking string) (string, error) {
	renames, err := git(r.top, nil, "diff", "--find-renames", "--diff-filter=R", "--name-status", "-z", r.tree)
	if err != nil {
		return "", err
	}
	for rename := range slices.Chunk(strings.Split(renames, "\x00"), 3) { // the likeness, the old path and the new
		if len(rename) == 3 && filepath.Join(r.root(), rename[2]) == lacking {
			return filepath.Join(r.root(), rename[1]), nil
		}
	}
	return "", fs.ErrNotExist
}

// show names a file of the copy as git does.
func (r *revision) show(path string) string {
	if inside, err := filepath.Rel(r.root(), path); err == nil && filepath.IsLocal(inside) {
		return r.name + ":" + filepath.ToSlash(inside)
	}
	return path
}
