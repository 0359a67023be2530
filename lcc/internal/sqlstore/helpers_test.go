package sqlstore_test

import (
	"context"
	"database/sql"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/pgtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/postgresdb"
	"github.com/lccgen/lccgen/lcc/internal/sqlitedb"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// A site is one test and its empty database.
type site struct {
	*testing.T
	kind    string
	address string
	config  sqlstore.Config
	// sql reaches the tables from outside.
	sql *sql.DB
}

func newSite(t *testing.T, kind string, settings ...string) site {
	s := site{T: t, kind: kind, config: sqlstore.DefaultConfig("test")}
	s.config.Logger = slog.New(slog.DiscardHandler)
	var err error
	if kind == "sqlite" {
		s.address = filepath.Join(t.TempDir(), "lcc.db")
		s.sql, err = sql.Open("sqlite", s.address+"?_pragma=busy_timeout(60000)")
	} else {
		s.address = pgtest.Start(t, settings...).URL()
		s.sql, err = sql.Open("pgx", s.address)
	}
	s.check(err)
	t.Cleanup(func() { s.sql.Close() })
	return s
}

var kinds = []string{"sqlite", "postgres"}

func onBoth(t *testing.T, test func(site)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, kind))
		})
	}
}

// A faultyDatabase has its hook, if there is one, run in place of each transaction.
type faultyDatabase struct {
	sqlstore.Database
	hook atomic.Pointer[hook]
}

type hook func(tx *sqlstore.Tx, run func() error) error

func (db *faultyDatabase) Transact(ctx context.Context, tx *sqlstore.Tx) error {
	run := func() error { return db.Database.Transact(ctx, tx) }
	h := db.hook.Load()
	if h != nil {
		return (*h)(tx, run)
	}
	return run()
}

// A process is a backend whose database can be made to fail.
type process struct {
	*sqlstore.Backend
	db *faultyDatabase
}

func (p process) intercept(h hook) { p.db.hook.Store(&h) }

// die leaves the tables as SIGKILL would.
func (p process) die() {
	p.intercept(func(*sqlstore.Tx, func() error) error { return sqlstore.ErrAway })
}

func (s site) tryOpen() (p process, err error) {
	p.db = new(faultyDatabase)
	if s.kind == "sqlite" {
		p.db.Database, err = sqlitedb.OpenDatabase(s.Context(), s.address, s.config)
	} else {
		p.db.Database, err = postgresdb.DialDatabase(s.Context(), s.address, s.config)
	}
	if err != nil {
		return p, err
	}
	p.Backend, err = sqlstore.Open(s.Context(), p.db, s.config)
	if err == nil {
		s.Cleanup(func() { p.Close() })
	}
	return p, err
}

func (s site) open() process {
	s.Helper()
	p, err := s.tryOpen()
	s.check(err)
	return p
}

func (s site) newNode(p process, opts ...lcc.Option) *lcc.Node {
	node := lcc.NewRemote(p, p, append(opts, lcc.WithLogger(s.config.Logger))...)
	s.Cleanup(func() { node.Close() })
	return node
}

// serve joins and listens in the protocol of package backendtest.
func (s site) serve(p process, agent lcc.ID) (backend.Member, backendtest.Inbox) {
	s.Helper()
	m, err := p.Join("p", agent, func() {})
	s.check(err)
	return m, backendtest.Listen(s, p, agent)
}

func (s site) exec(sql string) {
	s.Helper()
	s.ok(s.sql.ExecContext(s.Context(), sql))
}

func (s site) count(table string) (n int) {
	s.Helper()
	s.check(s.sql.QueryRowContext(s.Context(), "select count(*) from "+table).Scan(&n))
	return n
}

func (s site) awaitCount(table string, want int) {
	s.Helper()
	backendtest.Eventually(s, "the rows of "+table+" are as many as they should be", func() bool { return s.count(table) == want })
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) ok(_ any, err error) {
	s.Helper()
	s.check(err)
}

func (s site) wantOpenError(want string) {
	s.Helper()
	_, err := s.tryOpen()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.Errorf("got %v, want an error with %q", err, want)
	}
}
