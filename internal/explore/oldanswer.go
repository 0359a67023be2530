package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// A watch is a late answer that a role can stop waiting for, ask for again, and then take with no test.
// An agent of that role has one more slot for it, which lists those on whose answer it has given up.
type watch struct {
	asker   *model.Role
	message *model.Message
	sender  *model.Role
	// blind holds the branches that take the message and test nothing that could tell its age.
	blind map[*model.Branch]bool
}

func (x *Explorer) findWatched() []watch {
	var watched []watch
	for _, m := range x.Protocol.Machines {
		var tried []watch
		for _, b := range m.Branches() {
			if b.Receive == nil || b.Receive.FromOutside() || !x.IsLate(b.Receive.Message) {
				continue
			}
			w := watch{asker: m.Role, message: b.Receive.Message, sender: b.Receive.Peer}
			if slices.ContainsFunc(tried, func(other watch) bool { return other.message == w.message && other.sender == w.sender }) {
				continue
			}
			tried = append(tried, w)
			w.blind = map[*model.Branch]bool{}
			for s, b := range m.Branches() {
				w.blind[b] = w.takenBlindlyBy(s, b)
			}
			if w.canHappenIn(m, x.escapes) && slices.ContainsFunc(x.Protocol.Machines, w.canBeSentTwiceBy) {
				watched = append(watched, w)
			}
		}
	}
	return watched
}

func reach(states []*model.State) []*model.State {
	return slices.Concat(graph.Components(states, (*model.State).Successors)...)
}

// canBeSentTwiceBy reports whether some path of m sends the answer twice. With only one there is no old one.
func (w watch) canBeSentTwiceBy(m *model.Machine) bool {
	sends := func(b *model.Branch) (n int) {
		for _, op := range b.Body {
			if op.Kind == model.Send && (op.Route.Message == w.message || op.Route.Message == nil) {
				n++
			}
		}
		return n
	}
	var after []*model.State
	for _, b := range m.Branches() {
		if sends(b) > 1 {
			return true
		}
		if sends(b) > 0 {
			after = append(after, b.Exit.Targets()...)
		}
	}
	return slices.ContainsFunc(reach(after), func(s *model.State) bool {
		return slices.ContainsFunc(s.Branches(), func(b *model.Branch) bool { return sends(b) > 0 })
	})
}

// canHappenIn reports whether some path of m gives up, asks again and takes the answer blindly.
func (w watch) canHappenIn(m *model.Machine, escapes map[*model.Branch]bool) bool {
	asks := func(b *model.Branch) bool {
		return model.HasOp(b.Body, func(op *model.Op) bool { return op.Kind == model.Send })
	}
	var givenUp, askedAgain []*model.State
	for s, b := range m.Branches() {
		stopsWaiting := model.HasOp(b.Guard, isClock) || escapes[b]
		if stopsWaiting && len(w.receivesIn(s)) > 0 || w.heardFromAnyBy(b) {
			givenUp = append(givenUp, b.Exit.Targets()...)
			if asks(b) {
				askedAgain = append(askedAgain, b.Exit.Targets()...)
			}
		}
	}
	for _, s := range reach(givenUp) {
		for _, b := range s.Branches() {
			if asks(b) {
				askedAgain = append(askedAgain, b.Exit.Targets()...)
			}
		}
	}
	return slices.ContainsFunc(reach(askedAgain), func(s *model.State) bool {
		return slices.ContainsFunc(s.Tries, func(b *model.Branch) bool { return w.blind[b] })
	})
}

func isClock(op *model.Op) bool { return op.Kind == model.Timeout || op.Kind == model.Deadline }

func (w watch) isTakenBy(b *model.Branch) bool {
	return b.Receive != nil && b.Receive.Message == w.message && b.Receive.Peer == w.sender
}

func (w watch) receivesIn(s *model.State) []*model.Branch {
	return slices.DeleteFunc(slices.Clone(s.Tries), func(b *model.Branch) bool { return !w.isTakenBy(b) })
}

// heardFromAnyBy reports whether b takes the message from whichever member of a family sends it.
func (w watch) heardFromAnyBy(b *model.Branch) bool {
	return w.isTakenBy(b) && w.sender != nil && w.sender.Family && b.Receive.From.Accepts(model.ID)
}

// takenBlindlyBy reports whether b takes the message and tests nothing that could tell its age.
// A receive that only gets what an earlier one has tested and turned down is there for the old answers.
func (w watch) takenBlindlyBy(s *model.State, b *model.Branch) bool {
	if !w.isTakenBy(b) {
		return false
	}
	receives := w.receivesIn(s)
	return !slices.ContainsFunc(receives[:slices.Index(receives, b)+1], func(earlier *model.Branch) bool {
		return earlier.Receive.Filters || slices.ContainsFunc(earlier.Receive.Args, readsVariable)
	}) && !testsMessage(b)
}

