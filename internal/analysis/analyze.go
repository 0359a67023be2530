package analysis

import (
	"go/types"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// A TypeResolver finds the Go type that a directive names.
type TypeResolver func(expr string) (types.Type, error)

// Analyze reports the faults of names, binding and types in spec.
// The program may be used only if no error was reported.
func Analyze(spec *source.Spec, resolve TypeResolver, faults *diag.List) *Program {
	roles := collectRoles(spec, faults)
	warnOfTypos(roles, faults)
	bound := bindProgram(roles, &spec.Directives, faults)
	bound.applyDirectives(faults)
	protocol := &model.Protocol{
		Name:        spec.Name,
		Token:       spec.Directives.Token,
		Fingerprint: fingerprint(roles, &spec.Directives),
		Doc:         spec.Files[0].Doc,
		Nevers:      spec.Directives.Nevers,
		Messages:    bound.sortedMessages(),
	}
	protocol.Shared = inferTypes(bound, resolve, faults)
	protocol.Roles = roles.cast.all()
	for _, v := range bound.variables {
		protocol.Variables = append(protocol.Variables, &model.Var{Name: v.name, Pos: v.pos, Type: v.Type})
	}
	for _, r := range roles.roles {
		for _, c := range r.clauses {
			if id := c.head.ID; id.Kind == parser.Variable {
				protocol.Variables = append(protocol.Variables, &model.Var{Name: id.Text, Pos: id.Pos, Type: model.ID})
			}
		}
	}
	return &Program{Protocol: protocol, Entries: bound.entries}
}
