package lccnats

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// Provision creates the streams and consumers that agents of a protocol need on a durable
// node. A node creates them itself if it may, but a user that is held to [Permissions] may
// not: whoever can create a stream can have it copy any other.
//
// It also mends streams that exist. It lifts the server's default limit of 1,000 consumers
// from the shared stream, and bounds that stream as [WithMaxBytes] says if it has no bound.
// It enables timers on those of the agents' streams that a server before 2.12 made.
func Provision(ctx context.Context, conn *nats.Conn, protocol string, agents []lcc.ID, opts ...Option) error {
	client, err := openAsOperator(ctx, conn, opts)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Provision(ctx, protocol, agents)
}

func openAsOperator(ctx context.Context, conn *nats.Conn, opts []Option) (*streams.Client, error) {
	l, c, err := borrow(conn, opts)
	if err != nil {
		return nil, err
	}
	return streams.Open(ctx, l, c.streams)
}
