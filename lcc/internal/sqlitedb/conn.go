package sqlitedb

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// A conn is one connection with its prepared statements. It uses the driver without
// database/sql, whose pool, locks and conversions would add to the cost of each row.
type conn struct {
	// locked is a channel so that a wait for it can end with a context.
	locked   chan struct{}
	driver   driver.Conn // nil once closed
	dialect  *strings.Replacer
	prepared map[string]*prepared
	args     []driver.NamedValue
	syncs    bool // the pragma synchronous is FULL

	// writing is set only while the connection has the file's write lock, and writes counts the times that it has got it.
	writing atomic.Bool
	writes  atomic.Uint64
}

type prepared struct {
	stmt     preparedStmt
	needsNow bool // as a last argument
}

type preparedStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func connect(uri, prefix string) (*conn, error) {
	opened, err := new(sqlite.Driver).Open(uri)
	if err != nil {
		return nil, classify(err)
	}
	return &conn{
		locked: make(chan struct{}, 1), driver: opened, prepared: make(map[string]*prepared),
		dialect: strings.NewReplacer("{prefix}", prefix, "{int}", "integer", "{blob}", "blob", "{skip locked}", ""),
	}, nil
}

func (c *conn) setUpWriter(ctx context.Context) error {
	// A connection that cannot write would leave files beside the database that its owner could not write either.
	readOnly, err := c.driver.(interface{ IsReadOnly(string) (bool, error) }).IsReadOnly("main")
	if readOnly || err != nil {
		return cmp.Or(err, fmt.Errorf("%w: the file is readonly for this user, and even reading it needs the right to write", sqlstore.ErrNoRights))
	}
	return c.setPragmas(ctx,
		"foreign_keys = on",
		"synchronous = normal",
		// On macOS a plain fsync leaves the data in the drive's cache.
		"fullfsync = on",
		"cache_size = -16384",
		// The same few pages are written again and again, so rarer checkpoints copy much less.
		"wal_autocheckpoint = 4096",
		// A reader that stays keeps the log growing. This gives the space back afterwards.
		"journal_size_limit = 67108864",
		"temp_store = memory",
	)
}

func (c *conn) setPragmas(ctx context.Context, pragmas ...string) error {
	for _, pragma := range pragmas {
		err := whileBusy(ctx, lockPatience, func() error { return c.execOnce("pragma " + pragma) })
		if code(err) == sqlite3.SQLITE_BUSY {
			return lockedError(ctx)
		}
		if err != nil {
			return classify(err)
		}
	}
	return nil
}

// whileBusy calls try until no other connection is in its way. SQLite's own handler comes to
// sleep for 100 ms at a time, and so would seldom find the gaps between a busy node's transactions.
func whileBusy(ctx context.Context, limit time.Duration, try func() error) error {
	for began := time.Now(); ; {
		err := try()
		if code(err) != sqlite3.SQLITE_BUSY || time.Since(began) > limit || ctx.Err() != nil {
			return err
		}
		time.Sleep(100*time.Microsecond + rand.N(time.Millisecond))
	}
}

var errClosed = errors.New("the file has been closed")

func (c *conn) lock(ctx context.Context) error {
	select {
	case c.locked <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.driver == nil {
		c.unlock()
		return errClosed
	}
	return nil
}

func (c *conn) unlock() { <-c.locked }

func (c *conn) close() error {
	if err := c.lock(context.Background()); err != nil {
		return nil
	}
	defer c.unlock()
	var errs []error
	for _, p := range c.prepared {
		errs = append(errs, p.stmt.Close())
	}
	errs = append(errs, c.driver.Close())
	c.driver = nil
	return errors.Join(errs...)
}

// prepare takes the number of the statement's own arguments.
func (c *conn) prepare(sql string, args int) (*prepared, error) {
	p := c.prepared[sql]
	if p != nil {
		return p, nil
	}
	stmt, err := c.driver.Prepare(strings.ReplaceAll(c.dialect.Replace(sql), "{now}", "$"+strconv.Itoa(args+1)))
	if err != nil {
		return nil, err
	}
	usable, ok := stmt.(preparedStmt)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the driver's %T takes no context", stmt), stmt.Close())
	}
	c.prepared[sql] = &prepared{usable, strings.Contains(sql, "{now}")}
	return c.prepared[sql], nil
}

// bind returns arguments that are valid until its next call.
func (c *conn) bind(args []any) []driver.NamedValue {
	c.args = c.args[:0]
	for i, arg := range args {
		// The driver would take a nil slice for NULL.
		data, ok := arg.([]byte)
		if ok && data == nil {
			arg = []byte{}
		}
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return c.args
}

// exec returns the number of rows that a statement has changed. No statement gets a
// context that can end, since all are short and the driver would start a goroutine for each.
func (c *conn) exec(sql string, args ...any) (int64, error) {
	p, err := c.prepare(sql, len(args))
	if err != nil {
		return 0, err
	}
	result, err := p.stmt.ExecContext(context.Background(), c.bind(args))
	clear(c.args)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// execOnce is for a pragma, which may take effect when it is prepared and not when it runs.
func (c *conn) execOnce(sql string) error {
	_, err := c.exec(sql)
	p := c.prepared[sql]
	if p != nil {
		delete(c.prepared, sql)
		err = errors.Join(err, p.stmt.Close())
	}
	return err
}

func (c *conn) query(s *sqlstore.Statement, now int64) error {
	s.Rows = nil
	p, err := c.prepare(s.SQL, len(s.Args))
	if err != nil {
		return err
	}
	args := c.bind(s.Args)
	if p.needsNow {
		args = append(args, driver.NamedValue{Ordinal: len(args) + 1, Value: now})
	}
	rows, err := p.stmt.QueryContext(context.Background(), args)
	clear(args)
	if err != nil {
		return err
	}
	values := make([]driver.Value, len(rows.Columns()))
	for {
		switch err := rows.Next(values); {
		case err == io.EOF:
			return rows.Close()
		case err != nil:
			return errors.Join(err, rows.Close())
		}
		row := make(sqlstore.Row, len(values))
		for i, v := range values {
			row[i] = v
		}
		s.Rows = append(s.Rows, row)
	}
}
