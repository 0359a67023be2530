package recruiting_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/fipa/recruiting"
	"github.com/lccgen/lccgen/lcc"
)

// An author wants a translation, and does not know who can make it.
type author struct{ recruiting.InitiatorHooks }

func (author) WantsToCancel(context.Context) (bool, error) { return false, nil }

// An agency passes a task to the agents that speak its language. They answer the author directly.
type agency struct {
	recruiting.BrokerHooks
	speakers map[string][]lcc.ID
}

func (agency) Mediate(_ context.Context, s recruiting.BrokerMediate) (recruiting.BrokerMediateMove, error) {
	return s.Agree(), nil
}

func (a agency) Match(_ context.Context, task lcc.Term, _ []lcc.ID) ([]lcc.ID, error) {
	return a.speakers[task.Name()], nil
}

// A translator knows one greeting.
type translator struct {
	recruiting.TargetHooks
	greeting string
}

func (t translator) Work(_ context.Context, s recruiting.TargetWork) (recruiting.TargetWorkMove, error) {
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
	if _, err := recruiting.ServeBroker(ctx, node, "agency", agency{speakers: speakers}); err != nil {
		log.Fatal(err)
	}
	for id, greeting := range map[lcc.ID]string{"luc": "bonjour", "eva": "hola"} {
		if _, err := recruiting.ServeTarget(ctx, node, id, translator{greeting: greeting}); err != nil {
			log.Fatal(err)
		}
	}

	cast := recruiting.Cast{Broker: "agency", Target: []lcc.ID{"luc", "eva"}}
	result, err := recruiting.RunInitiator(ctx, node, "ann", author{}, cast, lcc.Atom("spanish"))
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
