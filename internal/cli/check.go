package cli

import (
	"flag"
	"fmt"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

// searchFlags declares the flags that bound the checker.
func searchFlags(flags *flag.FlagSet, defaultStates int) *check.Options {
	options := &check.Options{}
	flags.Var(&options.Agents, "agents", "check only with `N` agents in each family, or with role=N in one role; may be repeated (default: several sizes)")
	flags.IntVar(&options.States, "states", 0, fmt.Sprintf("cut the search short at `N` states (default %d)", defaultStates))
	return options
}

func validate(options *check.Options) error {
	if options.States < 0 {
		return usageError("-states must be at least 1")
	}
	return nil
}

func validateAgents(agents explore.Sizes, p *model.Protocol) error {
	if err := agents.Validate(p); err != nil {
		return usageError("-agents: " + err.Error())
	}
	return nil
}

func setupCheck(flags *flag.FlagSet, out streams) func([]string) error {
	r := newReader(flags, out)
	r.offerJSON(flags)
	options := searchFlags(flags, check.DefaultStates)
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
			if err := r.check(pkg.Protocol, *options, &r.faults); err != nil {
				return err
			}
		}
		return r.report()
	}
}
