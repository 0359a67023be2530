package propose_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/fipa/propose"
	"github.com/lccgen/lccgen/lcc"
)

// A seller names a price, and stands by it.
type seller struct{ propose.InitiatorHooks }

func (seller) WantsToCancel(context.Context) (bool, error) { return false, nil }

// A buyer accepts any price within its budget.
type buyer struct {
	propose.ParticipantHooks
	budget int
}

func (b buyer) Consider(_ context.Context, s propose.ParticipantConsider) (propose.ParticipantConsiderMove, error) {
	price, ok := lcc.As[int](s.Proposal)
	switch {
	case !ok:
		return s.NotUnderstood(lcc.Atom("not_a_price")), nil
	case price > b.budget:
		return s.RejectProposal(lcc.Atom("too_dear")), nil
	}
	return s.AcceptProposal(), nil
}

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	if _, err := propose.ServeParticipant(ctx, node, "bob", buyer{budget: 10}); err != nil {
		log.Fatal(err)
	}

	for _, price := range []int64{12, 9} {
		cast := propose.Cast{Participant: "bob"}
		result, err := propose.RunInitiator(ctx, node, "ann", seller{}, cast, lcc.Int(price))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(price, result.Outcome)
	}
	// Output:
	// 12 rejected
	// 9 accepted
}
