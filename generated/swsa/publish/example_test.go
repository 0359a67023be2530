package publish_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/swsa/publish"
	"github.com/lccgen/lccgen/lcc"
)

type plumber struct{ publish.ServiceHooks }

// Maintain ends the conversation and leaves the advert installed.
func (plumber) Maintain(_ context.Context, s publish.ServiceMaintain) (publish.ServiceMaintainMove, error) {
	return s.Published(), nil
}

func (plumber) Revise(_ context.Context, _, _, _ lcc.Term) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}

func (plumber) WantsToCancel(context.Context) (lcc.Term, bool, error) { return lcc.Term{}, false, nil }

type directory struct {
	publish.MatchmakerHooks
	adverts map[lcc.ID]lcc.Term
}

func (directory) Consider(_ context.Context, s publish.MatchmakerConsider) (publish.MatchmakerConsiderMove, error) {
	return s.AcceptAdvert(), nil
}

func (d directory) Install(_ context.Context, service lcc.ID, advert lcc.Term) error {
	d.adverts[service] = advert
	return nil
}

func (d directory) Remove(_ context.Context, service lcc.ID, _ lcc.Term) error {
	delete(d.adverts, service)
	return nil
}

func Example() {
	ctx := context.Background()
	node := lcc.NewInline(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	adverts := map[lcc.ID]lcc.Term{}
	if _, err := publish.ServeMatchmaker(ctx, node, "directory", directory{adverts: adverts}); err != nil {
		log.Fatal(err)
	}
	result, err := publish.RunService(ctx, node, "ada", plumber{}, publish.Cast{Matchmaker: "directory"}, lcc.Atom("plumbing"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, adverts)
	// Output:
	// ada -> directory: advertise(plumbing)
	// directory -> ada: accept_advert(plumbing)
	// directory -> ada: advert_installed(plumbing)
	// published map[ada:plumbing]
}
