package upgrade

import (
	"maps"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// A callPlace is what the key of a handler call takes from the spec. See package calls in the runtime.
type callPlace struct {
	// state is empty for a call that follows a receive in its state, since the key then names the message.
	state string
	// statesLeft counts from the last message, and callsBefore from the start of the state or from its message.
	statesLeft, callsBefore int
}

// A handlerCall is a goal or a decision, with each place at which a machine can ask it.
type handlerCall struct {
	pos    diag.Pos
	places map[callPlace]bool
}

// checkCallKeys warns of the calls that would have another key if the old version began them and the new one ran them again.
func (f fit) checkCallKeys() {
	for _, t := range f.old.Takeovers {
		f.checkCallKeysOf(t)
	}
}

func (f fit) checkCallKeysOf(t *model.Takeover) {
	old, next := findCalls(t.Old), findCalls(t.New)
	var moved []string
	for name, call := range next {
		isLost := func(place callPlace) bool { return !call.places[place] }
		if was := old[name]; was != nil && slices.ContainsFunc(slices.Collect(maps.Keys(was.places)), isLost) {
			moved = append(moved, name)
		}
	}
	if moved != nil {
		slices.Sort(moved)
		f.faults.Warnf(next[moved[0]].pos, "%s gives %s another call key, so a call that the deployment interrupts is run again under a new key", t.New.Role, strings.Join(moved, ", ")).
			WithHint("if the key keeps an effect from happening twice, stop the old processes with Shutdown, when no such call is being repeated or is parked")
	}
}

// findCalls returns the goals and the decisions of a machine, by name.
func findCalls(m *model.Machine) map[string]*handlerCall {
	calls := map[string]*handlerCall{}
	for s, distances := range distancesFromMessages(m) {
		add := func(name string, pos diag.Pos, state string, callsBefore int) {
			if calls[name] == nil {
				calls[name] = &handlerCall{pos, map[callPlace]bool{}}
			}
			call := calls[name]
			if pos.Line < call.pos.Line || pos.Line == call.pos.Line && pos.Col < call.pos.Col {
				call.pos = pos
			}
			if state == "" {
				call.places[callPlace{callsBefore: callsBefore}] = true
				return
			}
			for distance := range distances {
				call.places[callPlace{state, distance, callsBefore}] = true
			}
		}
		addGoals := func(ops []*model.Op, state string, callsBefore int) int {
			model.WalkOps(ops, func(op *model.Op) {
				if op.Kind == model.Ask {
					add(op.Constraint.Name, op.Pos, state, callsBefore)
					callsBefore++
				}
			})
			return callsBefore
		}
		guards := 0
		for _, b := range s.Tries {
			guards = addGoals(b.Guard, s.Name, guards)
			if b.Receive != nil {
				addGoals(slices.Concat(b.Receive.Constraint, b.Body), "", 0)
			} else {
				addGoals(b.Body, s.Name, guards)
			}
		}
		for _, b := range s.Moves {
			add("the decision "+s.Name, s.Pos, s.Name, guards)
			addGoals(b.Ops(), s.Name, guards+1)
		}
	}
	return calls
}

// farthest bounds the distances in a loop that takes no message.
const farthest = 32

// distancesFromMessages returns, for each state, how many others the machine may have left since it began or took a message.
func distancesFromMessages(m *model.Machine) map[*model.State]map[int]bool {
	distances := map[*model.State]map[int]bool{}
	var reach func(s *model.State, distance int)
	reach = func(s *model.State, distance int) {
		if distances[s] == nil {
			distances[s] = map[int]bool{}
		}
		if distances[s][distance] {
			return
		}
		distances[s][distance] = true
		for _, b := range s.Branches() {
			next := min(distance+1, farthest)
			if b.Receive != nil {
				next = 1
			}
			for _, target := range b.Exit.Targets() {
				reach(target, next)
			}
		}
	}
	reach(m.States[0], 0)
	return distances
}
