package cli

import (
	"flag"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/templates"
)

func setupList(_ *flag.FlagSet, out streams) func([]string) error {
	return func(args []string) error {
		if len(args) > 0 {
			return usageError("list takes no arguments")
		}
		table := tabwriter.NewWriter(out.stdout, 0, 0, 2, ' ', 0)
		for _, name := range templates.Names() {
			text, err := templates.Library.ReadFile(name + ".lcc")
			if err != nil {
				return err
			}
			_, summary, _ := strings.Cut(source.LoadText(name, string(text), nil, &diag.List{}).Files[0].Doc[0], ": ")
			fmt.Fprintf(table, "%s\t%s\n", name, summary)
		}
		return table.Flush()
	}
}
