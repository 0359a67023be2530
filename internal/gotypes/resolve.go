// Package gotypes resolves the Go types that directives name.
//
// A type is written as in Go, but qualified by import paths:
// []example.com/app.Job, map[string]time.Duration. The qualifier lcc means the
// runtime package, and a bare name that is not predeclared belongs to the
// package being generated.
//
// Earlier output is ignored. Where a user's type refers to generated code, that
// part of it is the invalid type.
package gotypes

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/lccgen/lccgen/internal/diag"
)

// Resolved holds the packages that a set of type expressions needs.
type Resolved struct {
	// OutputPath is the import path of the output package, or "" if nothing was loaded.
	OutputPath string

	dir      *outputDir
	exprs    []string
	packages map[string]*packages.Package // by import path
}

// needs says which packages some type expressions take their names from.
type needs struct {
	output bool
	paths  []string
}

func (d *outputDir) needsOf(exprs []string) (n needs) {
	for _, text := range exprs {
		e, err := parseExpression(text)
		if err != nil {
			continue
		}
		for _, u := range e.uses {
			switch {
			case known(u.name) != nil:
			case u.path == "":
				n.output = n.output || slices.Contains(d.declared, u.ident)
			case !slices.Contains(n.paths, u.path):
				n.paths = append(n.paths, u.path)
			}
		}
	}
	return n
}

func (d *outputDir) resolve(n needs) (*Resolved, error) {
	r := &Resolved{dir: d}
	if n.output || len(n.paths) > 0 {
		if err := r.load(n.paths); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Declared returns, sorted, the top-level names that the output package declares
// outside lccgen's own files. Its tests and its files for other platforms count.
func (r *Resolved) Declared() []string { return slices.Clone(r.dir.declared) }

// Type returns the type that expr denotes. It must be among the expressions
// given to [Cache.Resolve], or need no package that they did not.
func (r *Resolved) Type(expr string) (types.Type, error) {
	e, err := parseExpression(expr)
	if err != nil {
		return nil, err
	}
	objects := make([]types.Object, len(e.uses))
	for i, u := range e.uses {
		if objects[i], err = r.lookup(u); err != nil {
			return nil, err
		}
		switch obj := objects[i].(type) {
		case *types.Const: // may be the length of an array
		case *types.TypeName:
			if types.Unalias(obj.Type()) == types.Typ[types.Invalid] {
				return nil, fmt.Errorf("%s stands for a type that is broken or not generated yet", u.written)
			}
		default:
			return nil, fmt.Errorf("%s is not a type", u.written)
		}
	}
	return e.evaluate(r.OutputPath, objects)
}

func (r *Resolved) lookup(u use) (types.Object, error) {
	if obj := known(u.name); obj != nil {
		return obj, nil
	}
	if u.path == "" && r.OutputPath == "" {
		return nil, unknownBareName(u.written, r.dir.declared)
	}
	pkg, err := r.importable(cmp.Or(u.path, r.OutputPath))
	if err != nil {
		return nil, cmp.Or(whyLeftOut(r.packages[u.path], u), err)
	}
	local := pkg.PkgPath == r.OutputPath
	obj := pkg.Types.Scope().Lookup(u.ident)
	if obj != nil && (local || obj.Exported()) {
		return obj, nil
	}
	candidates := typeNames(pkg.Types.Scope(), local)
	if obj != nil {
		return nil, fmt.Errorf("%s is not exported%s", u.written, suggest(u.ident, candidates))
	}
	if fault := firstFault(pkg, packages.ParseError); fault != "" {
		return nil, fmt.Errorf("cannot find %s, perhaps because of a syntax error%s", u.written, fault)
	}
	if err := whyLeftOut(pkg, u); err != nil {
		return nil, err
	}
	if u.path == "" {
		return nil, unknownBareName(u.written, candidates)
	}
	return nil, fmt.Errorf("package %s has no type %s%s", u.path, u.ident, suggest(u.ident, candidates))
}

func unknownBareName(ident string, declared []string) error {
	candidates := slices.Concat(declared, typeNames(types.Universe, true), []string{"lcc.Term", "lcc.ID", "time.Time", "time.Duration"})
	hint := suggest(ident, candidates)
	for _, pkg := range []*types.Package{runtimePackage, timePackage} {
		if pkg.Scope().Lookup(ident) != nil {
			hint = didYouMean(pkg.Name() + "." + ident)
		}
	}
	return fmt.Errorf("unknown type %s%s", ident,
		cmp.Or(hint, "; declare it in the output package, or write its import path, as in example.com/app."+ident))
}

func typeNames(scope *types.Scope, unexportedToo bool) []string {
	return slices.DeleteFunc(scope.Names(), func(ident string) bool {
		_, isType := scope.Lookup(ident).(*types.TypeName)
		return !isType || !unexportedToo && !token.IsExported(ident)
	})
}

// suggest returns the end of a message about a misspelt name, or "" if nothing is close.
func suggest(ident string, candidates []string) string {
	if nearest, ok := diag.Nearest(ident, candidates); ok && nearest != ident {
		return didYouMean(nearest)
	}
	return ""
}

func didYouMean(ident string) string { return "; did you mean " + ident + "?" }
