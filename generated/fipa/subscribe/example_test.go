package subscribe_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/fipa/subscribe"
	"github.com/lccgen/lccgen/lcc"
)

// A reader prints updates, and cancels when it has had enough.
type reader struct {
	subscribe.InitiatorHooks
	wanted int
}

func (r *reader) OnInform(_ context.Context, from lcc.ID, msg subscribe.Inform) error {
	fmt.Println(from, msg.Update)
	r.wanted--
	return nil
}

func (r *reader) WantsToCancel(context.Context) (bool, error) { return r.wanted <= 0, nil }

// A gauge publishes its readings to one subscriber.
type gauge struct {
	subscribe.ParticipantHooks
	unsent []int64
}

func (*gauge) Consider(_ context.Context, s subscribe.ParticipantConsider) (subscribe.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

// Publish waits when there is no news. Call [lcc.Node.Wake] when there is.
func (g *gauge) Publish(_ context.Context, s subscribe.ParticipantPublish) (subscribe.ParticipantPublishMove, error) {
	if len(g.unsent) == 0 {
		return s.Wait(), nil
	}
	reading := g.unsent[0]
	g.unsent = g.unsent[1:]
	return s.Inform(lcc.Compound(s.Topic.Name(), lcc.Int(reading))), nil
}

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	// Each subscription gets a handler of its own.
	newGauge := func(context.Context) (subscribe.ParticipantHandler, error) {
		return &gauge{unsent: []int64{12, 14, 17}}, nil
	}
	if _, err := subscribe.ServeParticipantFunc(ctx, node, "river", newGauge); err != nil {
		log.Fatal(err)
	}

	cast := subscribe.Cast{Participant: "river"}
	result, err := subscribe.RunInitiator(ctx, node, "ann", &reader{wanted: 3}, cast, lcc.Atom("level"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	// Output:
	// river level(12)
	// river level(14)
	// river level(17)
	// cancelled
}
