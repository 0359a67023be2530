// This program runs the FIPA query protocol to each of its four answers.
// The test builds it beside the generated package.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/lccgen/lccgen/lcc"

	"scratch/query"
)

// An asker sends its question.
type asker struct {
	query.QueryIPInitiatorHooks
	question string
}

func (a asker) Start(_ context.Context, s query.QueryIPInitiatorStart) (query.QueryIPInitiatorStartMove, error) {
	return s.Query(lcc.Atom(a.question)), nil
}

// An oracle answers the one question of its conversation.
type oracle struct {
	query.QueryIPResponderHooks
	question lcc.Term
}

func newOracle(context.Context) (query.QueryIPResponderHandler, error) { return new(oracle), nil }

func (o *oracle) OnQuery(_ context.Context, _ lcc.ID, msg query.Query) error {
	o.question = msg.Content
	return nil
}

func (o *oracle) AfterQuery(_ context.Context, s query.QueryIPResponderAfterQuery) (query.QueryIPResponderAfterQueryMove, error) {
	switch o.question.Name() {
	case "weather":
		return s.Inform(lcc.Atom("rain")), nil
	case "tides":
		return s.Failure(lcc.Atom("gauge_broken")), nil
	case "salaries":
		return s.Refuse(lcc.Atom("private")), nil
	}
	return s.NotUnderstood(o.question), nil
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	node := lcc.NewNode(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	if _, err := query.ServeQueryIPResponderFunc(ctx, node, "oracle", newOracle); err != nil {
		log.Fatal(err)
	}
	for question, want := range map[string]query.QueryIPInitiatorOutcome{
		"weather":  query.QueryIPInitiatorOutcomeInform,
		"tides":    query.QueryIPInitiatorOutcomeFailure,
		"salaries": query.QueryIPInitiatorOutcomeRefuse,
		"xyzzy":    query.QueryIPInitiatorOutcomeNotUnderstood,
	} {
		result, err := query.RunQueryIPInitiator(ctx, node, "asker", asker{question: question}, query.Cast{QueryIPResponder: "oracle"})
		if err != nil || result.Outcome != want {
			log.Fatalf("%s: got %q, %v; want %q", question, result.Outcome, err, want)
		}
	}
	if err := node.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
}
