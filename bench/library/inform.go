package library

import (
	"context"

	"github.com/lccgen/lccgen/generated/fipa/inform"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/beliefs"
)

type informSender struct {
	*beliefs.Store[lcc.Term]
	inform.SenderHooks
}

type informReceiver struct {
	*beliefs.Store[lcc.Term]
	inform.ReceiverHooks
}

// serveInform gives each sender new beliefs, since it would not tell the same thing twice.
func serveInform(ctx context.Context, node *lcc.Node) (Conversation, error) {
	_, err := inform.ServeReceiver(ctx, node, "bob", informReceiver{Store: beliefs.New[lcc.Term]()})
	cast := inform.Cast{Receiver: "bob"}
	return func() error {
		result, err := inform.RunSender(ctx, node, "ann", informSender{Store: beliefs.New(subject)}, cast, subject)
		return ended(result.Outcome, inform.SenderOutcomeInformed, err)
	}, err
}
