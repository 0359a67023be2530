package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

const readme = "README.md"

// firstInReadme returns the README's first block in a language.
func firstInReadme(t *testing.T, language string) block {
	all := blocksOf(t, readme)
	i := slices.IndexFunc(all, func(b block) bool { return b.language == language })
	if i < 0 {
		t.Fatalf("%s has no %s block", readme, language)
	}
	return all[i]
}

// TestReadmeShowsTheGoOfItsMendedSpec applies the README's diff to its faulty spec. TestReportsAreReal checks the report between them.
func TestReadmeShowsTheGoOfItsMendedSpec(t *testing.T) {
	removed, added, _ := strings.Cut(strings.TrimPrefix(firstInReadme(t, "diff").text, "-"), "\n+")
	m := gentest.NewModule(t)
	m.Write("trade/trade.lcc", strings.Replace(firstInReadme(t, "lcc-invalid").text, removed+"\n", added, 1))
	if code, said := m.Generate("trade"); code != 0 || said != "" {
		t.Fatalf("exit %d\n%s", code, said)
	}
	generated, err := os.ReadFile(filepath.Join(m.Dir, "trade", "roles_lcc.go"))
	if err != nil {
		t.Fatal(err)
	}
	if shown := firstInReadme(t, "go"); !isExcerpt(shown.text, normalise(string(generated))) {
		t.Errorf("%s: lccgen does not generate these lines:\n%s", shown.place, shown.text)
	}
}
