package e2e_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/cli"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
	"github.com/lccgen/lccgen/templates"
)

func TestInitWritesWhatBuildsAndPasses(t *testing.T) {
	t.Parallel()
	m := gentest.NewModule(t)
	lccgen := func(args ...string) (int, string) {
		var said strings.Builder
		return cli.Run(args, &said, &said), said.String()
	}
	for _, from := range append([]string{""}, templates.Names()...) {
		name := strings.TrimPrefix(path.Base("/shop/"+from), "/")
		dir := filepath.Join(m.Dir, name)
		if code, said := lccgen("init", dir, "-from", from); code != 0 {
			t.Fatalf("%s: exit %d: %s", name, code, said)
		}
		if code, said := lccgen("-diff", "-o", dir, filepath.Join(dir, name+".lcc")); code != 0 {
			t.Errorf("%s: generating again would change it:\n%s", name, said)
		}
	}
	m.Write("own/talk.lcc", "a(x, X) :: m(1) => a(y, Y).\na(y, Y) :: keep(N) <- m(N) <= a(x, X).")
	if code, said := lccgen("init", filepath.Join(m.Dir, "own"), "-from", filepath.Join(m.Dir, "own", "talk.lcc")); code != 0 {
		t.Fatalf("from a spec in its place: exit %d: %s", code, said)
	}
	m.Go(testutil.Size([]string{"test", "./shop", "./own", "./contractnet"}, []string{"test", "./..."})...)

	m.Write("taken/handlers.go", "package taken\n")
	dir := filepath.Join(m.Dir, "taken")
	code, said := lccgen("init", dir)
	if entries, _ := os.ReadDir(dir); code != 2 || len(entries) != 1 || !strings.Contains(said, "overwrites nothing") {
		t.Errorf("with a file in the way: exit %d, %d files, %s", code, len(entries), said)
	}
}
