package generated_test

import (
	"flag"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"testing"

	"golang.org/x/tools/cover"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/templates"
)

var randomRuns = flag.Int("runs", testutil.Size(200, 2000), "how many random conversations to hold in each protocol")

func TestRandomConversations(t *testing.T) {
	t.Parallel()
	library := map[string][]roleFile{}
	for _, name := range templates.Names() {
		library[name] = parseRoleFiles(t, name, modelOf(t, name, &diag.List{}))
	}
	runs, coverage := playLibrary(t, library, *randomRuns)
	for _, name := range templates.Names() {
		t.Run(name+"/every transition is taken", func(t *testing.T) {
			if !testutil.Long {
				t.Skip("only -tags long measures coverage, for which the library is compiled again")
			}
			for _, f := range library[name] {
				requireEveryTransition(t, f, coverage[f.path])
			}
		})
		t.Run(name+"/nobody hangs or fails", func(t *testing.T) { requireCleanEnds(t, runs[name]) })
		if !slices.Contains(withoutCancel, name) {
			t.Run(name+"/outcomes agree", func(t *testing.T) { requireAgreement(t, runs[name]) })
		}
	}
}

func requireEveryTransition(t *testing.T, f roleFile, profile *cover.Profile) {
	if profile == nil {
		t.Fatalf("%s was not measured", f.path)
	}
	exits, branches := 0, 0
	for _, decl := range f.syntax.Decls {
		if method, ok := decl.(*ast.FuncDecl); ok && method.Recv != nil && !method.Name.IsExported() &&
			types.ExprString(method.Recv.List[0].Type) == "*"+f.machine.Role.Name+"Machine" {
			for _, exit := range branchExits(method) {
				exits++
				if at := f.fset.Position(exit); !wasReached(profile, at) {
					t.Errorf("%s: no run took this branch of the state %s", at, method.Name)
				}
			}
		}
	}
	// If branches came to end in some other way, they would go unmeasured.
	for range f.machine.Branches() {
		branches++
	}
	if t.Logf("%s has %d transitions", f.machine.Role, exits); exits != branches {
		t.Errorf("%s: found %d ends of branches, want the model's %d", f.path, exits, branches)
	}
}

// branchExits returns the place of each call that ends a branch of a state's method.
func branchExits(method *ast.FuncDecl) []token.Pos {
	endings := []string{"m.goTo", "m.finish", "m.Took"}
	if slices.Contains(endings, "m."+method.Name.Name) {
		return nil
	}
	var exits []token.Pos
	ast.Inspect(method, func(node ast.Node) bool {
		if call, ok := node.(*ast.CallExpr); ok && slices.Contains(endings, types.ExprString(call.Fun)) {
			exits = append(exits, node.Pos())
		}
		return true
	})
	return exits
}

func wasReached(profile *cover.Profile, at token.Position) bool {
	return slices.ContainsFunc(profile.Blocks, func(b cover.ProfileBlock) bool {
		place := []int{at.Line, at.Column}
		return b.Count > 0 &&
			slices.Compare([]int{b.StartLine, b.StartCol}, place) <= 0 &&
			slices.Compare(place, []int{b.EndLine, b.EndCol}) < 0
	})
}
