package lccnats_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

// releasedFile is what commit 97f1bb8 left on a server when its processes were killed. It stands for
// the data of users who upgrade, so never record it again.
//
// No time in it is shifted when it is loaded, because snapshots hold hashes of envelopes. It was
// recorded with age and idle limits of a century, and with deadlines as far off. Only the conversation
// "timer" has a deadline that has passed, and it has no mail that the deadline could overtake.
const releasedFile = "../../testdata/format1/nats_97f1bb8.json"

const century = 100 * 365 * 24 * time.Hour

// A releasedNet is a stored contract net. Its task is its id, and ada is the cheaper of its two bidders.
type releasedNet struct {
	id    string
	loser lcc.ID
	// uncommitted are the calls that had begun in a step that was never saved, so they run again.
	uncommitted []string
}

var releasedNets = []releasedNet{
	// The manager waits for bids that are in the stream, where several share a message.
	{id: "mail-1", loser: "ben"},
	{id: "mail-2", loser: "ben"},
	{id: "mail-3", loser: "ben"},
	{id: "mail-4", loser: "ben"},
	// The call for bids is in the stream, for a bidder that has never been served.
	{id: "unserved", loser: "cy"},
	// The decision of ben has answered Wait.
	{id: "decision", loser: "ben"},
	// A handler was running when its process was killed.
	{id: "choosing", loser: "ben", uncommitted: []string{"manager bid:ben", "manager choose"}},
	{id: "working", loser: "ben", uncommitted: []string{"ada work"}},
	// The manager has one bid, and only its deadline ends the wait for the other.
	{id: "timer", loser: "ben"},
	// Only tombstones are left.
	{id: "ended", loser: "ben"},
}

// calls returns the names of all the handler calls in the net, from its start to its end.
func (n releasedNet) calls() []string {
	loser := string(n.loser)
	calls := []string{
		"ada cfp", "ada propose", "ada work", "ada end:completed", loser + " cfp", loser + " end:rejected",
		"manager bid:ada", "manager choose", "manager report", "manager end:completed",
	}
	if n.id != "timer" {
		calls = append(calls, loser+" propose", "manager bid:"+loser)
	}
	return n.named(calls)
}

func (n releasedNet) named(calls []string) []string {
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = n.id + " " + call
	}
	return names
}

func TestConversationsOfTheReleasedCodeAreFinished(t *testing.T) {
	t.Parallel()
	data := readReleased(t, releasedFile)
	server := natstest.Start(t)
	data.load(t, server.Connect(t))

	ctx, cancel := context.WithTimeout(t.Context(), backendtest.Patience)
	defer cancel()
	calls := make(chan releasedCall, 1<<10)
	log := callLog(func(c releasedCall) { calls <- c })
	node := serveReleased(ctx, t, server.URL(), log)
	node.Wake("decision", "ben")

	for _, n := range releasedNets {
		// A net that was started afresh would report this task in place of the stored one.
		result, err := cnet.RunManager(ctx, node, managerID, releasedManager{log: log}, cnet.Cast{Bidder: []lcc.ID{"ada", n.loser}},
			lcc.String("not the stored task"), time.Now().Add(time.Hour), lcc.WithConversation(n.id), lcc.WithAttach())
		want := fmt.Sprintf("completed [report(ada, %q)]", n.id)
		got := describe(result)
		if err != nil || got != want {
			t.Errorf("%s: got %s and error %v, want %s", n.id, got, err, want)
		}
	}

	audit := newReleasedAudit(data.Calls)
	for len(audit.missing) > 0 && ctx.Err() == nil {
		select {
		case c := <-calls:
			audit.check(t, c)
		case <-ctx.Done():
		}
	}
	if err := node.Close(); err != nil {
		t.Error(err)
	}
	for len(calls) > 0 {
		audit.check(t, <-calls)
	}
	for _, name := range audit.missing {
		t.Errorf("%s was not called", name)
	}
}

func serveReleased(ctx context.Context, t *testing.T, url string, log callLog) *lcc.Node {
	t.Helper()
	// A node applies the lower of a conversation's limits and its own.
	node, err := lccnats.Dial(ctx, url, lccnats.WithNodeOptions(lcc.WithLimits(lcc.Limits{Age: century, Idle: century})))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	if _, err := cnet.ServeManager(t.Context(), node, managerID, releasedManager{log: log}, lcc.Term{}, time.Time{}); err != nil {
		t.Fatal(err)
	}
	for id, h := range map[lcc.ID]releasedBidder{
		"ada": {log: log, price: 1},
		"ben": {log: log, price: 2, silentIn: []string{"timer"}},
		"cy":  {log: log, price: 3},
	} {
		if _, err := cnet.ServeBidder(t.Context(), node, id, h); err != nil {
			t.Fatal(err)
		}
	}
	return node
}

// A releasedAudit compares the calls that are made now with those that the released code made.
type releasedAudit struct {
	// missing are the calls that must still be made.
	missing []string
	// oldKeys are the call keys that the released code gave, by the name of the call.
	oldKeys map[string]string
}

func newReleasedAudit(old []releasedCall) *releasedAudit {
	a := &releasedAudit{oldKeys: map[string]string{}}
	for _, c := range old {
		a.oldKeys[c.Name] = c.Key
	}
	for _, n := range releasedNets {
		for _, name := range n.calls() {
			_, begun := a.oldKeys[name]
			if !begun || slices.Contains(n.named(n.uncommitted), name) {
				a.missing = append(a.missing, name)
			}
		}
	}
	return a
}

func (a *releasedAudit) check(t *testing.T, c releasedCall) {
	t.Helper()
	i := slices.Index(a.missing, c.Name)
	if i < 0 {
		t.Errorf("%s was called, but it was committed before or has no place in the net", c.Name)
		return
	}
	a.missing = slices.Delete(a.missing, i, i+1)
	oldKey, begun := a.oldKeys[c.Name]
	if begun && c.Key != oldKey {
		t.Errorf("%s ran again with the call key %q, want %q", c.Name, c.Key, oldKey)
	}
}

func TestConversationsOfTheReleasedCodeAreListedBeforeTheyAreServed(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	readReleased(t, releasedFile).load(t, conn)
	node, err := lccnats.NewNode(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	page, err := node.List(t.Context(), lcc.Filter{Agent: managerID})
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range releasedNets {
		listed := slices.ContainsFunc(page.Machines, func(m lcc.MachineInfo) bool { return m.Conversation == n.id })
		machines, err := node.Inspect(t.Context(), n.id)
		if err != nil || machines[0].Agent != managerID || listed == machines[0].Status.Ended() {
			t.Errorf("%s: listed is %v, and got %+v and error %v", n.id, listed, machines, err)
		}
	}
}

func describe(r cnet.ManagerResult) string { return fmt.Sprint(r.Outcome, " ", r.Reports) }
