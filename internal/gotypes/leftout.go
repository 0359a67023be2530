package gotypes

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/lccgen/lccgen/internal/output"
)

// whyLeftOut returns an error if a name is declared in a file of pkg that this build does not include. pkg may be nil.
func whyLeftOut(pkg *packages.Package, u use) error {
	if pkg == nil || pkg.Dir == "" || pkg.Types != nil && pkg.Types.Scope().Lookup(u.ident) != nil {
		return nil
	}
	entries, _ := os.ReadDir(pkg.Dir) // the error for a name that is missing will do
	for _, entry := range entries {
		path := filepath.Join(pkg.Dir, entry.Name())
		isTest := strings.HasSuffix(path, "_test.go")
		if filepath.Ext(path) != ".go" || strings.HasSuffix(path, output.Suffix) || !isTest && !slices.Contains(pkg.IgnoredFiles, path) {
			continue
		}
		file, _ := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if file != nil && slices.Contains(topLevelNames(file), u.ident) {
			return fmt.Errorf("%s is declared in %s, %s", u.written, entry.Name(), exclusion(file, isTest))
		}
	}
	return nil
}

// exclusion says what keeps a file out of the build, and what to do about it.
func exclusion(file *ast.File, isTest bool) string {
	switch constraint := buildConstraint(file); {
	case isTest:
		return "which is a test; move it to a file that is not one"
	case constraint != "":
		return "which its line //go:build " + constraint + " leaves out of this build; run lccgen with GOFLAGS=-tags=..., GOOS or GOARCH set to match"
	case slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool { return i.Path.Value == `"C"` }):
		return "which needs cgo; run lccgen with CGO_ENABLED=1"
	}
	return "whose name is for another platform; run lccgen with GOOS or GOARCH set to match"
}
