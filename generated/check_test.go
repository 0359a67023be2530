package generated_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/templates"
)

// streamWarnings holds the only warnings that the library may cause.
var streamWarnings = map[string][]string{
	"fipa/subscribe": {"the mailbox of initiator can grow without bound: nothing makes participant wait before it sends inform again"},
	"swsa/activity":  {"the mailbox of client can grow without bound: nothing makes service wait before it sends request_status again"},
}

func TestEveryProtocolPassesTheChecker(t *testing.T) {
	t.Parallel()
	if got := len(templates.Names()); got != 17 {
		t.Errorf("got %d protocols, want 17", got)
	}
	for _, name := range templates.Names() {
		// With 0 the check is the default one, with several sizes and a failure.
		for _, agents := range []int{0, testutil.Size(3, 5)} {
			t.Run(fmt.Sprintf("%s/%d", name, agents), func(t *testing.T) {
				t.Parallel()
				faults := &diag.List{}
				if result := check.Protocol(modelOf(t, name, faults), check.Options{Agents: explore.Sizes{Families: agents}}, faults); !result.Complete {
					t.Errorf("the search was cut short after %d states", result.States)
				}
				var said []string
				for _, d := range faults.Sorted() {
					said = append(said, d.Message)
				}
				if faults.HasErrors() || !slices.Equal(said, streamWarnings[name]) {
					t.Errorf("got:\n%swant only the warnings %q", printFaults(faults), streamWarnings[name])
				}
			})
		}
	}
}

// modelOf compiles a protocol of the library, and adds any warnings to faults.
func modelOf(t *testing.T, name string, faults *diag.List) *model.Protocol {
	t.Helper()
	spec, err := source.Load([]string{name}, nil, faults)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := compile.Spec(spec, name, path.Base(name), faults)
	if err != nil || pkg == nil {
		t.Fatalf("%s does not compile: %v\n%s", name, err, printFaults(faults))
	}
	return pkg.Protocol
}

func printFaults(faults *diag.List) string {
	var b strings.Builder
	faults.Write(&b) // a Builder never fails
	return b.String()
}
