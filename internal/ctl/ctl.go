// Package ctl is the lccctl command: arguments in, exit code out.
package ctl

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// The exit codes.
const (
	exitOK       = 0
	exitFailed   = 1
	exitUsage    = 2
	exitNotFound = 3
	exitOver     = 4
)

// A usageError is a fault in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

// An invocation is what all commands have.
type invocation struct {
	target target
	out    output
}

// A command declares its flags and returns the function that runs it.
type command struct {
	name, args, summary string
	details, example    string
	setup               func(*flag.FlagSet, *invocation) func(args []string) error
}

func commands() []command {
	return []command{listCommand, showCommand, cancelCommand, resumeCommand, wakeCommand, versionsCommand, rejectedCommand}
}

func find(name string) (command, error) {
	i := slices.IndexFunc(commands(), func(c command) bool { return c.name == name })
	if i < 0 {
		return command{}, usageError("there is no command " + name)
	}
	return commands()[i], nil
}

// Run runs lccctl with the arguments that follow its name, and returns its exit code.
func Run(args []string, stdout, stderr io.Writer) int {
	in := &invocation{out: output{stdout: stdout, stderr: stderr, now: time.Now}}
	cmd, err := in.run(args)
	if errors.Is(err, flag.ErrHelp) {
		printHelp(stdout, cmd)
		return exitOK
	}
	if err != nil && !errors.As(err, new(reported)) {
		in.out.complain(err)
	}
	code := exitCode(err)
	if code == exitUsage {
		fmt.Fprintf(stderr, "Run '%s' for usage.\n", words("lccctl help", cmd.name))
	}
	return code
}

// reported is an error that has been printed already.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

func exitCode(err error) int {
	switch {
	case err == nil:
		return exitOK
	case errors.As(err, new(usageError)):
		return exitUsage
	case errors.Is(err, lcc.ErrNotFound):
		return exitNotFound
	case errors.Is(err, lcc.ErrOver):
		return exitOver
	}
	return exitFailed
}

// run returns the command that the arguments name, or the zero command.
func (in *invocation) run(args []string) (command, error) {
	flags := newFlagSet()
	in.declare(flags)
	if err := parse(flags, args); err != nil {
		return command{}, err
	}
	args = flags.Args()
	switch {
	case len(args) == 0:
		return command{}, usageError("name a command: list, show, cancel, resume, wake, versions or rejected")
	case args[0] == "help":
		return helpTopic(args[1:])
	}
	cmd, err := find(args[0])
	if err != nil {
		return cmd, err
	}
	run := cmd.setup(flags, in)
	operands, err := parseAll(flags, args[1:])
	if err != nil {
		return cmd, err
	}
	return cmd, run(operands)
}

// declare adds the flags of all commands, which may also come before the command.
func (in *invocation) declare(flags *flag.FlagSet) {
	flags.BoolVar(&in.out.json, "json", false, "print one JSON object on each line")
	in.target.declare(flags)
}
