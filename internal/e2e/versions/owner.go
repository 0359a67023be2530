package versions

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// An Owner plays that role for a test, through a node that reaches the builder.
type Owner struct {
	testing.TB
	Node *lcc.Node
	Log  *Log
}

// Check ends the test if there is an error.
func (o Owner) Check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

// Serve has a node play the given agents in a version, or both if none is given. It returns the node.
func (o Owner) Serve(node *lcc.Node, v *Version, agents ...lcc.ID) *lcc.Node {
	o.Helper()
	if agents == nil || slices.Contains(agents, Supplier) {
		_, err := v.ServeSupplier(o.Context(), node, o.Log)
		o.Check(err)
	}
	if agents == nil || slices.Contains(agents, Builder) {
		_, err := v.HostBuilder(o.Context(), node, o.Log)
		o.Check(err)
	}
	return node
}

// Submit stores a new conversation.
func (o Owner) Submit(v *Version, id string) {
	o.Helper()
	_, err := v.Submit(o.Context(), o.Node, id)
	o.Check(err)
}

// Send sends messages by their names, and does not wait for them to be read.
func (o Owner) Send(v *Version, id string, messages ...string) {
	o.Helper()
	for _, name := range messages {
		if err := v.Sends[name](o.Context(), o.Node, id, Builder); err != nil {
			o.Fatalf("%s: sending %s from %s: %v", id, name, v.Name, err)
		}
	}
}

// Stops is the number of places in the script of V1, V2 and V3 at which Advance can leave a builder. In order they are: at the start of
// the recursion, in it with a stack, in the first call of the helper, in the par, in the second call of the helper, and in the last loop.
const Stops = 6

// The stops that tests need by name.
const (
	InRecursion  = 1
	InFirstCall  = 2
	InPar        = 3
	InSecondCall = 4
	InLoop       = 5
)

// Advance submits conversations, takes each to its stop, and returns when all are stored there.
func (o Owner) Advance(v *Version, stops map[string]int) {
	o.Helper()
	for id, stop := range stops {
		o.Submit(v, id)
		o.Send(v, id, v.Script[:stop]...)
	}
	for id, stop := range stops {
		o.UntilAt(v, id, stop)
	}
}

// UntilAt waits until a builder is stored at a stop.
func (o Owner) UntilAt(v *Version, id string, stop int) {
	o.Helper()
	isNext := func(a lcc.Await) bool { return strings.HasPrefix(a.Message, v.Script[stop]+"/") }
	o.Until(id, Builder, "waits for "+v.Script[stop], func(m lcc.MachineInfo) bool {
		// Two stops wait for the same message as an earlier one.
		switch stop {
		case InRecursion:
			if m.Variables["@stack.raise"] == nil {
				return false
			}
		case InSecondCall:
			if !strings.Contains(fmt.Sprintf("%s", m.Variables), `"built"`) {
				return false
			}
		}
		return m.Status != lcc.Runnable && slices.ContainsFunc(m.Awaits, isNext)
	})
}

// Finish sends the rest of the script to a builder that is at a stop, and checks all that its conversation has done.
func (o Owner) Finish(v *Version, id string, stop int) {
	o.Helper()
	o.Send(v, id, v.Script[stop:]...)
	o.WantEnd(v, id, v.Records...)
}

// WantEnd waits for the builder's end, and checks its result and the records of both agents.
func (o Owner) WantEnd(v *Version, id string, records ...string) {
	o.Helper()
	o.Until(id, Builder, "has ended", func(m lcc.MachineInfo) bool { return m.Status.Ended() })
	receipt, err := v.Await(o.Context(), o.Node, id)
	built, _ := o.Log.Of(id, Builder)
	supplied, _ := o.Log.Of(id, Supplier)
	if err != nil || receipt != Receipt || !slices.Equal(built, records) || !slices.Equal(supplied, []string{Receipt}) {
		o.Errorf("%s: got %q and %v after %q and %q, want %q after %q", id, receipt, err, built, supplied, Receipt, records)
	}
}

// WantRunBy checks the versions that have made an agent's calls, in their order.
func (o Owner) WantRunBy(id string, agent lcc.ID, want ...string) {
	o.Helper()
	if _, got := o.Log.Of(id, agent); !slices.Equal(slices.Compact(got), want) {
		o.Errorf("%s: the calls of %s were made by %q, want %q", id, agent, got, want)
	}
}

// patience only turns a hang into a failure.
const patience = time.Minute

// Until returns the machine of an agent once something holds of it.
func (o Owner) Until(id string, agent lcc.ID, what string, holds func(lcc.MachineInfo) bool) lcc.MachineInfo {
	o.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		machines, err := o.Node.Inspect(o.Context(), id, agent)
		if err == nil && holds(machines[0]) {
			return machines[0]
		}
		if err != nil && !errors.Is(err, lcc.ErrNotFound) || time.Now().After(deadline) {
			o.Fatalf("%s: waited in vain until %s %s: got %+v and %v", id, agent, what, machines, err)
		}
	}
}

// UntilParked waits until an agent is parked with so many unread messages, and checks that its reason has some text.
func (o Owner) UntilParked(id string, agent lcc.ID, unread int, reason string) {
	o.Helper()
	o.Until(id, agent, fmt.Sprintf("is parked for %q with %d messages", reason, unread), func(m lcc.MachineInfo) bool {
		return m.Status == lcc.Parked && len(m.Unread) == unread && strings.Contains(m.Error, reason)
	})
}
