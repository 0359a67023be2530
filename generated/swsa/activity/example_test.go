package activity_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/lccgen/lccgen/generated/swsa/activity"
	"github.com/lccgen/lccgen/lcc"
)

type client struct{ activity.ClientHooks }

func (client) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

func (client) WantsToCancel(context.Context) (bool, error) { return false, nil }

type printer struct {
	activity.ServiceHooks
	pages int64
}

func (*printer) Consider(_ context.Context, s activity.ServiceConsider) (activity.ServiceConsiderMove, error) {
	return s.AcceptRequest(), nil
}

func (p *printer) Work(_ context.Context, s activity.ServiceWork) (activity.ServiceWorkMove, error) {
	if p.pages == 2 {
		return s.CompletedRequest(lcc.Atom("in_tray")), nil
	}
	p.pages++
	return s.RequestStatus(lcc.Compound("page", lcc.Int(p.pages))), nil
}

func Example() {
	ctx := context.Background()
	node := lcc.NewInline(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	if _, err := activity.ServeService(ctx, node, "printer", &printer{}); err != nil {
		log.Fatal(err)
	}
	cast, deadline := activity.Cast{Service: "printer"}, time.Now().Add(time.Hour)
	result, err := activity.RunClient(ctx, node, "ann", client{}, cast, lcc.Atom("print"), deadline)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome)
	// Output:
	// ann -> printer: request_activity(print)
	// printer -> ann: accept_request
	// printer -> ann: request_status(page(1))
	// printer -> ann: request_status(page(2))
	// printer -> ann: completed_request(in_tray)
	// completed
}
