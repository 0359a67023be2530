package negotiate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/swsa/negotiate"
	"github.com/lccgen/lccgen/lcc"
)

type client struct{ negotiate.ClientHooks }

func (client) Weigh(_ context.Context, s negotiate.ClientWeigh) (negotiate.ClientWeighMove, error) {
	if s.Offer.Compare(lcc.Int(100)) > 0 {
		return s.CancelProposal(), nil
	}
	return s.AcceptOffer(), nil
}

func (client) Clarify(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

func (client) WantsToCancel(context.Context) (bool, error) { return false, nil }

type painter struct{ negotiate.ServiceHooks }

func (painter) Consider(_ context.Context, s negotiate.ServiceConsider) (negotiate.ServiceConsiderMove, error) {
	if price := lcc.Int(95); s.Proposal.Compare(price) < 0 {
		return s.OfferCounterproposal(price), nil
	}
	return s.AcceptProposal(lcc.Atom("monday")), nil
}

func Example() {
	ctx := context.Background()
	node := lcc.NewInline(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	if _, err := negotiate.ServeService(ctx, node, "painter", painter{}); err != nil {
		log.Fatal(err)
	}
	result, err := negotiate.RunClient(ctx, node, "ann", client{}, negotiate.Cast{Service: "painter"}, lcc.Int(80))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Terms())
	// Output:
	// ann -> painter: propose_activity(80)
	// painter -> ann: offer_counterproposal(95)
	// ann -> painter: accept_offer
	// 95 true
}
