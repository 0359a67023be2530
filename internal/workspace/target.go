package workspace

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/source"
)

// A Target is one run of the command gen.
type Target struct {
	// Dir is the absolute path of the directory in which it runs.
	Dir         string
	Specs, Sets []string
	// Output is the directory of the generated package.
	Output string
	Check  check.Options
	// Force turns the checker's errors into warnings.
	Force bool
}

// A Parser returns the target that the arguments of lccgen describe, apart from its Dir, or false if they do not run gen.
type Parser func(args []string) (Target, bool)

func (t *Target) output() string {
	if filepath.IsAbs(t.Output) {
		return t.Output
	}
	return filepath.Join(t.Dir, t.Output)
}

// findRoot returns the directory of the Go module that holds a file, or "".
func findRoot(file string) string {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if isModule(dir) {
			return dir
		}
	}
	return ""
}

func isModule(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil
}

// findTargets returns, for each spec that a go:generate line of a module reads, the targets that do. One that names the file comes first.
func findTargets(root string, parse Parser) map[string][]*Target {
	targets := map[string][]*Target{}
	var add func(t *Target)
	add = func(t *Target) {
		spec, err := source.LoadEdited(t.Dir, nil, t.Specs, t.Sets, new(diag.List))
		if err != nil {
			return
		}
		for i, file := range spec.Files {
			name, at := file.Source.Name, 0
			if i > 0 {
				at = len(targets[name])
			}
			targets[name] = slices.Insert(targets[name], at, t)
		}
		// An earlier version is compiled with the flags of the one that follows it.
		for _, follows := range spec.Directives.Follows {
			if old, err := spec.Open(follows.Pos.File, follows.Text); err == nil && targets[old.Name] == nil {
				earlier := *t
				earlier.Specs, earlier.Sets = []string{old.Name}, source.SetsForOld(t.Sets)
				add(&earlier)
			}
		}
	}
	for _, t := range readGenerateLines(root, parse) {
		add(t)
	}
	return targets
}

// readGenerateLines looks where go generate ./... does. A file that cannot be read has no lines.
func readGenerateLines(root string, parse Parser) (targets []*Target) {
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == root:
		case entry.IsDir() && (isIgnored(entry.Name()) || isModule(file)):
			return fs.SkipDir
		case entry.Type().IsRegular() && filepath.Ext(file) == ".go":
			text, _ := os.ReadFile(file)
			for line := range bytes.Lines(text) {
				if command, ok := bytes.CutPrefix(line, []byte("//go:generate")); ok {
					if t, ok := parse(argumentsOf(string(command))); ok {
						t.Dir = filepath.Dir(file)
						targets = append(targets, &t)
					}
				}
			}
		}
		return nil
	})
	return targets
}

func isIgnored(dir string) bool {
	return strings.IndexAny(dir, "._") == 0 || slices.Contains([]string{"testdata", "vendor", "node_modules"}, dir)
}

// commandWord matches a word of a go:generate line, which is a Go string or else holds no space.
var commandWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)

// argumentsOf returns the words of a command that follow lccgen, however that is run.
func argumentsOf(command string) []string {
	words := commandWord.FindAllString(command, -1)
	for i, word := range words {
		if unquoted, err := strconv.Unquote(word); err == nil && word[0] == '"' {
			words[i] = unquoted
		}
	}
	program := slices.IndexFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(path.Base(word), "@")
		return name == "lccgen"
	})
	if program < 0 {
		return nil
	}
	return words[program+1:]
}
