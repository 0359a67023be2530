package cli

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

func setupHelp(_ *flag.FlagSet, out streams) func([]string) error {
	return func(args []string) error {
		if len(args) == 0 {
			printOverview(out.stdout)
			return nil
		}
		cmd, ok := find(args[0])
		if !ok || len(args) > 1 {
			return usageError("there is no command " + strings.Join(args, " "))
		}
		printCommand(out.stdout, cmd)
		return nil
	}
}

func printOverview(w io.Writer) {
	fmt.Fprint(w, "lccgen generates typed Go state machines from a protocol written in LCC.\n\nCommands:\n\n")
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, c := range commands() {
		fmt.Fprintf(table, "  %s\t%s\n  \t  %s\n", c.name, c.summary, c.example)
	}
	table.Flush()
	fmt.Fprint(w, "\nA SPEC is a file, a glob or the name of a library protocol. Together they form one protocol.\n",
		"The exit code is 0 on success, 1 for a fault in the spec, and 2 for usage or I/O.\n",
		"Run 'lccgen help COMMAND' for its flags.\n")
}

func printCommand(w io.Writer, c command) {
	fmt.Fprintf(w, "usage: %s\n\n%s%s.\n\n", strings.TrimSpace("lccgen "+c.name+" "+c.args), strings.ToUpper(c.summary[:1]), c.summary[1:])
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	c.setup(flags, streams{})
	if strings.Contains(c.args, "[flags]") {
		flags.SetOutput(w)
		flags.PrintDefaults()
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "Example:\n\n  %s\n", c.example)
}
