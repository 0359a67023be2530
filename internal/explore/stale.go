package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// A watch is a late message that some role can stop waiting for, and later take with no test.
// Each agent has two more slots for it: how far it is on the way to taking an old
// answer for a new one, and to whom it has sent the message.
type watch struct {
	message *model.Message
	sender  *model.Role
}

// The phases on the way to taking an old answer. To hear one member of a family is to give up on the
// others only if the whole family is then asked again.
var gaveUp, heardOne, askedAgain = integer(1), integer(2), integer(3)

func findWatched(p *model.Protocol) []watch {
	var watched []watch
	for _, m := range p.Machines {
		for s, b := range m.Branches() {
			if b.Receive == nil || b.Receive.Message == nil || !b.Receive.Message.Late {
				continue
			}
			w := watch{b.Receive.Message, b.Receive.Peer}
			var after []*model.State
			for _, other := range s.Branches() {
				if w.givenUpBy(s, other) || w.heardFromAnyBy(other) {
					after = append(after, other.Exit.Targets()...)
				}
			}
			reached := slices.Concat(graph.Components(after, (*model.State).Targets)...)
			takes := func(s *model.State) bool {
				return slices.ContainsFunc(s.Tries, func(b *model.Branch) bool { return w.takenBlindlyBy(s, b) })
			}
			if !slices.Contains(watched, w) && slices.ContainsFunc(reached, takes) {
				watched = append(watched, w)
			}
		}
	}
	return watched
}

// givenUpBy reports whether taking b in s stops a wait for the message. Another answer from the same role does not.
func (w watch) givenUpBy(s *model.State, b *model.Branch) bool {
	return (b.Receive == nil || b.Receive.Peer != w.sender) && slices.ContainsFunc(s.Tries, func(other *model.Branch) bool {
		return other.Receive != nil && other.Receive.Message == w.message && other.Receive.Peer == w.sender
	})
}

// heardFromAnyBy reports whether b takes the message from whichever member of a family sends it.
func (w watch) heardFromAnyBy(b *model.Branch) bool {
	r := b.Receive
	return r != nil && r.Message == w.message && w.sender != nil && w.sender.Family && r.From.Accepts(model.ID)
}

// takenBlindlyBy reports whether b takes the message and tests nothing that could tell its age.
// A receive that only gets what an earlier one has tested and turned down is there for the old answers.
func (w watch) takenBlindlyBy(s *model.State, b *model.Branch) bool {
	takes := func(b *model.Branch) bool { return b.Receive != nil && b.Receive.Message == w.message }
	return takes(b) && !slices.ContainsFunc(s.Tries[:slices.Index(s.Tries, b)+1], func(earlier *model.Branch) bool {
		return takes(earlier) && hasTest(earlier.Receive)
	})
}

func hasTest(r *model.Receive) bool {
	bound := map[*model.Var]bool{}
	tests := false
	visit := func(e *model.Expr) {
		bound[e.Var] = bound[e.Var] || e.Kind == model.Bind
		tests = tests || e.Kind == model.Use
	}
	for _, arg := range r.Args {
		arg.Walk(visit)
	}
	// A handler that cannot answer false tells nothing apart.
	model.WalkOps(r.Constraint, func(op *model.Op) {
		if op.Kind != model.Ask {
			op.WalkExprs(func(e *model.Expr) { tests = tests || e.Kind == model.Use && bound[e.Var] })
		}
	})
	return tests || r.Filters
}

// watch updates the slots that watch for stale answers.
func (r *run) watch(me *agent, step *Step) {
	for i, w := range r.watched {
		at := len(r.machine.slots) + 2*i
		phase, told := r.me.slots[at], r.me.slots[at+1]
		switch {
		case step.Took != nil && step.Took.Message == w.message:
			step.Stale = step.Stale || phase == askedAgain && w.takenBlindlyBy(step.State, step.Branch)
			if phase = nil; w.heardFromAnyBy(step.Branch) {
				phase = heardOne
			}
		case phase != askedAgain && w.givenUpBy(step.State, step.Branch):
			phase = gaveUp
		}
		for _, letter := range step.Sent {
			to := r.Agents[letter.To]
			if (phase == gaveUp || phase == heardOne && letter.Op.To == nil) && w.sender.PlayedBy(to.Role) {
				phase = askedAgain
			}
			switch {
			case letter.Message != w.message:
			case told == nil:
				told = list(bagValue, []*value{to.id})
			case slices.Contains(told.items, to.id):
				step.Repeated = append(step.Repeated, letter)
			default:
				told = list(bagValue, append(slices.Clip(told.items), to.id))
			}
		}
		if !me.mayReceive(r.messages[w.message]) {
			phase = nil
		}
		if !me.maySend(r.messages[w.message]) {
			told = nil
		}
		if me.slots != nil {
			me.slots[at], me.slots[at+1] = phase, told
		}
	}
}
