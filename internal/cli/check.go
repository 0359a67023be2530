package cli

import (
	"flag"
	"fmt"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/explore"
)

// searchFlags declares the flags that bound the checker.
func searchFlags(flags *flag.FlagSet) *check.Options {
	options := &check.Options{}
	flags.IntVar(&options.Agents, "agents", 0, "check with `N` agents in each family (default: its Min, and at least 2)")
	flags.IntVar(&options.States, "states", 0, fmt.Sprintf("cut the search short at `N` states (default %d, or a tenth of that if a mailbox is unbounded)", check.DefaultStates))
	return options
}

func validate(options *check.Options) error {
	switch {
	case options.Agents < 0 || options.Agents > explore.MaxFamily:
		return usageError(fmt.Sprintf("-agents must be from 1 to %d", explore.MaxFamily))
	case options.States < 0:
		return usageError("-states must be at least 1")
	}
	return nil
}

func setupCheck(flags *flag.FlagSet, out streams) func([]string) error {
	r := newReader(flags, out)
	r.offerJSON(flags)
	options := searchFlags(flags)
	dir := flags.String("o", ".", "look up the spec's Go types from this `directory`, as gen does")
	return func(specs []string) error {
		if err := validate(options); err != nil {
			return err
		}
		spec, err := r.load(specs)
		if err != nil {
			return err
		}
		pkg, err := compile.Spec(spec, *dir, "checked", &r.faults)
		if err != nil {
			return err
		}
		if pkg != nil {
			r.check(pkg.Protocol, *options, &r.faults)
		}
		return r.report()
	}
}
