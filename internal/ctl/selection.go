package ctl

import (
	"context"
	"flag"

	"github.com/lccgen/lccgen/lcc"
)

// A selection is the flags that filter a listing.
type selection struct {
	protocol string
	agents   []lcc.ID
	parked   bool
	ended    bool
}

func (f *selection) declare(flags *flag.FlagSet) {
	textFlag(flags, "protocol", "only machines of the protocol `NAME`", func(text string) { f.protocol = text })
	agentsFlag(flags, "only machines of the agent `ID`", &f.agents)
	flags.BoolVar(&f.parked, "parked", false, "only machines that are parked")
}

// eachPage visits the selected machines as they come.
func (f *selection) eachPage(s *store, visit func([]lcc.MachineInfo) error) error {
	for _, agent := range eachOrAll(f.agents) {
		filter := lcc.Filter{Protocol: f.protocol, Agent: agent, Parked: f.parked, Ended: f.ended}
		for more := true; more; more = filter.Cursor != "" {
			var page lcc.Page
			err := s.request(func(ctx context.Context) (err error) {
				page, err = s.node.List(ctx, filter)
				return err
			})
			if err != nil {
				return err
			}
			if err := visit(page.Machines); err != nil {
				return err
			}
			filter.Cursor = page.Next
		}
	}
	return nil
}
