package requestwhen_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/fipa/requestwhen"
	"github.com/lccgen/lccgen/lcc"
)

// An owner leaves an order, and waits for as long as it takes.
type owner struct{ requestwhen.InitiatorHooks }

func (owner) WantsToCancel(context.Context) (bool, error) { return false, nil }

// A greenhouse does a task once it has the weather that was named.
type greenhouse struct {
	requestwhen.ParticipantHooks
	weather lcc.Term
}

func (greenhouse) Consider(_ context.Context, s requestwhen.ParticipantConsider) (requestwhen.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

// Holds makes the agent wait if it is false. Call [lcc.Node.Wake] to have it asked again.
func (g greenhouse) Holds(_ context.Context, condition lcc.Term) (bool, error) {
	return condition.Equal(g.weather), nil
}

func (greenhouse) Work(_ context.Context, s requestwhen.ParticipantWork) (requestwhen.ParticipantWorkMove, error) {
	return s.Inform(lcc.Compound("done", s.Task)), nil
}

// Abandon is asked on a cancel, and says whether the work could still be stopped.
func (greenhouse) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	hot := lcc.Atom("hot")
	if _, err := requestwhen.ServeParticipant(ctx, node, "greenhouse", greenhouse{weather: hot}); err != nil {
		log.Fatal(err)
	}

	cast := requestwhen.Cast{Participant: "greenhouse"}
	result, err := requestwhen.RunInitiator(ctx, node, "ann", owner{}, cast, lcc.Atom("open_vents"), hot)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	if report, ok := result.Result(); ok {
		fmt.Println(report)
	}
	// Output:
	// completed
	// done(open_vents)
}
