package postgresdb

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// A database implements [sqlstore.Database].
type database struct {
	pool    *pgxpool.Pool
	config  sqlstore.Config
	dialect *strings.Replacer
	texts   sync.Map // a text for the SQL of each statement
	// readers bounds the reads under way, so that a burst of loads leaves connections for writing and for the lease.
	readers chan struct{}
	pooled  bool
	// unprepared is set if a connection cannot be trusted to keep its prepared statements.
	unprepared atomic.Bool
}

// A text is a statement as the server is given it, and the name under which it is prepared.
type text struct{ sql, name string }

const nowSQL = `(select (extract(epoch from now()) * 1000000)::bigint)`

// All settings last for one transaction, so none reaches another user of the pool or of a pooler.
const (
	// The user's default may be a stricter level, which would only add failures.
	beginSQL = `begin isolation level read committed`

	// Each statement has one right plan, which follows an index. The tables grow and shrink too fast for statistics
	// to find it: a plan that was made for an empty table would go on reading all of it.
	settingsSQL = `select {now}, set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),
		set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
		set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)`

	// Any level but off waits for the local disk, and the others are the operator's choice about replicas.
	durableSQL    = settingsSQL + `, case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end`
	repeatableSQL = settingsSQL + `, set_config('synchronous_commit', 'off', true)`
)

var settings = [...]string{
	sqlstore.Durable: durableSQL, sqlstore.Migration: durableSQL, sqlstore.Repeatable: repeatableSQL, sqlstore.ReadOnly: settingsSQL,
}

// answerTime is how long a transaction may take, with a second more for each MiB, before its connection counts as dead.
const answerTime = 15 * time.Second

// Transact sends the whole transaction at once, and so takes one round trip.
func (db *database) Transact(ctx context.Context, tx *sqlstore.Tx) error {
	if tx.Mode == sqlstore.ReadOnly {
		select {
		case db.readers <- struct{}{}:
			defer func() { <-db.readers }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime+time.Duration(tx.Size()>>20)*time.Second)
	defer cancel()

	first := &sqlstore.Statement{SQL: settings[tx.Mode]}
	saves := saveStatements(tx.Saves)
	statements := slices.Concat([]*sqlstore.Statement{{SQL: beginSQL}, first}, saves, frameStatements(tx.Frames, tx.Settled), tx.Statements)
	if len(tx.Notify) > 0 {
		statements = append(statements, notifyStatement(tx.Notify))
	}
	statements = append(statements, &sqlstore.Statement{SQL: "commit"})
	if err := db.send(ctx, statements, tx.Mode != sqlstore.Migration && !db.unprepared.Load()); err != nil {
		code := state(err)
		if code == "26000" || code == "42P05" {
			db.unprepared.Store(true)
		}
		return classify(err)
	}
	tx.Now = first.Rows[0].Int(0)
	markApplied(tx.Saves, saves)
	return nil
}

func (db *database) send(ctx context.Context, statements []*sqlstore.Statement, prepare bool) error {
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	// The pool closes a connection that is left in a failed transaction, and the next may reach a better server.
	defer conn.Release()
	pg := conn.Conn().PgConn()
	var batch pgconn.Batch
	for _, s := range statements {
		t := db.text(s.SQL)
		values, oids := encode(s.Args)
		if !prepare {
			batch.ExecParams(t.sql, values, oids, binaryFormat, binaryFormat)
			continue
		}
		if pg.CustomData()[t.name] == nil {
			if _, err := pg.Prepare(ctx, t.name, t.sql, oids); err != nil {
				return err
			}
			pg.CustomData()[t.name] = true
		}
		batch.ExecPrepared(t.name, values, binaryFormat, binaryFormat)
	}
	results := pg.ExecBatch(ctx, &batch)
	for _, s := range statements {
		s.Rows = nil
		if !results.NextResult() {
			break
		}
		r := results.ResultReader()
		for r.NextRow() {
			s.Rows = append(s.Rows, decode(r.FieldDescriptions(), r.Values()))
		}
		if _, err := r.Close(); err != nil {
			return cmp.Or(results.Close(), err)
		}
	}
	return results.Close()
}

func (db *database) text(sql string) text {
	known, ok := db.texts.Load(sql)
	if ok {
		return known.(text)
	}
	t := text{sql: db.dialect.Replace(sql)}
	t.name = fmt.Sprintf("lcc_%.16x", sha256.Sum256([]byte(t.sql)))
	db.texts.Store(sql, t)
	return t
}

// closeTime bounds the wait for the pool, which would go on for half a minute if the server is silent.
const closeTime = time.Second

// Adopt does nothing, since all the node's settings last for one transaction.
func (db *database) Adopt(context.Context) error { return nil }

func (db *database) Close() error {
	closed := make(chan struct{})
	go func() {
		db.pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeTime):
	}
	return nil
}
