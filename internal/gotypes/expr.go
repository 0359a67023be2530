package gotypes

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// A name is an identifier in a package. The path is empty if none was written.
type name struct{ path, ident string }

// A use is a place where an expression names something.
type use struct {
	name
	written string
	node    *ast.Ident
}

// An expression is a parsed type. An import path is not Go syntax, so in the
// tree each qualified name is a placeholder identifier.
type expression struct {
	fset *token.FileSet
	tree ast.Expr
	uses []use
}

// wordPattern matches a struct tag, or a name with whatever qualifies it.
var wordPattern = regexp.MustCompile("`[^`]*`" + `|"(?:[^"\\]|\\.)*"|(?:\.{0,2}/)*[\pL\pN_][\pL\pN_~+./-]*`)

// placeholderFormat ends with a letter so that no placeholder is a prefix of another.
const placeholderFormat = "_qualified%dname"

func parseExpression(text string) (*expression, error) {
	qualified := make(map[string]use)
	var faults []error
	source := wordPattern.ReplaceAllStringFunc(text, func(word string) string {
		if strings.ContainsAny(word, "`\"") || !strings.ContainsAny(word, "./") {
			return word
		}
		n, err := splitQualified(word)
		faults = append(faults, err)
		placeholder := fmt.Sprintf(placeholderFormat, len(qualified))
		qualified[placeholder] = use{name: n, written: word}
		return placeholder
	})
	if err := cmp.Or(faults...); err != nil {
		return nil, err
	}
	e := &expression{fset: token.NewFileSet()}
	var err error
	if e.tree, err = parser.ParseExprFrom(e.fset, "", source, parser.SkipObjectResolution); err != nil {
		return nil, fmt.Errorf("%q is not a Go type; write one such as int64 or []example.com/app.Job", text)
	}
	e.collectUses(e.tree, qualified)
	return e, nil
}

func splitQualified(word string) (name, error) {
	dot := strings.LastIndexByte(word, '.')
	if dot < 0 || !token.IsIdentifier(word[dot+1:]) {
		return name{}, fmt.Errorf("%s is not a type; write an import path, a dot and a name, as in example.com/app.Job", word)
	}
	path := word[:dot]
	// The go command would take these for directories or for sets of packages.
	if strings.IndexAny(path, "./") == 0 || strings.Contains(path, "..") || strings.HasSuffix(path, "/") ||
		slices.Contains([]string{"all", "cmd", "std", "tool", "work"}, path) {
		return name{}, fmt.Errorf("%s is not an import path; write it in full, as in example.com/app.Job", path)
	}
	if path == "lcc" {
		path = RuntimePath
	}
	return name{path, word[dot+1:]}, nil
}

func (e *expression) collectUses(root ast.Node, qualified map[string]use) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			e.collectUses(node.Type, qualified) // its names are declared, not used
			return false
		case *ast.Ident:
			u, ok := qualified[node.Name]
			if !ok {
				u = use{name: name{ident: node.Name}, written: node.Name}
			}
			u.node = node
			e.uses = append(e.uses, u)
		}
		return true
	})
}

// evaluate returns the type that e denotes in the package at path, given what each of its uses names.
func (e *expression) evaluate(path string, objects []types.Object) (types.Type, error) {
	pkg := types.NewPackage(path, "output")
	var spellings []string
	for i, u := range e.uses {
		if u.path != "" {
			spellings = append(spellings, u.node.Name, u.written)
		}
		switch obj := objects[i].(type) {
		case *types.TypeName:
			if obj.Pkg() != nil {
				pkg.Scope().Insert(types.NewTypeName(token.NoPos, obj.Pkg(), u.node.Name, obj.Type()))
			}
		case *types.Const: // the length of an array
			pkg.Scope().Insert(types.NewConst(token.NoPos, obj.Pkg(), u.node.Name, obj.Type(), obj.Val()))
		}
	}
	// As an element type it is held to the rules for the type of a variable.
	slice := &ast.ArrayType{Lbrack: e.tree.Pos(), Elt: e.tree}
	info := &types.Info{Types: make(map[ast.Expr]types.TypeAndValue)}
	if err := types.CheckExpr(e.fset, pkg, token.NoPos, slice, info); err != nil {
		if fault, ok := errors.AsType[types.Error](err); ok {
			return nil, errors.New(strings.NewReplacer(spellings...).Replace(fault.Msg))
		}
		return nil, err
	}
	return info.TypeOf(e.tree), nil
}
