package gotypes

import (
	"errors"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/output"
)

// An outputDir is what the output directory holds before anything is written.
type outputDir struct {
	path      string   // absolute
	generated []string // the paths of lccgen's own files
	declared  []string // the top-level names in all other files, sorted
	hasSource bool     // whether any of those is not a test
}

func readOutputDir(dir string) (*outputDir, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	d := &outputDir{path: dir}
	for _, entry := range entries {
		if entry.IsDir() || filepath.Ext(entry.Name()) != ".go" || strings.IndexAny(entry.Name(), "._") == 0 {
			continue
		}
		if err := d.read(filepath.Join(dir, entry.Name())); err != nil {
			return nil, err
		}
	}
	slices.Sort(d.declared)
	d.declared = slices.DeleteFunc(slices.Compact(d.declared), func(ident string) bool { return ident == "_" || ident == "init" })
	return d, nil
}

func (d *outputDir) read(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if strings.HasSuffix(path, output.Suffix) && output.HasHeader(content) {
		d.generated = append(d.generated, path)
		return nil
	}
	// A syntax error is the compiler's to report; what did parse is still of use.
	file, _ := parser.ParseFile(token.NewFileSet(), path, content, parser.ParseComments|parser.SkipObjectResolution)
	isTest := strings.HasSuffix(path, "_test.go")
	if isIgnored(file) || isTest && strings.HasSuffix(file.Name.Name, "_test") {
		return nil
	}
	d.hasSource = d.hasSource || !isTest
	d.declared = append(d.declared, topLevelNames(file)...)
	return nil
}

// isIgnored reports whether file is kept out of every build. A file for another
// platform is not, and its names are taken on every machine alike.
func isIgnored(file *ast.File) bool { return buildConstraint(file) == "ignore" }

// buildConstraint returns the expression in the //go:build line of a file, or "".
func buildConstraint(file *ast.File) string {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if expr, err := constraint.Parse(comment.Text); err == nil && comment.Pos() < file.Package {
				return expr.String()
			}
		}
	}
	return ""
}

func topLevelNames(file *ast.File) []string {
	var names []string
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				names = append(names, decl.Name.Name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names = append(names, spec.Name.Name)
				case *ast.ValueSpec:
					for _, ident := range spec.Names {
						names = append(names, ident.Name)
					}
				}
			}
		}
	}
	return names
}

// overlay hides earlier output, so that it has no effect on the next, and makes
// sure that the go command finds a package in the directory.
func (d *outputDir) overlay() map[string][]byte {
	overlay := make(map[string][]byte)
	for _, path := range d.generated {
		overlay[path] = []byte("//go:build ignore\n\npackage output\n")
	}
	if !d.hasSource {
		overlay[filepath.Join(d.path, "placeholder"+output.Suffix)] = []byte("package output\n")
	}
	return overlay
}

// nearestExisting returns the directory, or else its closest parent that exists.
func (d *outputDir) nearestExisting() string {
	dir := d.path
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(dir); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}
