package workspace

import (
	"cmp"
	"fmt"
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

	// fault says why the run would fail before it had read the spec.
	fault error
}

// A Parser returns the target that the arguments of lccgen describe, apart from its Dir. It is nil if they do not run gen, or are wrong.
type Parser func(args []string) (*Target, error)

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

// targets gives, for each spec that a go:generate line of a module reads, the runs that do. One that names the file comes first.
type targets map[string][]*Target

func findTargets(root string, parse Parser) targets {
	all := targets{}
	for _, line := range readGenerateLines(root) {
		dir := filepath.Dir(line.file)
		t, err := parse(line.args)
		if t != nil {
			t.Dir = dir
			err = all.add(t)
		}
		if err == nil {
			continue
		}
		// A spec that such a line names would else be checked with no flags, and be blamed for what follows.
		for _, arg := range line.args {
			_ = all.add(&Target{Dir: dir, Specs: []string{arg}, fault: fmt.Errorf("the go:generate line at %s:%d fails: %w", line.file, line.number, err)})
		}
	}
	return all
}

func (all targets) add(t *Target) error {
	spec, err := source.LoadEdited(t.Dir, nil, t.Specs, t.Sets, new(diag.List))
	if err != nil {
		return err
	}
	for i, file := range spec.Files {
		name, at := file.Source.Name, 0
		if i > 0 {
			at = len(all[name])
		}
		all[name] = slices.Insert(all[name], at, t)
	}
	// An earlier version is compiled with the flags of the one that follows it.
	for _, follows := range spec.Directives.Follows {
		if old, err := spec.Open(follows.Pos.File, follows.Text); err == nil && all[old.Name] == nil {
			earlier := *t
			earlier.Specs, earlier.Sets = []string{old.Name}, source.SetsForOld(t.Sets)
			_ = all.add(&earlier) // it has just been read
		}
	}
	return nil
}

// A generateLine is one that runs lccgen.
type generateLine struct {
	file   string
	number int
	args   []string
}

// readGenerateLines looks where go generate ./... does. A file that cannot be read has no lines.
func readGenerateLines(root string) (lines []generateLine) {
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == root:
		case entry.IsDir() && (isIgnored(entry.Name()) || isModule(file)):
			return fs.SkipDir
		case entry.Type().IsRegular() && filepath.Ext(file) == ".go":
			text, _ := os.ReadFile(file)
			lines = append(lines, generateLinesIn(file, string(text))...)
		}
		return nil
	})
	return lines
}

func isIgnored(dir string) bool {
	return strings.IndexAny(dir, "._") == 0 || slices.Contains([]string{"testdata", "vendor", "node_modules"}, dir)
}

// commandWord matches a word of a go:generate line, which is a Go string or else holds no space.
var commandWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)

// generateLinesIn reads a Go file by the rules of go help generate.
func generateLinesIn(file, text string) (lines []generateLine) {
	aliases, number := map[string][]string{}, 0
	variables := map[string]string{"PWD": filepath.Dir(file), "GOFILE": filepath.Base(file), "DOLLAR": "$"}
	for line := range strings.Lines(text) {
		number++
		command, ok := strings.CutPrefix(line, "//go:generate")
		if !ok {
			continue
		}
		words := commandWord.FindAllString(command, -1)
		for i, word := range words {
			if unquoted, err := strconv.Unquote(word); err == nil && word[0] == '"' {
				word = unquoted
			}
			words[i] = os.Expand(word, func(name string) string { return cmp.Or(variables[name], os.Getenv(name)) })
		}
		switch {
		case len(words) == 0:
		case words[0] == "-command" && len(words) > 1:
			aliases[words[1]] = words[2:]
			continue
		case aliases[words[0]] != nil:
			words = slices.Concat(aliases[words[0]], words[1:])
		}
		if program := slices.IndexFunc(words, isLccgen); program >= 0 {
			lines = append(lines, generateLine{file, number, words[program+1:]})
		}
	}
	return lines
}

// isLccgen takes the program by any path, and its package with or without a version.
func isLccgen(word string) bool {
	name, _, _ := strings.Cut(path.Base(word), "@")
	return name == "lccgen"
}
