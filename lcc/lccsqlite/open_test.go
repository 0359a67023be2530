package lccsqlite_test

import (
	"bytes"
	"database/sql"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
)

func check(t *testing.T, err error) {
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

func openAndClose(t *testing.T, path string, opts ...lccsqlite.Option) error {
	node, err := lccsqlite.Open(t.Context(), path, opts...)
	if err != nil {
		return err
	}
	return node.Close()
}

func TestAPathIsTakenAsItIs(t *testing.T) {
	t.Parallel()
	names := []string{"a b.db", "é#1.db", "100%41.db", "a&b=c;'.db"}
	if runtime.GOOS != "windows" {
		names = append(names, "a?mode=memory", "file:a.db", ":memory:")
	}
	for _, name := range names {
		dir := t.TempDir()
		check(t, openAndClose(t, filepath.Join(dir, name)))
		files, err := os.ReadDir(dir)
		if err != nil || len(files) != 1 || files[0].Name() != name {
			t.Errorf("%q: got the files %v and %v", name, files, err)
		}
	}
}

func TestWhatIsNoDatabaseIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "notes.txt")
	text := bytes.Repeat([]byte("no database\n"), 1000)
	check(t, os.WriteFile(path, text, 0o600))
	wantError(t, openAndClose(t, path), "file is not a database")
	got, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(got, text) {
		t.Errorf("the file has changed: %v", err)
	}
	wantError(t, openAndClose(t, dir), "it is a directory")
	wantError(t, openAndClose(t, ""), "needs a file")
	wantError(t, openAndClose(t, "file:a.db?mode=rwc"), "not a URI")
	wantError(t, openAndClose(t, ":memory:"), "needs a file")
	if err := openAndClose(t, filepath.Join(dir, "missing", "a.db")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want %v", err, fs.ErrNotExist)
	}
}

func TestADatabaseThatIsRefusedKeepsItsBytes(t *testing.T) {
	t.Parallel()
	for reason, schema := range map[string]string{
		"lcc_nodes already exists": "create table lcc_nodes (name text)",
		"upgrade the program":      "create table lcc_schema (version integer); insert into lcc_schema values (99)",
		"no such table":            "create table lcc_schema (version integer); insert into lcc_schema values (1)",
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "a.db")
		db, err := sql.Open("sqlite", path)
		check(t, err)
		_, err = db.Exec(schema)
		check(t, errors.Join(err, db.Close()))
		before, err := os.ReadFile(path)
		check(t, err)

		wantError(t, openAndClose(t, path), reason)
		after, err := os.ReadFile(path)
		check(t, err)
		files, err := os.ReadDir(dir)
		if err != nil || len(files) != 1 || !bytes.Equal(before, after) {
			t.Errorf("%s: the file has changed, or has others beside it: %v, %v", reason, files, err)
		}
	}
}

func TestManyNodesCanCreateOneFileAtOnce(t *testing.T) {
	t.Parallel()
	for range 50 {
		path := filepath.Join(t.TempDir(), "a.db")
		var opening sync.WaitGroup
		for range 12 {
			opening.Go(func() {
				if err := openAndClose(t, path); err != nil {
					t.Error(err)
				}
			})
		}
		opening.Wait()
	}
}

func TestWithoutCreatingTablesLeavesNoTrace(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a.db")
	for range 2 {
		if err := openAndClose(t, path, lccsqlite.WithoutCreatingTables()); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want %v", err, fs.ErrNotExist)
		}
	}
	check(t, openAndClose(t, path))
	check(t, openAndClose(t, path, lccsqlite.WithoutCreatingTables()))
	_, err := lccsqlite.Rejected(t.Context(), path, lccsqlite.RejectedFilter{})
	check(t, err)
	_, err = lccsqlite.Rejected(t.Context(), path, lccsqlite.RejectedFilter{}, lccsqlite.WithPrefix("other"))
	wantError(t, err, "other_schema does not exist")
}

func TestAFileThatCannotBeWrittenIsRefused(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("root may write any file")
	}
	path := filepath.Join(t.TempDir(), "a.db")
	check(t, openAndClose(t, path))
	check(t, os.Chmod(path, 0o400))
	wantError(t, openAndClose(t, path), "readonly")
	wantError(t, openAndClose(t, path, lccsqlite.WithoutCreatingTables()), "readonly")
}

func TestACommitToAFileThatHasGoneIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a file that is open cannot be removed")
	}
	for _, suffix := range []string{"", "-wal"} {
		path := filepath.Join(t.TempDir(), "a.db")
		node, err := lccsqlite.Open(t.Context(), path, lccsqlite.WithLogger(slog.New(slog.DiscardHandler)))
		check(t, err)
		submit := func() error {
			_, err := expenses.SubmitClaim(t.Context(), node, "desk", expenses.Cast{Bank: "bank"}, 1)
			return err
		}
		check(t, submit())
		check(t, os.Remove(path+suffix))
		wantError(t, submit(), "removed or replaced")
		_ = node.Close() // it cannot give up its lease
	}
}

func TestAUsersDatabaseKeepsItsPoolAndPragmas(t *testing.T) {
	t.Parallel()
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "a.db")+"?_pragma=synchronous(off)")
	check(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	node, err := lccsqlite.NewNode(t.Context(), db)
	check(t, err)
	var synchronous, version int
	check(t, db.QueryRow("select synchronous, version from pragma_synchronous, lcc_schema").Scan(&synchronous, &version))
	if synchronous != 0 || version != 1 {
		t.Errorf("got synchronous=%d and version %d, want 0 and 1", synchronous, version)
	}
	var mode string
	check(t, db.QueryRow("pragma journal_mode").Scan(&mode))
	if mode != "wal" {
		t.Errorf("got journal_mode=%s, want wal", mode)
	}
	check(t, node.Close())
	check(t, db.Ping())

	memory, err := sql.Open("sqlite", ":memory:")
	check(t, err)
	defer memory.Close()
	_, err = lccsqlite.NewNode(t.Context(), memory)
	wantError(t, err, "needs a file")
	_, err = lccsqlite.NewNode(t.Context(), nil)
	wantError(t, err, "is nil")
}
