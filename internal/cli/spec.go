package cli

import (
	"flag"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/source"
)

// A reader holds the flags, and the faults, of a command that reads a spec.
type reader struct {
	streams
	sets   []string
	json   bool
	faults diag.List
}

func newReader(flags *flag.FlagSet, out streams) *reader {
	r := &reader{streams: out}
	flags.Func("set", "apply a `directive`, such as 'type Price = int64', over those of the spec; may be repeated", func(directive string) error {
		r.sets = append(r.sets, directive)
		return nil
	})
	return r
}

func (r *reader) offerJSON(flags *flag.FlagSet) {
	flags.BoolVar(&r.json, "json", false, "print diagnostics to standard output as a JSON array")
}

func (r *reader) load(specs []string) (*source.Spec, error) {
	if len(specs) == 0 {
		return nil, usageError("no spec is named")
	}
	return source.Load(specs, r.sets, &r.faults)
}

// report prints the diagnostics, and returns errFault if one is an error.
func (r *reader) report() error {
	write, to := r.faults.Write, r.stderr
	if r.json {
		write, to = r.faults.WriteJSON, r.stdout
	}
	if err := write(to); err != nil {
		return err
	}
	if r.faults.HasErrors() {
		return errFault
	}
	return nil
}
