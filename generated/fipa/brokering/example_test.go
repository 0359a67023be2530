package brokering_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/fipa/brokering"
	"github.com/lccgen/lccgen/lcc"
)

// An author wants a translation, and does not know who can make it.
type author struct{ brokering.InitiatorHooks }

func (author) WantsToCancel(context.Context) (bool, error) { return false, nil }

// An agency passes a task to the agents that speak its language, and relays their answers.
type agency struct {
	brokering.BrokerHooks
	speakers map[string][]lcc.ID
}

func (agency) Mediate(_ context.Context, s brokering.BrokerMediate) (brokering.BrokerMediateMove, error) {
	return s.Agree(), nil
}

func (a agency) Match(_ context.Context, task lcc.Term, _ []lcc.ID) ([]lcc.ID, error) {
	return a.speakers[task.Name()], nil
}

// A translator knows one greeting.
type translator struct {
	brokering.TargetHooks
	greeting string
}

func (t translator) Work(_ context.Context, s brokering.TargetWork) (brokering.TargetWorkMove, error) {
	return s.Inform(lcc.Atom(t.greeting)), nil
}

// Abandon is asked on a cancel, and says whether the work could still be stopped.
func (translator) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	speakers := map[string][]lcc.ID{"french": {"luc"}, "spanish": {"eva"}}
	if _, err := brokering.ServeBroker(ctx, node, "agency", agency{speakers: speakers}); err != nil {
		log.Fatal(err)
	}
	for id, greeting := range map[lcc.ID]string{"luc": "bonjour", "eva": "hola"} {
		if _, err := brokering.ServeTarget(ctx, node, id, translator{greeting: greeting}); err != nil {
			log.Fatal(err)
		}
	}

	cast := brokering.Cast{Broker: "agency", Target: []lcc.ID{"luc", "eva"}}
	result, err := brokering.RunInitiator(ctx, node, "ann", author{}, cast, lcc.Atom("spanish"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	for _, report := range result.Reports {
		fmt.Println(report.Target, report.Result)
	}
	// Output:
	// completed
	// eva hola
}
