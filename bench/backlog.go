package main

import (
	"context"

	"github.com/lccgen/lccgen/bench/protocols/backlog"
)

// tripsPastBacklog times a round trip while notes lie unread in the listener's mailbox.
func tripsPastBacklog(d driver, notes int) setup {
	return func(ctx context.Context) (side, error) {
		node := d.open(ctx)
		_, err := backlog.ServeListener(ctx, node, "listener", backlog.ListenerHooks{})
		return func(trips int) error {
			cast := backlog.Cast{Listener: "listener"}
			result, err := backlog.RunTalker(ctx, node, "talker", backlog.TalkerHooks{}, cast, int64(notes), int64(trips))
			if err != nil {
				return err
			}
			return expect(result.Outcome, backlog.TalkerOutcomeCatchUp)
		}, err
	}
}

// drainedBacklogs times a whole conversation, in which the notes are queued and then read.
func drainedBacklogs(d driver, notes int) setup {
	return func(ctx context.Context) (side, error) {
		converse, err := tripsPastBacklog(d, notes)(ctx)
		return repeat(func() error { return converse(1) }), err
	}
}
