package engage_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/swsa/engage"
	"github.com/lccgen/lccgen/lcc"
)

type client struct{ engage.ClientHooks }

func (client) WantsToCancel(context.Context) (lcc.Term, bool, error) { return lcc.Term{}, false, nil }

type taxi struct{ engage.ServiceHooks }

func (taxi) Consider(_ context.Context, s engage.ServiceConsider) (engage.ServiceConsiderMove, error) {
	if !s.Goal.Is("ride", 0) {
		return s.RefuseServiceRequest(lcc.Atom("rides_only")), nil
	}
	return s.AgreeToServiceRequest(lcc.Compound("car", lcc.Int(7))), nil
}

func Example() {
	ctx := context.Background()
	node := lcc.NewInline(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	if _, err := engage.ServeService(ctx, node, "taxi", taxi{}); err != nil {
		log.Fatal(err)
	}
	result, err := engage.RunClient(ctx, node, "ann", client{}, engage.Cast{Service: "taxi"}, lcc.Atom("ride"), lcc.Atom("airport"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	// Output:
	// ann -> taxi: request_for_service(ride, airport)
	// taxi -> ann: agree_to_service_request(car(7))
	// engaged
}
