// Package check finds the ways in which the roles of a protocol do not fit each other.
package check

import (
	"fmt"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

// DefaultStates is the bound on a search. It is in states, so the verdict is the same on every machine.
const DefaultStates = 100_000

// Mailboxes start small, and are made larger only if a sender then waits for ever.
const firstMailbox, lastMailbox = 2, 32

// Options say how far to search.
type Options struct {
	Agents int // in each family; 0 for the default
	States int // 0 for DefaultStates
	// Plain turns off the reductions, so that every interleaving is tried.
	Plain bool
	// Progress, if set, is called now and then with the number of states so far.
	Progress func(states int)
}

// A Kind is a kind of error.
type Kind string

// The kinds of error, those that explain more first.
const (
	Unmatched Kind = "unmatched" // a send or a receive with no partner
	Failure   Kind = "failure"
	BusyLoop  Kind = "busy loop"
	Silence   Kind = "nobody speaks first"
	Deadlock  Kind = "deadlock"
	Stale     Kind = "stale answer"
	Unread    Kind = "unread message"
)

// A Report is one error that a search found.
type Report struct {
	Kind Kind
	// Steps is the conversation that shows it, with events that name the agents as System does.
	Steps []*explore.Step
}

// A Result sums up a check.
type Result struct {
	System  *explore.System // nil if there was no search
	Reports []Report
	States  int
	// Complete is set if no bound cut the search short.
	Complete bool
}

// Protocol checks p and adds what it finds to faults.
func Protocol(p *model.Protocol, options Options, faults *diag.List) Result {
	if !checkPartners(p, faults) {
		return Result{Reports: []Report{{Kind: Unmatched}}, Complete: true}
	}
	var s *search
	for mailbox := firstMailbox; ; mailbox *= 4 {
		s = runSearch(explore.NewSystem(p, explore.Options{Family: options.Agents, Mailbox: mailbox}), options)
		if !s.cuts.mailbox || s.cuts.states || len(s.errors()) > 0 || mailbox >= lastMailbox {
			break
		}
	}
	result := Result{System: s.System, States: len(s.nodes), Complete: s.cuts == cuts{}}
	if len(s.errors()) == 0 {
		s.warn(faults)
		return result
	}
	result.Reports = s.withShortestTraces().report(faults)
	return result
}

// withShortestTraces searches again with every order of steps, if that is cheap.
// The reduced search finds every error, but may put needless steps before it.
func (s *search) withShortestTraces() *search {
	if s.options.Plain {
		return s
	}
	const cheap = 3000
	all := newSearch(s.System, Options{States: cheap})
	all.everyOrder = true
	if all.run(); all.cuts.states || len(all.errors()) == 0 {
		return s
	}
	return all
}

// cuts says which bounds a search ran into.
type cuts struct{ states, mailbox, depth, width bool }

func (s *search) warn(faults *diag.List) {
	for _, stream := range s.streams {
		faults.Warnf(stream.Op.Pos, "the mailbox of %s can grow without bound: nothing makes %s wait before it sends %s again",
			s.Agents[stream.To].Role, s.Agents[stream.From].Role, stream.Name()).
			WithHint("have the receiver acknowledge now and then, unless this is meant to be a stream")
	}
	var bounds []string
	note := func(cut bool, format string, bound int) {
		if cut {
			bounds = append(bounds, fmt.Sprintf(format, bound))
		}
	}
	note(s.cuts.states, "%d states", s.bound())
	note(s.cuts.mailbox, "%d unread messages from one sender", s.Options.Mailbox)
	note(s.cuts.depth, "recursion %d calls deep", s.Depth)
	note(s.cuts.width, "%d ways through one choice", explore.MaxWays)
	for _, role := range s.Protocol.Cast() {
		note(role.Min > explore.MaxFamily, "%d agents in one family", explore.MaxFamily)
	}
	if len(bounds) == 0 {
		s.warnOfUntaken(faults)
		return
	}
	warning := faults.Warnf(s.Protocol.Machines[0].Role.Pos,
		"the search was cut short at %s: it found no error, but one may lie beyond", strings.Join(bounds, " and at "))
	if s.cuts.states {
		warning.WithHint("search further with -states, or use smaller families with -agents")
	}
}

// warnOfUntaken warns of each branch that no conversation takes although its choice is reached.
func (s *search) warnOfUntaken(faults *diag.List) {
	warned := map[*model.Alternative]bool{}
	for _, m := range s.Protocol.Machines {
		for state, b := range m.Branches() {
			// No agent fails in a search, and a branch that waits for an end is mostly there in case one does.
			if !s.reached[state] || model.HasOp(b.Guard, model.OfKind(model.Gone)) {
				continue
			}
			for _, alternative := range b.Alternatives {
				if !s.taken[alternative] {
					if !warned[alternative] {
						faults.Warnf(alternative.Pos, "this branch is never taken").
							WithHint("an earlier branch always wins, its guard is never true, or its message is never sent at this point")
					}
					warned[alternative] = true
					break
				}
			}
		}
	}
}
