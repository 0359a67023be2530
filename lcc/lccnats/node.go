package lccnats

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/durable"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/volatile"
)

// NewNode returns a durable node on JetStream, and creates the streams that are missing.
// ctx bounds only that. Closing the node leaves conn open.
//
// The node rides out outages for as long as conn reconnects: see [nats.MaxReconnects].
func NewNode(ctx context.Context, conn *nats.Conn, opts ...Option) (*lcc.Node, error) {
	l, c, err := borrow(conn, opts)
	if err != nil {
		return nil, err
	}
	return durableNode(ctx, l, c)
}

// Dial is like [NewNode], on a connection of its own that never gives up reconnecting.
// url may list the servers of a cluster, with commas between.
func Dial(ctx context.Context, url string, opts ...Option) (*lcc.Node, error) {
	l, c, err := dial(url, opts)
	if err != nil {
		return nil, err
	}
	return durableNode(ctx, l, c)
}

// NewVolatileNode returns a node on core NATS, which stores nothing. Of the processes that
// serve one agent id, the oldest is active and the others stand by. ctx bounds the first
// contact with the server. Closing the node leaves conn open.
func NewVolatileNode(ctx context.Context, conn *nats.Conn, opts ...Option) (*lcc.Node, error) {
	l, c, err := borrow(conn, opts)
	if err != nil {
		return nil, err
	}
	return volatileNode(ctx, l, c)
}

// DialVolatile is like [NewVolatileNode], on a connection as [Dial] makes it.
func DialVolatile(ctx context.Context, url string, opts ...Option) (*lcc.Node, error) {
	l, c, err := dial(url, opts)
	if err != nil {
		return nil, err
	}
	return volatileNode(ctx, l, c)
}

func durableNode(ctx context.Context, l *link.Link, c config) (*lcc.Node, error) {
	b, err := durable.Open(ctx, l, c.streams)
	if err != nil {
		return nil, err
	}
	return lcc.NewRemote(b, b, c.node...), nil
}

func volatileNode(ctx context.Context, l *link.Link, c config) (*lcc.Node, error) {
	network, err := volatile.Open(ctx, l)
	if err != nil {
		return nil, err
	}
	return lcc.NewRemote(network, nil, c.node...), nil
}

func borrow(conn *nats.Conn, opts []Option) (*link.Link, config, error) {
	c, err := configure(opts)
	if err != nil {
		return nil, c, err
	}
	l, err := link.Borrow(conn, c.link)
	return l, c, err
}

func dial(url string, opts []Option) (*link.Link, config, error) {
	c, err := configure(opts)
	if err != nil {
		return nil, c, err
	}
	l, err := link.Dial(url, c.link, c.connect)
	return l, c, err
}
