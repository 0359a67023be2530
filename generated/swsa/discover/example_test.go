package discover_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/swsa/discover"
	"github.com/lccgen/lccgen/lcc"
)

type client struct{ discover.ClientHooks }

func (client) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Atom("plumbing"), true, nil
}

type directory struct{ discover.MatchmakerHooks }

func (directory) Search(_ context.Context, s discover.MatchmakerSearch) (discover.MatchmakerSearchMove, error) {
	if s.ServiceType.Is("plumbing", 0) {
		return s.FoundProviders([]lcc.ID{"ada", "ben"}), nil
	}
	return s.ReviseRequest(lcc.Atom("trade"), lcc.Atom("too_vague")), nil
}

func Example() {
	ctx := context.Background()
	node := lcc.NewInline(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	if _, err := discover.ServeMatchmaker(ctx, node, "directory", directory{}); err != nil {
		log.Fatal(err)
	}
	result, err := discover.RunClient(ctx, node, "ann", client{}, discover.Cast{Matchmaker: "directory"}, lcc.Atom("repairs"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Providers())
	// Output:
	// ann -> directory: find_service(repairs)
	// directory -> ann: revise_request(trade, too_vague)
	// ann -> directory: find_service(plumbing)
	// directory -> ann: found_providers([ada, ben])
	// [ada ben] true
}