func readsVariable(pattern *model.Expr) bool {
	reads := false
	pattern.Walk(func(e *model.Expr) { reads = reads || e.Kind == model.Use })
	return reads
}

// testsMessage reports whether a receive, or the next choice after it, tests what the message holds.
func testsMessage(b *model.Branch) bool {
	fromMessage := taint{}
	// A handler that cannot answer false tells nothing apart.
	tests := func(ops []*model.Op, mayRefuse bool) bool {
		found := false
		model.WalkOps(ops, func(op *model.Op) {
			if !fromMessage.isReadBy(op.Args...) && !fromMessage.isReadBy(op.Results...) {
				return
			}
			onlyBinds := !slices.ContainsFunc(op.Results, func(e *model.Expr) bool { return e.Kind != model.Bind && e.Kind != model.Ignore })
			found = found || op.Kind == model.Compare || op.Kind == model.Member || op.Kind == model.Select ||
				op.Kind == model.Ask && mayRefuse || !onlyBinds
			fromMessage.addBound(op.Results)
		})
		return found
	}
	fromMessage.addBound(b.Receive.Args)
	for seen := map[*model.Branch]bool{}; !seen[b]; {
		seen[b] = true
		next := b.Exit.Next
		if tests(b.Ops(), false) {
			return true
		}
		if next == nil || model.HasOp(b.Body, model.OfKind(model.Send)) {
			return false
		}
		fromMessage.store(&b.Exit)
		if len(next.Tries) != 1 || len(next.Moves) > 0 || next.Waits {
			return slices.ContainsFunc(next.Tries, func(choice *model.Branch) bool { return tests(choice.Guard, true) })
		}
		b = next.Tries[0]
	}
	return false
}

// watchForOldAnswers notes in the next world on whom the agent has given up, and which messages are old answers.
func (r *run) watchForOldAnswers(next *World) {
	for i, w := range r.watched {
		if r.Agents[r.self].Role == w.asker {
			r.watchAsker(next, w, len(r.machine.slots)+i)
		}
		for _, letter := range r.step.Sent {
			unreadQuestion := func(e entry) bool { return e.asksAgain && e.From == letter.To }
			if letter.Message == w.message && slices.ContainsFunc(next.agents[r.self].inbox, unreadQuestion) {
				next.mark(letter.To, func(e *entry) { e.old = e.old || e.Letter == letter })
			}
		}
	}
}

func (r *run) watchAsker(next *World, w watch, slot int) {
	step := &r.step
	var givenUp []*value
	if list := r.me.slots[slot]; list != nil {
		givenUp = slices.Clone(list.items)
	}
	giveUp := func(ids ...*value) {
		for _, id := range ids {
			if !slices.Contains(givenUp, id) {
				givenUp = append(givenUp, id)
			}
		}
	}
	switch {
	case w.isTakenBy(step.Branch):
		tookOld := func(e entry) bool { return e.Letter == step.Took && e.old }
		step.Old = step.Old || w.blind[step.Branch] && slices.ContainsFunc(r.me.inbox, tookOld)
		if w.heardFromAnyBy(step.Branch) {
			giveUp(r.players(w.sender, false)...)
		}
		givenUp = slices.DeleteFunc(givenUp, func(id *value) bool { return int(id.number) == step.Took.From })
	case step.TimedOut || r.IsEscape(step.Branch):
		for _, b := range w.receivesIn(step.State) {
			giveUp(slices.DeleteFunc(r.players(w.sender, false), func(id *value) bool { return !r.hears(b.Receive, int(id.number)) })...)
		}
	}
	me := next.agents[r.self]
	if !me.mayReceive(r.messages[w.message]) {
		givenUp = nil
	}
	for _, question := range step.Sent {
		if slices.Contains(givenUp, r.Agents[question.To].id) {
			next.mark(question.To, func(e *entry) { e.asksAgain = e.asksAgain || e.Letter == question })
			next.mark(r.self, func(e *entry) { e.old = e.old || e.From == question.To && e.Message == w.message })
		}
	}
	if me.slots != nil {
		me.slots[slot] = composite(bagValue, "", givenUp, fromSpec)
		if len(givenUp) == 0 {
			me.slots[slot] = nil
		}
	}
}

// mark changes the entries of an agent's inbox in a new world.
func (w *World) mark(agent int, change func(*entry)) {
	a := w.change(agent)
	a.inbox = slices.Clone(a.inbox)
	for i := range a.inbox {
		change(&a.inbox[i])
	}
}

// HasFreshAnswer reports whether the receiver of an old answer has one like it, from the same sender, that is not old.
func (w *World) HasFreshAnswer(old *Letter) bool {
	return slices.ContainsFunc(w.agents[old.To].inbox, func(e entry) bool { return e.From == old.From && e.Message == old.Message && !e.old })
}
