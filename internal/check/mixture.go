package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

// Mixture checks a mixture of versions. It adds to faults the errors that it does not have until some agent gets the newest.
func Mixture(p *model.Protocol, options Options, faults *diag.List) Result {
	c := newChecker(explore.New(p, explore.Amendment{}), options)
	last := c.run(anyCast)
	if len(last.errors()) > 0 {
		before := newChecker(explore.New(Deploying(p, nil, true), explore.Amendment{}), options)
		before.excused = map[string]bool{}
		before.gathering = true
		before.run(anyCast)
		if len(before.excused) > 0 {
			c = newChecker(c.Explorer, options)
			c.excused = before.excused
			last = c.run(anyCast)
		}
	}
	result := Result{System: last.System, States: c.states, Complete: c.cuts == cuts{}}
	if len(last.errors()) > 0 {
		result.Reports = last.withShortestTraces().report(faults)
	}
	return result
}

// Deploying returns a mixture whose newest version is deployed in another order. The arguments are those of a [model.Version].
func Deploying(p *model.Protocol, order []*model.Role, partial bool) *model.Protocol {
	copied, last := *p, len(p.Versions)-1
	newest := *p.Versions[last]
	newest.Deploy = order
	newest.Partial = partial
	copied.Versions = append(slices.Clone(p.Versions[:last]), &newest)
	return &copied
}

// NewPartners reports the sends and receives of p that have no partner, other than those that had none in old.
func NewPartners(old, p *model.Protocol, faults *diag.List) {
	var before, now diag.List
	checkPartners(old, &before)
	checkPartners(p, &now)
	for _, fault := range now.Sorted() {
		if !slices.ContainsFunc(before.Sorted(), func(other *diag.Diagnostic) bool { return other.Message == fault.Message }) {
			faults.Add(fault)
		}
	}
}

// isExcused reports whether a finding in a mixture cannot come about, or is not the fault of the newest version.
func (s *search) isExcused(f *finding) bool {
	if s.Protocol.Versions == nil {
		return false
	}
	if f.edge < 0 && !s.IsInOrder(f.node.world) {
		return true
	}
	c, marks := s.checker, s.marksOf(f)
	for _, mark := range marks {
		if c.gathering {
			c.excused[mark] = true
		}
	}
	return !slices.ContainsFunc(marks, func(mark string) bool { return !c.excused[mark] })
}

// marksOf describes a finding in words that are the same in every version.
func (s *search) marksOf(f *finding) (marks []string) {
	switch {
	case f.never != nil:
		return []string{f.never.Text}
	case f.letter != nil:
		return []string{fmt.Sprint(f.kind, " ", f.letter.Name(), " ", s.Agents[f.letter.From].Role, " ", s.Agents[f.letter.To].Role)}
	}
	for _, agent := range f.agents {
		for _, state := range f.node.world.States(agent) {
			for state.Upgrade != nil {
				state = state.Upgrade.State
			}
			marks = append(marks, fmt.Sprint(f.kind, " ", s.Agents[agent].Role, " ", state.Name))
		}
	}
	return marks
}

// describeVersions says which version each agent has at the end of a conversation in a mixture, if that matters.
func (x *explanation) describeVersions() string {
	versions := map[string]string{}
	for _, a := range x.Agents {
		if m := a.Role.Machine; m != nil && m.States[0].Upgrade != nil {
			versions[a.Name] = x.Protocol.Versions[0].Name
		}
	}
	for _, e := range x.events() {
		if e.Kind == explore.Upgrades {
			versions[e.Agent] = e.Text
		}
	}
	var parts []string
	for _, v := range x.Protocol.Versions {
		if names := slices.DeleteFunc(x.Names(), func(name string) bool { return versions[name] != v.Name }); len(names) > 0 {
			parts = append(parts, strings.Join(names, ", ")+" in "+v.Name)
		}
	}
	if parts == nil {
		return ""
	}
	return " (with " + strings.Join(parts, " and ") + ")"
}
