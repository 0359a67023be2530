// Package library holds one successful conversation of each library protocol, to be timed.
package library

import (
	"context"
	"fmt"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// A Conversation runs once, and checks its outcome.
type Conversation = func() error

// A Protocol serves all roles but the first on a node, and returns a conversation with them.
type Protocol struct {
	Name  string
	Serve func(ctx context.Context, node *lcc.Node) (Conversation, error)
}

// Protocols lists the library.
var Protocols = []Protocol{
	{"fipa/brokering", serveBrokering},
	{"fipa/contractnet", serveContractNet},
	{"fipa/dutchauction", serveDutchAuction},
	{"fipa/englishauction", serveEnglishAuction},
	{"fipa/inform", serveInform},
	{"fipa/iteratedcontractnet", serveIteratedContractNet},
	{"fipa/propose", servePropose},
	{"fipa/query", serveQuery},
	{"fipa/recruiting", serveRecruiting},
	{"fipa/request", serveRequest},
	{"fipa/requestwhen", serveRequestWhen},
	{"fipa/subscribe", serveSubscribe},
	{"swsa/activity", serveActivity},
	{"swsa/discover", serveDiscover},
	{"swsa/engage", serveEngage},
	{"swsa/negotiate", serveNegotiate},
	{"swsa/publish", servePublish},
}

const patience = time.Hour

var (
	subject = lcc.Compound("parcel", lcc.Int(7))
	family  = []lcc.ID{"b1", "b2", "b3", "b4", "b5", "b6", "b7", "b8"}
)

// serveFamily serves every member of the family with one handler.
func serveFamily[H any](ctx context.Context, node *lcc.Node,
	serve func(context.Context, *lcc.Node, lcc.ID, H, ...lcc.Option) (*lcc.Service, error), h H) error {
	for _, id := range family {
		if _, err := serve(ctx, node, id, h); err != nil {
			return err
		}
	}
	return nil
}

func ended[O ~string](got, want O, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got the outcome %s, want %s", got, want)
	}
	return err
}

// neverCancels never cancels, and would let its work be stopped.
type neverCancels struct{}

func (neverCancels) WantsToCancel(context.Context) (bool, error)     { return false, nil }
func (neverCancels) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

// neverCancelsWithTerm never cancels, where it would have to give a term to do so.
type neverCancelsWithTerm struct{}

func (neverCancelsWithTerm) WantsToCancel(context.Context) (lcc.Term, bool, error) {
	return lcc.Term{}, false, nil
}
