package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lccgen/lccgen/internal/testutil/pgtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccpostgres"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
)

type sqliteStore struct{ sqlStore }

func (s *sqliteStore) open(t testing.TB, env *testscript.Env, opts ...lcc.Option) (*lcc.Node, error) {
	path := filepath.Join(env.WorkDir, "world.db")
	env.Setenv("LCC_SQLITE", path)
	if err := s.connect(t, "sqlite", path+"?_pragma=busy_timeout(60000)", "select name from sqlite_schema"); err != nil {
		return nil, err
	}
	return lccsqlite.Open(t.Context(), path, lccsqlite.WithLogger(silent), lccsqlite.WithNodeOptions(opts...))
}

type postgresStore struct{ sqlStore }

func (s *postgresStore) open(t testing.TB, env *testscript.Env, opts ...lcc.Option) (*lcc.Node, error) {
	address, err := url.Parse(pgtest.Start(t).URL())
	if err != nil {
		return nil, err
	}
	// The server asks for no password. This one is there to be kept out of the output.
	address.User = url.UserPassword(address.User.Username(), "secret")
	env.Setenv("SERVER", address.Host)
	env.Setenv("LCC_POSTGRES", address.String())
	if err := s.connect(t, "pgx", address.String(), "select relname from pg_class"); err != nil {
		return nil, err
	}
	return lccpostgres.Dial(t.Context(), address.String(), lccpostgres.WithLogger(silent), lccpostgres.WithNodeOptions(opts...))
}

// An sqlStore reads and writes the tables that docs/sql.md describes.
type sqlStore struct {
	db         *sql.DB
	listTables string
	lastID     int
}

func (s *sqlStore) connect(t testing.TB, driver, address, listTables string) error {
	db, err := sql.Open(driver, address)
	if err != nil {
		return err
	}
	t.Cleanup(func() { db.Close() })
	s.db = db
	s.listTables = listTables
	return nil
}

func (s *sqlStore) setAside(ctx context.Context, data []byte) error {
	s.lastID++
	_, err := s.db.ExecContext(ctx, `insert into lcc_rejected (id, rejected, size, protocol, sender, receiver, reason, data) values ($1, $2, $3, $4, $5, $6, $7, $8)`,
		s.lastID, time.Now().UnixMicro(), len(data), []byte("request"), []byte("Eve\x1b"), []byte("bob"), []byte("it is no envelope"), data)
	return err
}

func (s *sqlStore) countRejected(ctx context.Context) (int, error) {
	return s.count(ctx, "lcc_rejected")
}

func (s *sqlStore) count(ctx context.Context, table string) (n int, _ error) {
	err := s.db.QueryRowContext(ctx, "select count(*) from "+table).Scan(&n)
	return n, err
}

func (s *sqlStore) contents(ctx context.Context) (found []string, _ error) {
	for _, table := range []string{"lcc_endpoints", "lcc_members", "lcc_machines", "lcc_packets"} {
		n, err := s.count(ctx, table)
		if err != nil {
			return nil, err
		}
		found = append(found, fmt.Sprint(table, " ", n))
	}
	rows, err := s.db.QueryContext(ctx, s.listTables)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var name string
		err = rows.Scan(&name)
		found = append(found, name)
	}
	return found, errors.Join(err, rows.Err())
}
