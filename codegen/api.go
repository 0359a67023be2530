package codegen

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
)

// An APIChange is an exported name of the generated package that differs between two versions.
type APIChange struct {
	Name string `json:"name"`
	// Old and New are its declarations. One is empty if the name is added or removed.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
}

// CompareAPI returns the exported names that are added, removed or declared otherwise, in order.
func CompareAPI(old, next *Package) ([]APIChange, error) {
	before, err := old.api()
	if err != nil {
		return nil, err
	}
	after, err := next.api()
	if err != nil {
		return nil, err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	changes := []APIChange{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if before[name] != after[name] {
			changes = append(changes, APIChange{name, before[name], after[name]})
		}
	}
	return changes, nil
}

// An api holds the declaration of each exported name. A field or a method is named after its type.
type api map[string]string

func (p *Package) api() (api, error) {
	files, err := p.Files()
	if err != nil {
		return nil, err
	}
	names := api{}
	for _, f := range files {
		file, err := parser.ParseFile(token.NewFileSet(), f.Name, f.Content, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		ast.FileExports(file)
		ast.Inspect(file, names.add)
	}
	return names, nil
}

func (names api) add(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.FuncDecl:
		owner := ""
		if node.Recv != nil {
			owner = identifiers(types.ExprString(node.Recv.List[0].Type))[0] + "."
		}
		if owner == "" || token.IsExported(owner) {
			names[owner+node.Name.Name] = declaration(node.Type)
		}
	case *ast.ValueSpec:
		for _, name := range node.Names {
			names[name.Name] = "const"
		}
	case *ast.TypeSpec:
		names.addType(node)
	default:
		return true
	}
	return false
}

func (names api) addType(spec *ast.TypeSpec) {
	var members []*ast.Field
	kind := types.ExprString(spec.Type)
	switch t := spec.Type.(type) {
	case *ast.StructType:
		members, kind = t.Fields.List, "struct"
	case *ast.InterfaceType:
		members, kind = t.Methods.List, "interface"
	}
	names[spec.Name.Name] = "type " + kind
	for _, member := range members {
		for _, name := range member.Names {
			names[spec.Name.Name+"."+name.Name] = declaration(member.Type)
		}
	}
}

// declaration returns a type as text, without the names of parameters, on which no caller depends.
func declaration(t ast.Expr) string {
	ast.Inspect(t, func(node ast.Node) bool {
		if f, ok := node.(*ast.FuncType); ok {
			dropNames(f.Params)
			dropNames(f.Results)
		}
		return true
	})
	return types.ExprString(t)
}

func dropNames(params *ast.FieldList) {
	if params == nil {
		return
	}
	var unnamed []*ast.Field
	for _, param := range params.List {
		for range max(1, len(param.Names)) {
			unnamed = append(unnamed, &ast.Field{Type: param.Type})
		}
	}
	params.List = unnamed
}
