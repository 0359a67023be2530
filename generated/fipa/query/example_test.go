package query_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/fipa/query"
	"github.com/lccgen/lccgen/lcc"
)

// A pupil asks, and waits for as long as it takes.
type pupil struct{ query.InitiatorHooks }

func (pupil) WantsToCancel(context.Context) (bool, error) { return false, nil }

// An atlas knows one capital.
type atlas struct{ query.ParticipantHooks }

func (atlas) Consider(_ context.Context, s query.ParticipantConsider) (query.ParticipantConsiderMove, error) {
	if s.Whether || !s.Question.Is("capital", 1) {
		return s.NotUnderstood(s.Question), nil
	}
	return s.Agree(), nil
}

func (atlas) Work(_ context.Context, s query.ParticipantWork) (query.ParticipantWorkMove, error) {
	if !s.Question.Arg(0).Is("peru", 0) {
		return s.Failure(lcc.Atom("unknown_country")), nil
	}
	return s.Inform(lcc.Atom("lima")), nil
}

// Abandon is asked on a cancel, and says whether the work could still be stopped.
func (atlas) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	if _, err := query.ServeParticipant(ctx, node, "atlas", atlas{}); err != nil {
		log.Fatal(err)
	}

	question := lcc.Compound("capital", lcc.Atom("peru"))
	const whether = false // ask what it is (query-ref), not whether it holds (query-if)
	cast := query.Cast{Participant: "atlas"}
	result, err := query.RunInitiator(ctx, node, "ann", pupil{}, cast, question, whether)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	if answer, ok := result.Result(); ok {
		fmt.Println(answer)
	}
	// Output:
	// answered
	// lima
}
