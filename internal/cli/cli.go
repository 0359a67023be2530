// Package cli is the lccgen command: arguments in, exit code out.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
)

// The exit codes.
const (
	exitOK    = 0
	exitFault = 1 // a fault in the spec, a change that breaks, or drift under -diff
	exitUsage = 2 // bad usage, or a failure to read or write
)

// errFault ends a command that has already said what is wrong with the spec.
var errFault = errors.New("the spec has a fault")

// A usageError is a fault in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

type streams struct{ stdout, stderr io.Writer }

// A command declares its flags and returns the function that runs it.
type command struct {
	name, args, summary string
	example             string
	setup               func(*flag.FlagSet, streams) func(args []string) error
}

func commands() []command {
	return []command{
		{"gen", "[flags] SPEC...", "generate a Go package from a spec (the default)", "lccgen -o shopping shopping.lcc", setupGen},
		{"check", "[flags] SPEC...", "look for deadlocks and other faults, and write nothing", "lccgen check -agents 3 auction.lcc", setupCheck},
		{"breaking", "[flags] OLD NEW", "check that a new version can replace an old one under running conversations", "lccgen breaking -against main order.lcc", setupBreaking},
		{"fmt", "[flags] [FILE...]", "lay out specs in the one canonical way", "lccgen fmt -w auction.lcc", setupFmt},
		{"doc", "[flags] SPEC...", "write a Markdown page with diagrams, or one diagram", "lccgen doc fipa/query > query.md", setupDoc},
		{"sim", "[flags] SPEC...", "print example conversations", "lccgen sim -endings fipa/request", setupSim},
		{"init", "[flags] NAME", "start a package with a spec, handlers and a test", "lccgen init shop -from fipa/request", setupInit},
		{"lsp", "", "serve an editor, by the Language Server Protocol", "lccgen lsp", setupLSP},
		{"list", "", "name the protocols of the library", "lccgen list", setupList},
		{"version", "", "print the version", "lccgen version", setupVersion},
		{"help", "[COMMAND]", "describe a command", "lccgen help gen", setupHelp},
	}
}

func find(name string) (command, bool) {
	i := slices.IndexFunc(commands(), func(c command) bool { return c.name == name })
	if i < 0 {
		return command{}, false
	}
	return commands()[i], true
}

// findCommand returns the command that the first argument names, or else gen, and the arguments that are left for it.
func findCommand(args []string) (cmd command, rest []string, named bool) {
	if cmd, named := find(args[0]); named {
		return cmd, args[1:], true
	}
	cmd, _ = find("gen")
	return cmd, args, false
}

// Run runs lccgen with the arguments that follow its name, and returns its exit code.
func Run(args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		printOverview(stderr)
		return exitUsage
	}
	cmd, args, named := findCommand(args)
	flags := flag.NewFlagSet(cmd.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	run := cmd.setup(flags, streams{stdout, stderr})
	operands, err := parseFlags(flags, args)
	if err == nil {
		err = run(operands)
	}
	var usage usageError
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, flag.ErrHelp) && named:
		printCommand(stdout, cmd)
		return exitOK
	case errors.Is(err, flag.ErrHelp):
		printOverview(stdout)
		return exitOK
	case errors.Is(err, errFault):
		return exitFault
	}
	fmt.Fprintf(stderr, "lccgen: %v\n", err)
	if near, ok := nearestCommand(args); ok && !named {
		fmt.Fprintf(stderr, "Did you mean the command %s?\n", near)
	} else if errors.As(err, &usage) {
		fmt.Fprintf(stderr, "Run 'lccgen help %s' for usage.\n", cmd.name)
	}
	return exitUsage
}

func nearestCommand(args []string) (string, bool) {
	if len(args) == 0 || strings.ContainsAny(args[0], "-./") {
		return "", false
	}
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return diag.Nearest(args[0], names)
}

// parseFlags returns the operands. Flags may come after them too.
func parseFlags(flags *flag.FlagSet, args []string) ([]string, error) {
	var operands []string
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return nil, err
		} else if err != nil {
			return nil, usageError(err.Error())
		}
		rest := flags.Args()
		if parsed := len(args) - len(rest); len(rest) == 0 || parsed > 0 && args[parsed-1] == "--" {
			return append(operands, rest...), nil
		}
		operands, args = append(operands, rest[0]), rest[1:]
	}
}

func setupVersion(_ *flag.FlagSet, out streams) func([]string) error {
	return func(args []string) error {
		if len(args) > 0 {
			return usageError("version takes no arguments")
		}
		_, err := fmt.Fprintln(out.stdout, "lccgen", version())
		return err
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
