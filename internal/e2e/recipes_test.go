package e2e_test

import (
	"go/build"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

const recipesPage = "docs/recipes.md"

func recipeSpecs(t *testing.T) []string {
	specs, err := fs.Glob(checkout, "examples/recipes/*/*.lcc")
	if err != nil || len(specs) == 0 {
		t.Fatalf("found no recipe: %v", err)
	}
	return specs
}

func TestRecipesPageShowsEachSpecWhole(t *testing.T) {
	shown := blocksOf(t, recipesPage)
	for _, spec := range recipeSpecs(t) {
		text := read(t, spec)
		if !slices.ContainsFunc(shown, func(b block) bool { return b.language == "lcc" && b.text == text }) {
			t.Errorf("%s does not show %s as it is", recipesPage, spec)
		}
	}
}

// A copy of a recipe's folder must work unchanged, so it may not import itself, another example or an internal package.
func TestRecipesImportOnlyTheRuntime(t *testing.T) {
	const runtime = "github.com/lccgen/lccgen/lcc"
	for _, spec := range recipeSpecs(t) {
		pkg, err := build.ImportDir(filepath.Join(gentest.Root(), path.Dir(spec)), 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, imported := range slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports) {
			if strings.Contains(imported, ".") && !strings.HasPrefix(imported, runtime) {
				t.Errorf("%s imports %s", path.Dir(spec), imported)
			}
		}
	}
}
