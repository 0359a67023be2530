// Package postgresdb runs the transactions of [sqlstore] on a Postgres server.
package postgresdb

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// Dial returns the network and store in a database, on a pool of its own.
func Dial(ctx context.Context, url string, config sqlstore.Config) (*sqlstore.Backend, error) {
	db, err := DialDatabase(ctx, url, config)
	if err != nil {
		return nil, err
	}
	return sqlstore.Open(ctx, db, config)
}

// DialDatabase returns the connections to a database, and does not look at its tables.
func DialDatabase(ctx context.Context, url string, config sqlstore.Config) (sqlstore.Database, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	// An empty URL is more likely an unset variable than a wish for whichever server the defaults lead to.
	if url == "" {
		return nil, config.Wrap(errors.New("the URL is empty"))
	}
	settings, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, config.Wrap(err)
	}
	return connect(ctx, settings, config)
}

// Borrow returns the network and store in the database of a user's pool. It takes only that pool's settings, since
// an application that keeps its connections busy would cost the node its lease, and so have handlers run again.
func Borrow(ctx context.Context, pool *pgxpool.Pool, config sqlstore.Config) (*sqlstore.Backend, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	if pool == nil {
		return nil, config.Wrap(errors.New("the pool is nil"))
	}
	settings := pool.Config()
	settings.MinConns = 0
	settings.MinIdleConns = 0
	settings.MaxConns = min(settings.MaxConns, mostBorrowed)
	db, err := connect(ctx, settings, config)
	if err != nil {
		return nil, err
	}
	return sqlstore.Open(ctx, db, config)
}

// mostBorrowed keeps a node from doubling a large pool.
const mostBorrowed = 6

func connect(ctx context.Context, settings *pgxpool.Config, config sqlstore.Config) (sqlstore.Database, error) {
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), settings)
	if err != nil {
		return nil, config.Wrap(err)
	}
	db, err := newDatabase(ctx, pool, config)
	if err != nil {
		pool.Close()
		return nil, err
	}
	return db, nil
}

func newDatabase(ctx context.Context, pool *pgxpool.Pool, config sqlstore.Config) (*database, error) {
	db := &database{
		pool: pool, config: config,
		readers: make(chan struct{}, max(1, pool.Stat().MaxConns()-2)),
		dialect: strings.NewReplacer("{prefix}", config.Prefix, "{now}", nowSQL,
			"{int}", "bigint", "{blob}", "bytea", "{skip locked}", "for update skip locked"),
	}
	pooled, err := behindPooler(ctx, pool)
	if err != nil {
		return nil, config.Wrap(fmt.Errorf("connect: %w", err))
	}
	db.pooled = pooled
	db.unprepared.Store(pooled)
	return db, nil
}

// behindPooler reports whether something stands between the pool and the server. A pooler makes up the
// process id that it gives a client, since the client's statements run in any of several processes.
func behindPooler(ctx context.Context, pool *pgxpool.Pool) (bool, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Release()
	pg := conn.Conn().PgConn()
	result := pg.ExecParams(ctx, "select pg_backend_pid()", nil, nil, nil, nil).Read()
	if result.Err != nil {
		return false, result.Err
	}
	return string(result.Rows[0][0]) != fmt.Sprint(pg.PID()), nil
}
