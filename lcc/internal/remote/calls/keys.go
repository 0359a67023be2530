// Package calls names the calls of a handler, and remembers their answers, so that a step can be taken again.
package calls

import (
	"fmt"
	"net/url"

	"github.com/lccgen/lccgen/lcc/value"
)

// Keys names each call by its cause. A count of all calls would not do, as a step
// that is run again may find the messages of different senders in another order.
type Keys struct {
	// Context counts the calls that the machine has made since it was built.
	Context interface{ Calls() uint64 }

	// These count what the machine has been given since it began.
	Taken, TakenOutside, Wakes int64

	base uint64 // what Count takes off the context's count

	// These say what has happened in the current state.
	from         value.ID // of the message that was taken, or empty for an outside role
	number       int64    // of that message among its sender's, or zero if none was taken
	conditionMet bool
}

// callsPerState divides the count of calls since the last message into states left and calls in the current one.
const callsPerState = 1 << 24

// Count returns that count.
func (k *Keys) Count() uint64 { return k.Context.Calls() - k.base }

// SetCount takes the count back, or forward.
func (k *Keys) SetCount(n uint64) { k.base = k.Context.Calls() - n }

// Took says that the machine has taken a peer's message, and how many of that peer's it has taken now.
func (k *Keys) Took(from value.ID, number int64) {
	k.Taken++
	k.from = from
	k.number = number
	k.SetCount(0)
}

// TookOutside is Took for a message of an outside role.
func (k *Keys) TookOutside() {
	k.TakenOutside++
	k.Took("", k.TakenOutside)
}

// ConditionMet says that a goal or a timer has chosen a branch.
func (k *Keys) ConditionMet() { k.conditionMet = true }

// StateEnded says that the machine has left a state, or waits in it. On leaving it
// forgets how often the state asked its goals while it waited, which differs from run to run.
func (k *Keys) StateEnded(left bool) {
	k.number = 0
	k.conditionMet = false
	if left {
		k.SetCount((k.Count()/callsPerState + 1) * callsPerState)
	}
}

// Name names the present call within its machine, which is in some state.
func (k *Keys) Name(state string) string {
	call, where := k.Count(), "in"
	switch {
	case k.number != 0 && k.from == "":
		return fmt.Sprintf("outside/%d.%d", k.number, call)
	case k.number != 0:
		return fmt.Sprintf("from/%s/%d.%d", url.PathEscape(string(k.from)), k.number, call)
	case k.conditionMet:
		where = "after"
	}
	return fmt.Sprintf("%s/%s/%d.%d.%d.%d", where, url.PathEscape(state), k.Taken, k.Wakes, call/callsPerState, call%callsPerState)
}
