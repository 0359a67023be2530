// Package lccsqlite keeps conversations in an SQLite file, with no server and no cgo. Generated code and
// handlers are the same as on any other [lcc.Node].
//
// The file holds the messages, timers and snapshots, so conversations outlive the process, and several
// processes on one machine may use it at once. A handler may be run again after a crash, with the
// same [lcc.CallInfo.CallKey].
//
// See docs/sql.md in the repository for guarantees, limits and the schema.
package lccsqlite

import (
	"context"
	"database/sql"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/sqlitedb"
)

// Open returns a durable node on a file. It creates the file and the tables if they are missing, and
// migrates older ones. ctx bounds only that. The path is taken as it is, and is not a URI.
func Open(ctx context.Context, path string, opts ...Option) (*lcc.Node, error) {
	c := configure(opts)
	b, err := sqlitedb.Open(ctx, path, c.Store)
	if err != nil {
		return nil, err
	}
	node := c.NewNode(b.Backend)
	guardCalls(node, b, c.Store.Logger)
	return node, nil
}

// NewNode is like [Open], on the file that db has open with the driver of modernc.org/sqlite. The node makes
// two connections of its own, so the pool and the pragmas of db stay as they are, and closing
// the node leaves db open. The file is put in WAL mode. Give db a busy timeout if it writes too.
// A call of the node cannot join a transaction of db: inside one that writes, it fails with [ErrLocked].
func NewNode(ctx context.Context, db *sql.DB, opts ...Option) (*lcc.Node, error) {
	path, err := sqlitedb.PathOf(ctx, db)
	if err != nil {
		return nil, configure(opts).Store.Wrap(err)
	}
	return Open(ctx, path, opts...)
}
