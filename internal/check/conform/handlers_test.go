package conform

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/output"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

const playerPath = gentest.Path + "/player"

const byHandMaker = `
ByHand: func(a *player.Agent) player.Machine { return New%[1]sMachine(a.ID(), played%[1]s{a: a}, castOf(a), a.Options()...) },
`

// inlineMakers take much longer to compile.
const inlineMakers = `
Serve: func(ctx context.Context, n *lcc.Node, a *player.Agent) error { _, err := Serve%[1]s(ctx, n, a.ID(), played%[1]s{a: a}); return err },
Run: func(ctx context.Context, n *lcc.Node, a *player.Agent, o lcc.Option) error { _, err := Run%[1]s(ctx, n, a.ID(), played%[1]s{a: a}, castOf(a), o); return err },
`

// handlers returns a Go file for the package generated in dir, with a handler for each role and a maker for each.
func handlers(t *testing.T, dir string, s *subject, makerText func(role string) string) string {
	var b, cast, makers strings.Builder
	fmt.Fprintf(&b, "package %s\nimport (\"context\"; %q; %q)\n", s.name, gotypes.RuntimePath, playerPath)
	for _, role := range s.system.Protocol.Cast() {
		name := strings.ToUpper(role.Name[:1]) + role.Name[1:]
		fmt.Fprintf(&makers, "%q: {%s},\n", role.Name, fmt.Sprintf(makerText(role.Name), name))
		if role.Family {
			fmt.Fprintf(&cast, "%s: a.Players(%q),", name, role.Name)
		} else {
			fmt.Fprintf(&cast, `%s: append(a.Players(%q), "")[0],`, name, role.Name)
		}
		fmt.Fprintf(&b, "type played%s struct { %[1]sHooks; a *player.Agent }\n", name)
		fmt.Fprintf(&b, "func (h played%s) OnEnd(_ context.Context, r %[1]sResult, err error) { h.a.Ended(string(r.Outcome), err) }\n", name)
		for _, method := range methods(t, filepath.Join(dir, "roles"+output.Suffix), name+"Handler") {
			if method.Names[0].Name != "OnEnd" {
				fmt.Fprintf(&b, "func (h played%s) %s\n", name, implement(method))
			}
		}
	}
	fmt.Fprintf(&b, "func castOf(a *player.Agent) Cast { return Cast{%s} }\nvar Makers = map[string]player.Maker{\n%s}\n", &cast, &makers)
	return b.String()
}

// methods returns those of an interface in a Go file.
func methods(t *testing.T, path, name string) []*ast.Field {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == name {
			return spec.Type.(*ast.InterfaceType).Methods.List
		}
	}
	t.Fatalf("%s does not declare %s", path, name)
	return nil
}

// implement returns a method that hands its call to the agent.
func implement(method *ast.Field) string {
	name, signature := method.Names[0].Name, method.Type.(*ast.FuncType)
	var body string
	switch result := types.ExprString(signature.Results.List[0].Type); {
	case strings.HasPrefix(name, "Recovered"):
		body = fmt.Sprintf("h.a.Recovered(%s); return nil", signature.Params.List[1].Names[0])
	case result == "int64" && signature.Results.NumFields() == 3:
		body = fmt.Sprintf("return h.a.Number(), h.a.Ask(%q), nil", name)
	case result == "int64":
		body = "return h.a.Number(), nil"
	case result == "bool":
		body = fmt.Sprintf("return h.a.Ask(%q), nil", name)
	case result != "error":
		body = fmt.Sprintf("return player.Decide[%s](h.a, s), nil", result)
	case strings.HasPrefix(name, "On"):
		body = "h.a.Took(from, msg); return nil"
	default:
		body = "return nil"
	}
	return fmt.Sprintf("%s%s { %s }", name, strings.TrimPrefix(types.ExprString(signature), "func"), body)
}
