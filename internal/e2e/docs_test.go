// Package e2e_test holds the documentation to the code. The packages below it test generated code.
package e2e_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

var checkout = os.DirFS(gentest.Root())

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(checkout, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// A block is fenced code in a page. Its place is the page and the line.
type block struct{ place, language, text string }

var fence = regexp.MustCompile("(?ms)^[ \t]*```(\\S*)[^\n]*\n(.*?)^[ \t]*```")

// pages returns the names of the README and the docs.
func pages(t *testing.T) []string {
	names, err := fs.Glob(checkout, "docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	return append(names, readme)
}

// blocksOf returns the blocks of one page, in order.
func blocksOf(t *testing.T, page string) []block {
	var found []block
	text := read(t, page)
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		line := 1 + strings.Count(text[:at[0]], "\n")
		found = append(found, block{fmt.Sprintf("%s:%d", page, line), text[at[2]:at[3]], text[at[4]:at[5]]})
	}
	return found
}

// blocks returns the blocks of all pages that are marked with a language.
func blocks(t *testing.T, language string) []block {
	var found []block
	for _, page := range pages(t) {
		found = append(found, blocksOf(t, page)...)
	}
	return slices.DeleteFunc(found, func(b block) bool { return b.language != language })
}

// compiledSources returns the Go files that the tests compile, those in golden archives included.
func compiledSources(t *testing.T) []string {
	var sources []string
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case path.Ext(name) == ".go":
			sources = append(sources, normalise(read(t, name)))
		case path.Ext(name) == ".txtar" && slices.Contains([]string{"testdata/golden", "testdata/rules"}, path.Dir(name)):
			for _, f := range txtar.Parse([]byte(read(t, name))).Files {
				if path.Ext(f.Name) == ".go" {
					sources = append(sources, normalise(string(f.Data)))
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

// normalise drops indentation and blank lines, and puts a newline on both sides of every line.
func normalise(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			b.WriteString("\n" + line + "\n")
		}
	}
	return b.String()
}

// isExcerpt reports whether the normalised source has the lines of text, in which "// ..." elides any number.
func isExcerpt(text, source string) bool {
	for run := range strings.SplitSeq(normalise(text), normalise("// ...")) {
		var found bool
		if _, source, found = strings.Cut(source, run); !found {
			return false
		}
	}
	return true
}

func TestIsExcerpt(t *testing.T) {
	source := normalise("one\n\ttwo\n\nthree\nfour\n")
	for text, want := range map[string]bool{
		"two\n  three":      true,
		"one\n// ...\nfour": true,
		"one\nthree":        false,
		"four\n// ...\none": false,
		"thre":              false,
	} {
		if got := isExcerpt(text, source); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestGoBlocksAreExcerpts(t *testing.T) {
	sources, excerpts := compiledSources(t), blocks(t, "go")
	if len(excerpts) == 0 {
		t.Fatal("found no Go in the docs")
	}
	generated := firstInReadme(t, "go")
	for _, b := range excerpts {
		if strings.HasPrefix(b.place, tutorial) || b == generated {
			continue // these have tests of their own
		}
		if !slices.ContainsFunc(sources, func(source string) bool { return isExcerpt(b.text, source) }) {
			t.Errorf("%s: no compiled file has these lines:\n%s", b.place, b.text)
		}
	}
}

// TestSpecBlocks compiles each block marked lcc, and sees each marked lcc-invalid refused.
// A fragment is marked lcc-part.
func TestSpecBlocks(t *testing.T) {
	m := gentest.NewModule(t)
	for language, want := range map[string]int{"lcc": 0, "lcc-invalid": 1} {
		for _, b := range blocks(t, language) {
			pkg := regexp.MustCompile(`\W`).ReplaceAllString(strings.ToLower(b.place), "_")
			m.Write(pkg+"/spec.lcc", b.text)
			if code, said := m.Generate(pkg); code != want {
				t.Errorf("%s: exit %d, want %d\n%s", b.place, code, want, said)
			}
		}
	}
	m.Go("vet", "./...")
}

var reportedFile = regexp.MustCompile(`^(\w+\.lcc):\d`)

// TestReportsAreReal holds each report that follows an lcc-invalid block to be just what lccgen prints for that spec.
func TestReportsAreReal(t *testing.T) {
	var checked []string
	for _, page := range pages(t) {
		all := blocksOf(t, page)
		for i := 1; i < len(all); i++ {
			spec, report := all[i-1], all[i]
			file := reportedFile.FindStringSubmatch(report.text)
			if spec.language != "lcc-invalid" || file == nil {
				continue
			}
			m := gentest.NewModule(t)
			m.Write("spec/"+file[1], spec.text)
			if _, said := m.Generate("spec"); said != report.text {
				t.Errorf("%s: lccgen says:\n%s", report.place, said)
			}
			checked = append(checked, page)
		}
	}
	if !slices.Contains(checked, readme) {
		t.Errorf("%s shows no report", readme)
	}
}
