package lccpostgres_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/pgtest"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/postgresdb"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
	"github.com/lccgen/lccgen/lcc/lccpostgres"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func newPool(t *testing.T, url string) *pgxpool.Pool {
	pool, err := pgxpool.New(t.Context(), url)
	check(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func run(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	_, err := pool.Exec(t.Context(), sql, pgx.QueryExecModeSimpleProtocol)
	check(t, err)
}

func borrow(t *testing.T, pool *pgxpool.Pool) *sqlstore.Backend {
	config := sqlstore.DefaultConfig("lccpostgres")
	config.Logger = slog.New(slog.DiscardHandler)
	b, err := postgresdb.Borrow(t.Context(), pool, config)
	check(t, err)
	t.Cleanup(func() { b.Close() })
	return b
}

func dialAndClose(t *testing.T, url string, opts ...lccpostgres.Option) error {
	node, err := lccpostgres.Dial(t.Context(), url, opts...)
	if err != nil {
		return err
	}
	return node.Close()
}

// onEachSave has the server run a PL/pgSQL statement before it stores a machine.
func onEachSave(t *testing.T, pool *pgxpool.Pool, statement string) {
	run(t, pool, `create function hook() returns trigger language plpgsql as $$ begin `+statement+`; return new; end $$;
		create trigger hook before insert on lcc_machines for each row execute function hook()`)
}

func TestMissingRightsAreNamed(t *testing.T) {
	t.Parallel()
	url := pgtest.Start(t).URL()
	admin := newPool(t, url)
	run(t, admin, "create role app login; revoke create on schema public from public")
	url = strings.Replace(url, "postgres@", "app@", 1)
	wantError(t, dialAndClose(t, url), "permission denied for schema public")
	wantError(t, dialAndClose(t, url, lccpostgres.WithoutCreatingTables()), "lcc_schema does not exist")

	borrow(t, admin)
	wantError(t, dialAndClose(t, url), "permission denied for table lcc_schema")
	run(t, admin, "grant select on all tables in schema public to app")
	wantError(t, dialAndClose(t, url), "must select, insert, update and delete")
	_, err := lccpostgres.Rejected(t.Context(), newPool(t, url), lccpostgres.RejectedFilter{})
	check(t, err)

	run(t, admin, "grant insert, update, delete on all tables in schema public to app")
	machines := borrow(t, newPool(t, url)).Open("p", "a")
	backendtest.Commit(t, machines, backend.Change{Conversation: "1"})
	run(t, admin, "revoke insert on lcc_machines from app")
	wantError(t, machines.Commit(t.Context(), []backend.Change{{Conversation: "2"}})[0].Err, "permission denied for table lcc_machines")
}

func TestDialFailsAtOnceWithoutAServer(t *testing.T) {
	t.Parallel()
	wantError(t, dialAndClose(t, ""), "the URL is empty")
	_, err := lccpostgres.NewNode(t.Context(), nil)
	wantError(t, err, "the pool is nil")
	server := pgtest.Start(t)
	server.Kill(t)
	wantError(t, dialAndClose(t, server.URL()), "lccpostgres: connect")
}

// withHook returns the settings of a pool of one connection, which runs a function whenever that is given back.
func withHook(t *testing.T, pool *pgxpool.Pool, afterRelease func(*pgx.Conn)) *pgxpool.Pool {
	settings := pool.Config()
	settings.MaxConns = 1
	settings.AfterRelease = func(conn *pgx.Conn) bool {
		afterRelease(conn)
		return true
	}
	hooked, err := pgxpool.NewWithConfig(t.Context(), settings)
	check(t, err)
	t.Cleanup(hooked.Close)
	return hooked
}

func TestACommitIsSynchronousAndLeavesNoSetting(t *testing.T) {
	t.Parallel()
	pool := newPool(t, pgtest.Start(t, "synchronous_commit=off", "default_transaction_isolation=serializable").URL())
	var left atomic.Int64
	b := borrow(t, withHook(t, pool, func(conn *pgx.Conn) {
		var changed int64
		_ = conn.QueryRow(t.Context(), "select count(*) from pg_settings where setting <> reset_val and source = 'session'").Scan(&changed)
		left.Add(changed)
	}))
	onEachSave(t, pool, "assert current_setting('synchronous_commit') = 'on'")
	// The second commit needs the connection, and so waits for the hook that follows the first.
	backendtest.Commit(t, b.Open("p", "a"), backend.Change{Conversation: "1"})
	backendtest.Commit(t, b.Open("p", "a"), backend.Change{Conversation: "2"})
	if left.Load() > 0 {
		t.Error("a connection was left with other settings")
	}
}

func TestStatementsThatTheUserHasDroppedAreSentAgain(t *testing.T) {
	t.Parallel()
	var drop atomic.Bool
	machines := borrow(t, withHook(t, newPool(t, pgtest.Start(t).URL()), func(conn *pgx.Conn) {
		if drop.Swap(false) {
			_, _ = conn.Exec(t.Context(), "discard all", pgx.QueryExecModeSimpleProtocol)
		}
	})).Open("p", "a")
	drop.Store(true)
	backendtest.Commit(t, machines, backend.Change{Conversation: "1"})
	backendtest.Commit(t, machines, backend.Change{Conversation: "2"})
}

func TestANodeDoesNotWaitForTheUsersPool(t *testing.T) {
	t.Parallel()
	pool := newPool(t, pgtest.Start(t).URL()+"&pool_max_conns=1")
	held, err := pool.Acquire(t.Context())
	check(t, err)
	defer held.Release()
	backendtest.Commit(t, borrow(t, pool).Open("p", "a"), backend.Change{Conversation: "c"})
}

// A trigger raises the error that the server gives when a table cannot grow.
func TestAFullDiskWaitsAndSaysWhy(t *testing.T) {
	t.Parallel()
	pool := newPool(t, pgtest.Start(t).URL())
	b := borrow(t, pool)
	onEachSave(t, pool, "raise disk_full using message = 'could not extend file'")
	failure := make(chan error, 1)
	go func() { failure <- b.Open("p", "a").Commit(t.Context(), []backend.Change{{Conversation: "c"}})[0].Err }()
	backendtest.Eventually(t, "the backend says that it is full", func() bool { return errors.Is(b.Full(), sqlstore.ErrFull) })
	wantError(t, b.Full(), "could not extend file")
	run(t, pool, "drop trigger hook on lcc_machines")
	check(t, <-failure)
}

func TestADeadlockIsTriedAgain(t *testing.T) {
	t.Parallel()
	pool := newPool(t, pgtest.Start(t).URL())
	b := borrow(t, pool)
	run(t, pool, "create sequence attempts")
	onEachSave(t, pool, "if nextval('attempts') < 3 then raise deadlock_detected; end if")
	backendtest.Commit(t, b.Open("p", "a"), backend.Change{Conversation: "c"})
}
