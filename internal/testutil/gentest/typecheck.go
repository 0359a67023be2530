package gentest

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/output"
)

type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) {
	if i[path] == nil {
		return nil, errors.New("generated code may not import it")
	}
	return i[path], nil
}

var loadImports = sync.OnceValues(func() (importer, error) {
	config := &packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: Root()}
	loaded, err := packages.Load(config, gotypes.RuntimePath, gotypes.MachinePath, gotypes.VersionPath, "context", "iter", "maps", "slices", "strconv", "time")
	imports := importer{}
	for _, pkg := range loaded {
		imports[pkg.PkgPath] = pkg.Types
	}
	return imports, err
})

// TypeCheck checks generated files that name none of the user's packages. It is much quicker than compiling them.
func TypeCheck(files []output.File) error {
	imports, err := loadImports()
	if err != nil {
		return err
	}
	fset := token.NewFileSet()
	var parsed []*ast.File
	for _, f := range files {
		file, err := parser.ParseFile(fset, f.Name, f.Content, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		parsed = append(parsed, file)
	}
	_, err = (&types.Config{Importer: imports}).Check("generated", fset, parsed, nil)
	return err
}
