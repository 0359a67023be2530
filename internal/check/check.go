// Package check finds the ways in which the roles of a protocol do not fit each other.
package check

import (
	"cmp"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

// DefaultStates is the bound on a check. It is in states, so the verdict is the same on every machine.
const DefaultStates = 100_000

// mailbox is how many unread messages from one sender make that sender wait, unless their receiver passes them over.
const mailbox = 2

// Options say how far to search.
type Options struct {
	Agents explore.Sizes
	States int // 0 for DefaultStates
	// Plain turns off the reductions, so that every interleaving is tried.
	Plain bool
	// Progress, if set, is called now and then with the number of states so far.
	Progress func(states int)
	// Cancelled, if set, is asked often. Once it is true the check soon returns, and what it has found means nothing.
	Cancelled func() bool
}

func (o *Options) isCancelled() bool { return o.Cancelled != nil && o.Cancelled() }

// A Kind is a kind of error.
type Kind string

// The kinds of error, those that explain more first.
const (
	Unmatched  Kind = "unmatched"          // a send or a receive with no partner
	Unreadable Kind = "unreadable message" // of another version
	Failure    Kind = "failure"
	BusyLoop   Kind = "busy loop"
	Silence    Kind = "nobody speaks first"
	Deadlock   Kind = "deadlock"
	OldAnswer  Kind = "old answer"
	Unread     Kind = "unread message"
	Pile       Kind = "messages pile up"
	LostData   Kind = "data lost with an idle agent"
	Starved    Kind = "starved deadline"
	Broken     Kind = "broken promise" // of a never directive
)

// A Report is one error that a search found.
type Report struct {
	Kind Kind
	// Steps is the conversation that shows it, with events that name the agents as the result's System does.
	Steps []*explore.Step
}

// A Result sums up a check.
type Result struct {
	// System is the one that has the errors, or else the last to be searched. It is nil if there was no search.
	System  *explore.System
	Reports []Report
	States  int
	// Complete is set if no bound cut the search short.
	Complete bool
}

// Protocol checks p and adds what it finds to faults.
func Protocol(p *model.Protocol, options Options, faults *diag.List) Result {
	if !checkOwnIDs(p, faults) || !checkPartners(p, faults) {
		return Result{Reports: []Report{{Kind: Unmatched}}, Complete: true}
	}
	c := newChecker(explore.New(p, explore.Amendment{}), options)
	last := c.run(anyCast)
	if options.isCancelled() {
		return Result{}
	}
	result := Result{System: last.System, States: c.states, Complete: c.cuts == cuts{}}
	if len(last.errors()) == 0 {
		c.warn(faults)
		return result
	}
	result.Reports = last.withShortestTraces().report(faults)
	return result
}

// A checker searches each cast of a protocol, and gathers what is judged over all of them.
type checker struct {
	*explore.Explorer
	options Options
	loops   *loopShapes

	states      int
	trialStates int // of the checks that try out hints
	cuts        cuts
	// whole holds the casts without a failure that were searched to the end.
	whole         []explore.Cast
	failuresCut   bool
	shallowestCut int // the depth of recursion at which a search was first cut short

	reached  map[*model.State]bool
	taken    map[*model.Alternative]bool
	warnings []warning

	// excused holds the marks of the errors that a mixture has with no agent in its newest version.
	// While they are gathered, gathering is set and all errors are excused.
	excused   map[string]bool
	gathering bool
}

// cuts says which bounds a search ran into.
type cuts struct{ states, casts, mailbox, depth, width bool }

func newChecker(x *explore.Explorer, options Options) *checker {
	options.States = cmp.Or(options.States, DefaultStates)
	return &checker{
		Explorer: x, options: options, loops: findLoopShapes(x),
		reached: map[*model.State]bool{}, taken: map[*model.Alternative]bool{},
	}
}

// run searches the casts that it is allowed, and returns the first search that has errors, or else the last.
//
// Small casts come first, since they show most faults, and show them most plainly. Failures come
// next, with a share of the states that the small casts cannot use up. Larger casts get the rest.
func (c *checker) run(allowed func(explore.Cast) bool) *search {
	casts, all := listCasts(c.Explorer, c.options.Agents)
	c.cuts.casts = !all
	casts = slices.DeleteFunc(casts, func(cast explore.Cast) bool { return !allowed(cast) })
	isSmall := func(cast explore.Cast) bool { return isAtMostUsual(c.Protocol, cast) }
	small := slices.DeleteFunc(slices.Clone(casts), func(cast explore.Cast) bool { return !isSmall(cast) })
	bound, share := c.options.States, 0
	if len(small) > 0 {
		share = bound / 4
	}
	var last *search
	searchAll := func(casts []explore.Cast, until int) (ok bool) {
		for _, cast := range casts {
			if last != nil && c.states >= until {
				c.noteCut(cast, cuts{states: true})
				continue
			}
			last = c.search(cast, until-c.states)
			if len(last.errors()) > 0 {
				return false
			}
		}
		return true
	}
	if searchAll(small, bound-share) && searchAll(withFailures(c.Explorer, small), c.states+max(share, (bound-c.states)/2)) {
		searchAll(slices.DeleteFunc(casts, isSmall), bound)
	}
	return last
}

func (c *checker) search(cast explore.Cast, bound int) *search {
	s := newSearch(c, c.NewSystem(cast, mailbox), bound)
	s.run()
	c.states += len(s.nodes)
	c.noteCut(cast, s.cuts)
	if s.cuts.depth {
		c.shallowestCut = cmp.Or(c.shallowestCut, s.Depth)
	}
	return s
}

func (c *checker) noteCut(cast explore.Cast, cut cuts) {
	c.cuts.states = c.cuts.states || cut.states
	c.cuts.mailbox = c.cuts.mailbox || cut.mailbox
	c.cuts.depth = c.cuts.depth || cut.depth
	c.cuts.width = c.cuts.width || cut.width
	switch whole := cut == (cuts{}); {
	case cast.Failing.Role != nil:
		c.failuresCut = c.failuresCut || !whole
	case whole:
		c.whole = append(c.whole, cast)
	}
}

// withShortestTraces searches again with every order of steps, if that is cheap.
// The reduced search finds every error, but may put needless steps before it.
func (s *search) withShortestTraces() *search {
	if s.everyOrder {
		return s
	}
	const cheap = 3000
	all := newSearch(s.checker, s.System, cheap)
	all.everyOrder = true
	all.run()
	if all.cuts.states || len(all.errors()) == 0 {
		return s
	}
	return all
}
