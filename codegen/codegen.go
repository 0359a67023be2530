// Package codegen turns the machine model of a protocol into Go source, in memory.
//
// [Plan] settles every Go name and type, and [Package.Files] then prints the code
// with jennifer. This package reads no LCC, and so makes no use of participle:
// see package parser for that.
//
// # What is stable
//
// The generated API of docs/generated-code.md is stable: if a release needs a
// program that uses it to change, CHANGELOG.md says how. Unexported names, the
// bodies of functions and their calls into lcc/machine may change in any release,
// so generate again after an upgrade. Generated code refers to a constant such as
// lcc.GeneratedCodeVersion2, and fails to compile with a runtime that lacks it.
//
// This package's own Go API is not stable. It serves the lccgen command, and
// [Plan] takes types from internal packages. Other programs should run the command.
package codegen

import (
	"bytes"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/dave/jennifer/jen"
	"golang.org/x/tools/imports"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/govalue"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/output"
	"github.com/lccgen/lccgen/internal/source"
)

// A Target is the package into which code is generated.
type Target struct {
	Name     string
	Path     string   // its import path; needed only if the spec names one of its types
	Declared []string // the names that its hand-written files declare
	Renames  []source.Rename
	Aliases  []*types.Alias // those that may stand for a type that is unexported or internal
}

// A Package is a protocol whose Go names and types are settled.
type Package struct {
	*model.Protocol
	target  Target
	names   *names
	values  *govalue.Values
	records map[*model.Message]types.Type
	imports map[string]string // the name of each of the user's packages
	// addressees holds the aliases to which each message is sent; nil is a message sent as a variable.
	addressees map[*model.Message][]*model.Role

	predecessors string // the name of their table, if there are any

	mailTypes []*mailType
	mailOf    map[*model.Role]*mailType // by the role in an address, where nil is any
	packed    *mailType                 // of the roles that are sent a variable
}

// Plan settles the Go names of protocol. It reports names that clash and types
// that cannot be sent; the package may be used only if it reports no error.
func Plan(protocol *model.Protocol, target Target, faults *diag.List) *Package {
	p := &Package{Protocol: protocol, target: target, records: map[*model.Message]types.Type{}}
	p.names = assignNames(protocol, target, faults)
	var shared []types.Type
	for _, t := range protocol.Shared {
		shared = append(shared, p.goType(t))
	}
	p.values = govalue.New(target.Path, shared)
	p.values.Reserve(target.Declared...)
	p.values.UseAliases(target.Aliases)
	p.planMail()
	if p.Follows != nil {
		p.predecessors = p.names.private("predecessors")
	}
	p.nameImports(faults)
	p.addressees = map[*model.Message][]*model.Role{}
	for _, op := range protocol.Sends() {
		if route := op.Route; route.Peer != nil && route.Peer.IsAlias() && !slices.Contains(p.addressees[route.Message], route.Peer) {
			p.addressees[route.Message] = append(p.addressees[route.Message], route.Peer)
		}
	}
	p.checkPayloads(faults)
	return p
}

// Files returns the source of the package. An error is a fault of lccgen itself.
func (p *Package) Files() ([]output.File, error) {
	type file struct {
		name string
		*jen.File
	}
	// The names of the files do not depend on the spec, because go generate
	// fails if a file that it has listed is removed while it runs.
	roles, machines, calls := p.newFile(), p.newFile(), p.newFile()
	files := []file{{"messages", p.messagesFile()}, {"roles", roles}, {"machines", machines}, {"calls", calls}}
	for _, m := range p.Machines {
		newRoleWriter(p, m).write(roles, machines, calls)
	}
	// This one is last, since it holds the helper functions that the others turn out to need.
	files = append(files, file{"protocol", p.protocolFile()})

	var rendered []output.File
	for _, f := range files {
		name := f.name + output.Suffix
		content, err := render(f.File)
		if err != nil {
			return nil, fmt.Errorf("internal error: generated %s is not Go: %w", name, err)
		}
		rendered = append(rendered, output.File{Name: name, Content: content})
	}
	return rendered, nil
}

// render formats a file as goimports would, which is also the check of its syntax.
func render(f *jen.File) ([]byte, error) {
	var source bytes.Buffer
	f.NoFormat = true
	if err := f.Render(&source); err != nil {
		return nil, err
	}
	return imports.Process("", source.Bytes(), &imports.Options{FormatOnly: true, Comments: true, TabIndent: true, TabWidth: 8})
}

func (p *Package) newFile() *jen.File {
	f := jen.NewFile(p.target.Name)
	f.HeaderComment(output.Header)
	for path, name := range p.imports {
		if name == defaultImports[path] || name == p.values.Imports()[path] || path == gotypes.VersionPath && name == "version" {
			f.ImportName(path, name)
		} else {
			f.ImportAlias(path, name)
		}
	}
	return f
}

