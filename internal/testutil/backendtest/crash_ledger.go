package backendtest

import (
	"cmp"
	"fmt"

	"github.com/lccgen/lccgen/lcc"
)

// A call is something that may take effect only once in a net.
type call struct {
	net   int
	agent lcc.ID
	name  string
	peer  lcc.ID
}

// A ledger holds the first record of each call, and what is wrong with later ones.
type ledger struct {
	calls  map[call]record
	keys   map[string]call
	count  map[string]int
	faults map[int][]string
	reruns int
}

func newLedger() ledger {
	return ledger{calls: map[call]record{}, keys: map[string]call{}, count: map[string]int{}, faults: map[int][]string{}}
}

func (l *ledger) add(r record) {
	c := call{r.Net, r.Agent, r.Call, r.Peer}
	other, used := l.keys[r.Key]
	if used && other != c && r.Key != "" {
		l.faults[r.Net] = append(l.faults[r.Net], fmt.Sprintf("%+v has the call key of %+v", r, other))
	}
	l.keys[r.Key] = c
	first, again := l.calls[c]
	if !again {
		l.calls[c] = r
		l.count[r.Call]++
		return
	}
	l.reruns++
	if r != first {
		l.faults[r.Net] = append(l.faults[r.Net], fmt.Sprintf("applied twice: %+v, then %+v", first, r))
	}
}

// audit returns how the records of a net differ from its plan, or the two sides from each other.
func (l *ledger) audit(net int, p plan) []string {
	faults := l.faults[net]
	value := func(agent lcc.ID, name string, peer lcc.ID) string {
		return l.calls[call{net, agent, name, peer}].Value
	}
	expect := func(agent lcc.ID, name string, peer lcc.ID, want string) {
		got := value(agent, name, peer)
		if got != want {
			faults = append(faults, fmt.Sprintf("net %d: %s: %s %s: got %q, want %q", net, agent, name, peer, got, want))
		}
	}

	// Where a deadline falls, any answer may miss it, even one that a hook saw in a run that
	// was never committed. The bidder must then have been told so.
	late := func(id lcc.ID) bool {
		return p.silent != "" && (value(managerID, "answer", id) == "" || value(id, "verdict", "") == "late")
	}
	var winner lcc.ID
	for id, price := range p.prices {
		if !late(id) && (winner == "" || price < p.prices[winner]) {
			winner = id
		}
	}

	task, result := fmt.Sprint(net), ""
	for _, id := range bidderIDs {
		answer, verdict, work, report, end := "refuse(busy)", "", "", "", "refused"
		price, bids := p.prices[id]
		if bids {
			answer, verdict, end = fmt.Sprintf("propose(%d)", price), "not_chosen", "rejected"
		}
		switch {
		case late(id):
			if id == p.silent || value(managerID, "answer", id) == "" {
				answer = ""
			}
			if bids || id == p.silent || value(id, "verdict", "") != "" {
				verdict, end = "late", "rejected"
			}
		case id == winner && p.winnerFails:
			verdict, work, report, end, result = "accept", task, "failure("+task+")", "failed", "failed []"
		case id == winner:
			verdict, work, report, end = "accept", task, "inform("+task+")", "completed"
			result = fmt.Sprintf("completed [report(%s, %s)]", id, task)
		}
		expect(id, "cfp", "", task)
		expect(managerID, "answer", id, answer)
		expect(id, "verdict", "", verdict)
		expect(id, "work", "", work)
		expect(managerID, "report", id, report)
		expect(id, "end", "", end)
	}
	result = cmp.Or(result, "no_winner []")
	expect(managerID, "choose", "", task)
	expect(managerID, "end", "", result)
	expect(managerID, "return", "", result)
	return faults
}
