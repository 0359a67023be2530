package request_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
)

// A guest orders, and waits for as long as it takes.
type guest struct{ request.InitiatorHooks }

func (guest) WantsToCancel(context.Context) (bool, error) { return false, nil }

// A kitchen agrees to make tea, and nothing else.
type kitchen struct{ request.ParticipantHooks }

func (kitchen) Consider(_ context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	if !s.Task.Is("tea", 0) {
		return s.Refuse(lcc.Atom("not_on_the_menu")), nil
	}
	return s.Agree(), nil
}

func (kitchen) Work(_ context.Context, s request.ParticipantWork) (request.ParticipantWorkMove, error) {
	return s.Inform(lcc.Compound("served", s.Task)), nil
}

// Abandon is asked on a cancel, and says whether the work could still be stopped.
func (kitchen) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	if _, err := request.ServeParticipant(ctx, node, "kitchen", kitchen{}); err != nil {
		log.Fatal(err)
	}

	cast := request.Cast{Participant: "kitchen"}
	result, err := request.RunInitiator(ctx, node, "ann", guest{}, cast, lcc.Atom("tea"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	if order, ok := result.Result(); ok {
		fmt.Println(order)
	}
	// Output:
	// completed
	// served(tea)
}
