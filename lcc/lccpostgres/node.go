// Package lccpostgres keeps conversations in Postgres. Generated code and handlers are the same as on any other [lcc.Node].
//
// The database holds the messages, timers and snapshots, so conversations outlive the process, and any number
// of processes may serve one agent. A handler may be run again after a crash, with the same
// [lcc.CallInfo.CallKey]. A node rides out a restart of the server, and works through a transaction pooler.
//
// See docs/sql.md in the repository for guarantees, limits and the schema.
package lccpostgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/postgresdb"
)

// Dial returns a durable node on the database at url, which is anything that [pgxpool.ParseConfig] takes.
// It creates the tables if they are missing, and migrates older ones. ctx bounds only that.
func Dial(ctx context.Context, url string, opts ...Option) (*lcc.Node, error) {
	c := configure(opts)
	b, err := postgresdb.Dial(ctx, url, c.Store)
	if err != nil {
		return nil, err
	}
	return c.NewNode(b), nil
}

// NewNode is like [Dial], with the settings and hooks of a pool that the caller has. The node opens up to
// seven connections of its own with them, so handlers that keep that pool busy cannot hold it up.
func NewNode(ctx context.Context, pool *pgxpool.Pool, opts ...Option) (*lcc.Node, error) {
	c := configure(opts)
	b, err := postgresdb.Borrow(ctx, pool, c.Store)
	if err != nil {
		return nil, err
	}
	return c.NewNode(b), nil
}
