package ctl

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"strconv"

	"github.com/lccgen/lccgen/lcc"
)

var versionsCommand = command{
	name: "versions", args: "[flags]", summary: "count the conversations that each version has left",
	details: "Count, for each version of each protocol, the conversations that are not over and the machines that have not ended.\n" +
		"A conversation whose starter has ended counts until that has heard of the end of its peers.\n" +
		"A version is a fingerprint, as lccgen breaking prints it. A machine has that of the code which last stored it.",
	example: "lccctl versions -protocol order",
	setup:   setupVersions,
}

// unknownVersion stands for that of a machine which is parked with mail that names none.
const unknownVersion = "unknown"

type protocolVersion struct {
	Protocol string `json:"protocol"`
	Version  string `json:"version"`
}

// A remainder is what one version has left.
type remainder struct {
	protocolVersion
	Conversations int `json:"conversations"`
	Machines      int `json:"machines"`
	Parked        int `json:"parked"`

	// agents holds those that have been counted in each conversation, since a machine that moves may be listed twice.
	agents map[string][]lcc.ID
}

func (t *remainder) add(m lcc.MachineInfo) {
	if slices.Contains(t.agents[m.Conversation], m.Agent) {
		return
	}
	t.agents[m.Conversation] = append(t.agents[m.Conversation], m.Agent)
	t.Conversations = len(t.agents)
	if !m.Status.Ended() {
		t.Machines++
	}
	if m.Status == lcc.Parked {
		t.Parked++
	}
}

func setupVersions(flags *flag.FlagSet, in *invocation) func([]string) error {
	// A first message that no process has taken is not a machine yet. But its starter stays stored, even if that has ended.
	selected := selection{ended: true}
	selected.declare(flags)
	return func(args []string) error {
		if len(args) > 0 {
			return usageError("versions takes only flags")
		}
		s, err := in.target.open()
		if err != nil {
			return err
		}
		defer s.close()
		counts := map[protocolVersion]*remainder{}
		err = selected.eachPage(s, func(machines []lcc.MachineInfo) error {
			for _, m := range machines {
				key := protocolVersion{m.Protocol, m.Version}
				if counts[key] == nil {
					counts[key] = &remainder{protocolVersion: key, agents: map[string][]lcc.ID{}}
				}
				counts[key].add(m)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return printCounts(&in.out, slices.SortedFunc(maps.Values(counts), func(a, b *remainder) int {
			return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.Version, b.Version))
		}))
	}
}

func printCounts(out *output, counts []*remainder) error {
	if out.json {
		return printJSON(out, counts...)
	}
	if len(counts) == 0 {
		out.remark(noMachines)
		return nil
	}
	var rows [][]string
	for _, t := range counts {
		rows = append(rows, []string{name(t.Protocol), cmp.Or(prose(t.Version), unknownVersion), strconv.Itoa(t.Conversations), strconv.Itoa(t.Machines), strconv.Itoa(t.Parked)})
	}
	t := table{heading: []string{"PROTOCOL", "VERSION", "CONVERSATIONS", "MACHINES", "PARKED"}}
	return out.print(t.format(rows))
}
