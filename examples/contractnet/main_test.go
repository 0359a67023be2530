package main

import (
	"testing"

	"github.com/lccgen/lccgen/examples/contractnet/protocol"
	"github.com/lccgen/lccgen/lcc"
)

func Example() {
	main()
	// Output:
	// manager -> ada: cfp("paint the fence")
	// manager -> ben: cfp("paint the fence")
	// manager -> cy: cfp("paint the fence")
	// ada -> manager: propose(120)
	// ben -> manager: refuse
	// cy -> manager: propose(95)
	// manager -> ada: reject
	// manager -> cy: accept
	// cy -> manager: done("cy will paint the fence today")
	// awarded: cy will paint the fence today
}

func TestCheapestBidWinsOnANode(t *testing.T) {
	node := lcc.NewNode()
	defer node.Close()
	for task, want := range map[string]string{
		"paint the fence": "cy will paint the fence today",
		"mow the lawn":    "ada will mow the lawn today",
		"move the house":  "",
	} {
		result, err := tender(t.Context(), node, task)
		if report, ok := result.Report(); err != nil || report != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v, %v; want %q", task, report, ok, err, want)
		}
		outcome := protocol.ManagerOutcomeAwarded
		if want == "" {
			outcome = protocol.ManagerOutcomeNoBids
		}
		if result.Outcome != outcome {
			t.Errorf("%s: got the outcome %q, want %q", task, result.Outcome, outcome)
		}
	}
}
