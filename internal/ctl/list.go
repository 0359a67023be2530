package ctl

import (
	"cmp"
	"flag"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

var listCommand = command{
	name: "list", args: "[flags]", summary: "list the machines that have not ended",
	details: "List the machines that have not ended, from about a second after they began.\n" +
		"One that moves meanwhile may be listed twice or not at all.",
	example: "lccctl list -parked",
	setup:   setupList,
}

// longestDetail is how many characters of an error a row has.
const longestDetail = 100

func setupList(flags *flag.FlagSet, in *invocation) func([]string) error {
	var selected selection
	selected.declare(flags)
	flags.BoolVar(&selected.ended, "ended", false, "also machines that have ended with work left, as a starter has until its peers end")
	return func(args []string) error {
		if len(args) > 0 {
			return usageError("list takes only flags; to see one conversation, use show")
		}
		s, err := in.target.open()
		if err != nil {
			return err
		}
		defer s.close()
		t := table{heading: []string{"CONVERSATION", "PROTOCOL", "AGENT", "STATUS", "FOR", "STATE", "DETAIL"}}
		err = selected.eachPage(s, func(machines []lcc.MachineInfo) error {
			if in.out.json {
				return printJSON(&in.out, machines...)
			}
			var rows [][]string
			for _, m := range machines {
				rows = append(rows, row(m, in.out.now()))
			}
			return in.out.print(t.format(rows))
		})
		if err == nil && t.isEmpty() {
			in.out.remark(noMachines)
		}
		return err
	}
}

const noMachines = "No machine matches."

func row(m lcc.MachineInfo, now time.Time) []string {
	age := "-"
	if !m.Since.IsZero() {
		age = span(now.Sub(m.Since))
	}
	return []string{name(m.Conversation), name(m.Protocol), name(m.Agent), m.Status.String(), age, cmp.Or(states(m), "-"), detail(m)}
}

// detail says in a few words what holds a machine up.
func detail(m lcc.MachineInfo) string {
	var agents []lcc.ID
	for _, await := range m.Awaits {
		agents = append(agents, await.Agents...)
		if await.Outside {
			agents = append(agents, lcc.ID(await.Role))
		}
	}
	slices.Sort(agents)
	switch {
	case m.Error != "":
		return excerpt(m.Error, longestDetail)
	case len(agents) > 0 && m.Asking:
		return "waits for its handler or " + names(slices.Compact(agents))
	case len(agents) > 0:
		return "waits for " + names(slices.Compact(agents))
	case m.Asking:
		return "waits for its handler"
	case !m.Deadline.IsZero():
		return "waits for its timer"
	}
	return ""
}