var defaultImports = map[string]string{
	gotypes.RuntimePath: "lcc", gotypes.MachinePath: "machine",
	"context": "context", "iter": "iter", "maps": "maps", "slices": "slices", "strconv": "strconv", "time": "time",
}

// nameImports gives each package a name that nothing hides, and keeps locals from hiding it or a type.
func (p *Package) nameImports(faults *diag.List) {
	p.eachType(func(t *model.Type, pos diag.Pos) {
		if t.Go == nil {
			return
		}
		p.values.Type(t.Go)
		unqualified := types.TypeString(t.Go, func(*types.Package) string { return "" })
		for _, name := range identifiers(unqualified) {
			if slices.Contains(fixedLocals, name) && slices.Contains(p.target.Declared, name) {
				faults.Errorf(pos, "generated code has a variable named %s, which would hide the type of that name", name).
					WithHint("export the type, or name it by an alias")
			}
			p.names.hidden[name] = p.names.hidden[name] || !token.IsExported(name)
		}
	})
	wanted := maps.Clone(defaultImports)
	if p.Follows != nil {
		wanted[gotypes.VersionPath] = "version"
	}
	maps.Copy(wanted, p.values.Imports())
	paths := slices.Sorted(maps.Keys(wanted))
	slices.SortStableFunc(paths, func(a, b string) int { return len(defaultImports[b]) - len(defaultImports[a]) })
	p.imports = map[string]string{}
	for _, path := range paths {
		name := wanted[path]
		for p.names.top.taken[name] || slices.Contains(fixedLocals, name) || isReserved(name) {
			name += "pkg"
		}
		p.imports[path], p.names.top.taken[name], p.names.hidden[name] = name, true, true
	}
}

// eachType calls visit for the type of everything that generated code declares.
func (p *Package) eachType(visit func(*model.Type, diag.Pos)) {
	seen := map[*model.Type]bool{}
	p.eachValue(func(t *model.Type, pos diag.Pos) {
		for ; t != nil && !seen[t]; t = t.Elem {
			seen[t] = true
			visit(t, pos)
		}
	})
}

// eachValue calls visit for the type of each field, variable and expression.
func (p *Package) eachValue(visit func(*model.Type, diag.Pos)) {
	for _, m := range p.Messages {
		for _, field := range m.Fields {
			visit(field.Type, m.Pos)
		}
	}
	for _, m := range p.Machines {
		for _, slot := range m.Slots {
			visit(slot.Type, m.Role.Pos)
		}
		for _, out := range m.Outputs {
			visit(out.Type, m.Role.Pos)
		}
		for _, method := range m.Methods {
			for _, field := range slices.Concat(method.Constraint.In, method.Constraint.Out) {
				visit(field.Type, method.Constraint.Pos)
			}
		}
		for _, b := range m.Branches() {
			b.WalkExprs(func(e *model.Expr) { visit(e.Type, b.Pos) })
		}
	}
}

var defaultGoTypes = map[model.TypeKind]types.Type{
	model.TermType: gotypes.Term, model.IDType: gotypes.ID, model.TimeType: gotypes.Time, model.DurationType: gotypes.Duration,
	model.IntType: types.Typ[types.Int64], model.FloatType: types.Typ[types.Float64],
	model.StringType: types.Typ[types.String], model.BoolType: types.Typ[types.Bool],
}

func (p *Package) goType(t *model.Type) types.Type {
	switch {
	case t.Go != nil:
		return t.Go
	case t.Kind == model.ListType:
		return types.NewSlice(p.goType(t.Elem))
	case t.Kind == model.RecordType:
		return p.recordType(t.Record)
	}
	return defaultGoTypes[t.Kind]
}

func (p *Package) recordType(m *model.Message) types.Type {
	if p.records[m] == nil {
		names := p.names.messages[m]
		named := types.NewNamed(types.NewTypeName(token.NoPos, nil, names.typ, nil), nil, nil)
		p.records[m] = named
		var fields []*types.Var
		for i, field := range m.Fields {
			fields = append(fields, types.NewField(token.NoPos, nil, names.fields[i], p.goType(field.Type), false))
		}
		named.SetUnderlying(types.NewStruct(fields, nil))
	}
	return p.records[m]
}

// typ returns t as Go.
func (p *Package) typ(t *model.Type) *jen.Statement { return p.values.Type(p.goType(t)) }

func lcc(name string) *jen.Statement { return jen.Qual(gotypes.RuntimePath, name) }

// runtime is a name in package machine.
func runtime(name string) *jen.Statement { return jen.Qual(gotypes.MachinePath, name) }

func ctxParam() *jen.Statement { return jen.Id("ctx").Qual("context", "Context") }
