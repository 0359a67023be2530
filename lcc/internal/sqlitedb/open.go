// Package sqlitedb runs the transactions of [sqlstore] on an SQLite file.
package sqlitedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"

	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// A Backend is the network and store in a file.
type Backend struct {
	*sqlstore.Backend
	db *Database
}

// Open checks the tables of a file, and creates or migrates them.
func Open(ctx context.Context, path string, config sqlstore.Config) (*Backend, error) {
	db, err := OpenDatabase(ctx, path, config)
	if err != nil {
		return nil, err
	}
	b, err := sqlstore.Open(ctx, db, config)
	if err != nil {
		return nil, fmt.Errorf("%w (in %s)", err, path)
	}
	return &Backend{b, db}, nil
}

// OpenDatabase returns the connections to a file, and does not look at its tables.
func OpenDatabase(ctx context.Context, path string, config sqlstore.Config) (*Database, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	db, err := openDatabase(ctx, path, config)
	if err != nil {
		return nil, config.Wrap(fmt.Errorf("open %q: %w", path, err))
	}
	return db, nil
}

func openDatabase(ctx context.Context, path string, config sqlstore.Config) (*Database, error) {
	path, err := absolute(path)
	if err != nil {
		return nil, err
	}
	uri := fileURI(path, config.CreatesNothing)
	writer, err := connect(uri, config.Prefix)
	if err != nil {
		return nil, explain(path, err)
	}
	var reader *conn
	err = writer.setUpWriter(ctx)
	if err == nil && !config.CreatesNothing {
		err = writer.awaitUnlocked(ctx)
	}
	if err == nil {
		reader, err = connect(uri, config.Prefix)
	}
	if err != nil {
		return nil, errors.Join(explain(path, err), writer.close())
	}
	db := &Database{writer: writer, reader: reader, neverSyncs: config.SynchronousNormal, path: path, files: openFiles{}}
	return db, db.files.check(path)
}

var errInMemory = errors.New("a durable node needs a file: lcc.NewNode runs conversations in memory")

func absolute(path string) (string, error) {
	if path == "" || path == ":memory:" {
		return "", errInMemory
	}
	if strings.ContainsRune(path, 0) {
		return "", errors.New("the path contains NUL")
	}
	if strings.HasPrefix(path, "file:") {
		return "", errors.New("the path is a file's name, and not a URI: leave out file: and any parameters")
	}
	return filepath.Abs(path)
}

// fileURI escapes the path, since both the driver and SQLite give a meaning to characters such as ? and %.
func fileURI(path string, mustExist bool) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=rwc"}
	if mustExist {
		uri.RawQuery = "mode=rw"
	}
	return uri.String()
}

// explain adds what the system knows, since SQLite says only that it cannot open a file. It must not open the
// file itself: closing any descriptor of a file drops the locks that other connections of this process have on it.
func explain(path string, err error) error {
	if code(err) != cannotOpen {
		return err
	}
	info, statErr := os.Stat(path)
	switch {
	case statErr != nil:
		return fmt.Errorf("%w: %w", err, statErr)
	case info.IsDir():
		return fmt.Errorf("%w: it is a directory", err)
	}
	return fmt.Errorf("%w: the process must be able to read and write the file and its directory", err)
}

// PathOf returns the file that a user's handle is open on. The node opens connections of its own to it, so
// that it changes no pragma of the user's, and a pool of one connection is not taken from the application.
func PathOf(ctx context.Context, db *sql.DB) (string, error) {
	if db == nil {
		return "", errors.New("the database is nil")
	}
	// Two copies of SQLite in one process do not see each other's locks, and would corrupt the file.
	_, ok := db.Driver().(*sqlite.Driver)
	if !ok {
		return "", fmt.Errorf("got a database of the driver %T, want one of modernc.org/sqlite", db.Driver())
	}
	var path string
	if err := db.QueryRowContext(ctx, `select file from pragma_database_list where name = 'main'`).Scan(&path); err != nil {
		return "", err
	}
	if path == "" {
		return "", errInMemory
	}
	return path, nil
}
