package upgrade_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/codegen"
	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
	"github.com/lccgen/lccgen/internal/upgrade"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// Each case of an archive in testdata/breaking is a file NAME.lcc and a file NAME.want. In the first, a line that begins with -
// is only in the old version, and one with + only in the new. The second has the verdict, how stored machines are changed, and the report.
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("../../testdata/breaking/*.txtar")
	for _, path := range paths {
		want, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		got := &txtar.Archive{Comment: want.Comment}
		for _, file := range want.Files {
			if name, isCase := strings.CutSuffix(file.Name, ".lcc"); isCase {
				got.Files = append(got.Files, file, txtar.File{Name: name + ".want", Data: []byte(judge(t, name, string(file.Data)))})
			}
		}
		if *update {
			err = os.WriteFile(path, txtar.Format(got), 0o666)
		} else if drift := diff.Diff("want", txtar.Format(want), "got", txtar.Format(got)); drift != nil {
			err = fmt.Errorf("if this is meant, run go test ./internal/upgrade -update\n%s", drift)
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	if len(paths) == 0 {
		t.Fatal("there are no archives")
	}
}

// without returns the version that lacks the lines with a mark.
func without(mark byte, text string) string {
	var spec strings.Builder
	for line := range strings.Lines(text) {
		if line[0] != mark {
			spec.WriteString(strings.TrimLeft(line, "+- "))
		}
	}
	return spec.String()
}

func judge(t *testing.T, name, text string) string {
	var faults diag.List
	old, next := compiled(t, "old.lcc", without('+', text), &faults), compiled(t, "new.lcc", without('-', text), &faults)
	if next != nil {
		check.Protocol(next.Protocol, check.Options{}, &faults)
	}
	if faults.HasErrors() {
		t.Errorf("%s: %s", name, written(&faults))
		return ""
	}
	upgrade.Follow(next.Protocol, &model.Predecessor{Protocol: old.Protocol, File: "old.lcc"})
	files, err := codegen.Plan(next.Protocol, codegen.Target{Name: "p"}, &faults).Files()
	if err == nil {
		err = gentest.TypeCheck(files)
	}
	if err != nil {
		t.Errorf("%s: %v", name, err)
	}
	verdict, report := verdict(next.Protocol, check.Options{})
	return verdict + "\n" + describeTable(next.Protocol) + report
}

// describeTable has a line for each state that has another name or other keys.
func describeTable(p *model.Protocol) string {
	var lines []string
	table := codegen.Predecessors(p)[0]
	for message, names := range table.OldArguments {
		lines = append(lines, fmt.Sprintf("%s had the arguments %s\n", message, strings.Join(names, ", ")))
	}
	for name, role := range table.Roles {
		for old, state := range role.States {
			var changes []string
			for _, key := range state.Renamed {
				changes = append(changes, key.New+" from "+key.Old)
			}
			for _, key := range slices.Sorted(maps.Keys(state.Constants)) {
				changes = append(changes, key+" = "+state.Constants[key])
			}
			if state.Entered != "" {
				changes = append(changes, "its timeout begins")
			}
			if changes != nil || state.NewName != "" {
				lines = append(lines, fmt.Sprintf("%s: %s becomes %s\n", name, old, strings.Join(append([]string{cmp.Or(state.NewName, old)}, changes...), ", ")))
			}
		}
		for key, calls := range role.RenamedCalls {
			lines = append(lines, fmt.Sprintf("%s: %s renames %v\n", name, key, calls))
		}
		for key, stack := range role.Stacks {
			lines = append(lines, fmt.Sprintf("%s: %s becomes %s keeping %v and renaming %v\n", name, key, cmp.Or(stack.NewKey, key), stack.Kept, stack.Renamed))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
