package gotypes

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// load loads the output package and those at paths. They are type-checked from
// source, which unlike compiling them survives references to missing code.
func (r *Resolved) load(paths []string) error {
	config := &packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
			packages.NeedTypes | packages.NeedSyntax,
		Dir:       r.dir.nearestExisting(),
		Overlay:   r.dir.overlay(),
		ParseFile: parseDeclarations,
	}
	roots, err := packages.Load(config, append(paths, r.dir.path)...)
	if err != nil {
		return cmp.Or(r.dir.checkWorkspace(), fmt.Errorf("loading the Go types that the spec names: %w", err))
	}
	r.packages = make(map[string]*packages.Package)
	for _, pkg := range roots {
		r.packages[pkg.PkgPath] = pkg
		if pkg.Dir == r.dir.path {
			r.OutputPath = pkg.PkgPath
		}
	}
	if r.OutputPath == "" {
		return cmp.Or(r.dir.checkWorkspace(), fmt.Errorf("the spec names Go types, so %s must be inside a Go module; run go mod init", r.dir.path))
	}
	if slices.ContainsFunc(roots, func(pkg *packages.Package) bool { return len(pkg.GoFiles) == 0 }) {
		return r.dir.checkWorkspace()
	}
	return nil
}

// parseDeclarations drops function bodies, which take most of the time to check.
func parseDeclarations(fset *token.FileSet, path string, src []byte) (*ast.File, error) {
	file, err := parser.ParseFile(fset, path, src, parser.SkipObjectResolution)
	if file != nil {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				fn.Body = nil
			}
		}
	}
	return file, err
}

// importable returns the package at path, if the output package can import it or is it.
func (r *Resolved) importable(path string) (*packages.Package, error) {
	pkg := r.packages[path]
	switch {
	case pkg == nil:
		return nil, fmt.Errorf("cannot find package %s", path)
	case path == r.OutputPath:
		return pkg, nil
	case len(pkg.GoFiles) == 0:
		return nil, fmt.Errorf("cannot find package %s%s", path, r.whyMissing(pkg))
	case pkg.Name == "main":
		return nil, fmt.Errorf("%s is a program (package main) and cannot be imported; move the type to another package", path)
	case !Visible(path, r.OutputPath):
		return nil, fmt.Errorf("package %s is internal, and %s may not import it", path, r.OutputPath)
	}
	for dependency := range packages.Postorder([]*packages.Package{pkg}) {
		if dependency.PkgPath == r.OutputPath {
			return nil, fmt.Errorf("package %s depends on the generated package %s, so using its types would make an import cycle; "+
				"move the type to a package of its own or into the generated one", path, r.OutputPath)
		}
	}
	return pkg, nil
}

// whyMissing returns the end of a message about a package that was not found.
func (r *Resolved) whyMissing(pkg *packages.Package) string {
	if !strings.ContainsAny(pkg.PkgPath, "./") {
		return "; write its whole import path, as in example.com/" + pkg.PkgPath
	}
	why := firstFault(pkg, packages.ListError)
	if work := r.dir.workspace(); work != "" && pkg.Dir == "" {
		why += "; if it is in a module of yours, " + work + " leaves that out: add it with go work use"
	}
	return why
}

// firstFault returns pkg's first error of a kind on one line, after a colon, or else "".
func firstFault(pkg *packages.Package, kind packages.ErrorKind) string {
	for _, fault := range pkg.Errors {
		if fault.Kind == kind {
			return ": " + strings.Join(strings.Fields(strings.TrimPrefix(fault.Error(), "-: ")), " ")
		}
	}
	return ""
}

// Visible reports whether the rule for internal directories lets the package at
// importer import the one at path.
func Visible(path, importer string) bool {
	i := strings.LastIndex("/"+path+"/", "/internal/")
	return i < 0 || i > 0 && strings.HasPrefix(importer+"/", path[:i])
}
