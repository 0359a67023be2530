package cli

import (
	"context"
	"errors"
	"flag"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/lccgen/lccgen/internal/lsp"
	"github.com/lccgen/lccgen/internal/workspace"
)

func setupLSP(flags *flag.FlagSet, out streams) func([]string) error {
	flags.Bool("stdio", true, "use standard input and output, as it always does; some editors pass this")
	return func(args []string) error {
		if len(args) > 0 {
			return usageError("lsp takes no arguments")
		}
		debug.SetGCPercent(100) // unlike the other commands, it runs all day
		stream := struct {
			io.ReadCloser
			io.Writer
		}{os.Stdin, out.stdout}
		err := lsp.Serve(context.Background(), stream, lsp.Config{
			Version: version(), Parse: ParseTarget, Log: slog.New(slog.NewTextHandler(out.stderr, nil)), Patience: 250 * time.Millisecond,
		})
		if errors.Is(err, lsp.ErrNoShutdown) {
			return errFault // the protocol asks for exit code 1
		}
		return err
	}
}

// ParseTarget is the [workspace.Parser] of this command line.
func ParseTarget(args []string) (*workspace.Target, error) {
	if len(args) == 0 {
		return nil, nil
	}
	cmd, args, _ := findCommand(args)
	if cmd.name != "gen" {
		return nil, nil
	}
	flags := flag.NewFlagSet(cmd.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	g := newGenerator(flags, streams{})
	specs, err := parseFlags(flags, args)
	if err := errors.Join(err, validate(g.options)); err != nil {
		return nil, err
	}
	return &workspace.Target{Specs: specs, Sets: g.sets, Output: g.dir, Check: *g.options, Force: g.force}, nil
}
