package sqlitedb

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// A Database implements [sqlstore.Database]. Reads have a connection of their own, so that they never wait for the disk to sync.
type Database struct {
	writer, reader *conn
	neverSyncs     bool
	path           string
	files          openFiles // the writer's lock guards it
}

// busyTime is how long one attempt waits for another process's transaction.
const busyTime = time.Second

func (db *Database) Transact(ctx context.Context, tx *sqlstore.Tx) error {
	c := db.writer
	if tx.Mode == sqlstore.ReadOnly {
		c = db.reader
	}
	if err := c.lock(ctx); err != nil {
		return err
	}
	defer c.unlock()
	if tx.Mode == sqlstore.ReadOnly {
		return classify(whileBusy(ctx, busyTime, func() error { return c.read(tx) }))
	}
	if err := c.setSyncs(tx.Mode != sqlstore.Repeatable && !db.neverSyncs); err != nil {
		return classify(err)
	}
	if err := c.write(ctx, tx); err != nil {
		return classify(err)
	}
	return db.files.check(db.path)
}

// read believes that a table is missing only while it holds a lock. SQLite also says so if
// another connection keeps it from checking whether the schema that it remembers is out of date.
func (c *conn) read(tx *sqlstore.Tx) error {
	if err := c.run(tx); !errors.Is(classify(err), sqlstore.ErrNoTable) {
		return err
	}
	if _, err := c.exec("begin"); err != nil {
		return err
	}
	defer c.exec("rollback")
	if err := c.query(&sqlstore.Statement{SQL: "select count(*) from sqlite_schema"}, 0); err != nil {
		return err
	}
	return c.run(tx)
}

func (c *conn) setSyncs(syncs bool) error {
	if syncs == c.syncs {
		return nil
	}
	level := "normal"
	if syncs {
		level = "full"
	}
	if err := c.execOnce("pragma synchronous = " + level); err != nil {
		return err
	}
	c.syncs = syncs
	return nil
}

func (c *conn) write(ctx context.Context, tx *sqlstore.Tx) error {
	err := whileBusy(ctx, busyTime, func() error {
		_, err := c.exec("begin immediate")
		return err
	})
	if err != nil {
		return err
	}
	c.writes.Add(1)
	c.writing.Store(true)
	err = c.run(tx)
	// The commit gives up the lock some time before it returns.
	c.writing.Store(false)
	if err == nil {
		_, err = c.exec("commit")
	}
	if err != nil {
		// This fails if SQLite has rolled back already, as it may when the disk is full.
		_, _ = c.exec("rollback")
	}
	if errors.Is(classify(err), sqlstore.ErrFull) {
		// The log may be what cannot grow. Once it has been moved into the file, it is written from its start again.
		_ = c.execOnce("pragma wal_checkpoint(passive)")
	}
	return err
}

// run reads the clock while it has the file's lock, so times are in the order of commits.
func (c *conn) run(tx *sqlstore.Tx) error {
	tx.Now = time.Now().UnixMicro()
	for _, s := range tx.Saves {
		if err := c.save(s, tx.Now); err != nil {
			return err
		}
	}
	for _, f := range tx.Frames {
		if err := c.addFrame(f, tx.Now); err != nil {
			return err
		}
	}
	for _, id := range tx.Settled {
		if _, err := c.exec(`delete from {prefix}_packets where id = ?`, id); err != nil {
			return err
		}
	}
	for _, s := range tx.Statements {
		if err := c.query(s, tx.Now); err != nil {
			return err
		}
	}
	return nil
}

const (
	createSQL = `
		insert or ignore into {prefix}_machines (conversation, endpoint, revision, first_revision, state, owner, entries, expires, reason, snapshot)
		values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	deleteExpiredSQL = `delete from {prefix}_machines where conversation = ? and endpoint = ? and expires <= ?`
	replaceSQL       = `
		update or fail {prefix}_machines set revision = ?, state = ?, owner = ?, entries = ?, expires = ?, reason = ?, snapshot = ?
		where conversation = ? and endpoint = ? and revision = ? and (expires is null or expires > ?)`
)

// save's statements say "or ignore" and "or fail" since SQLite then keeps no journal to undo a single statement.
func (c *conn) save(s *sqlstore.Save, now int64) error {
	var expires any
	if s.Keep > 0 {
		expires = now + s.Keep
	}
	if s.Old != 0 {
		changed, err := c.exec(replaceSQL, s.New, s.State, s.Owner, s.Entries, expires, s.Reason, s.Snapshot, s.Conversation, s.Endpoint, s.Old, now)
		s.Applied = changed > 0
		return err
	}
	for {
		created, err := c.exec(createSQL, s.Conversation, s.Endpoint, s.New, s.New, s.State, s.Owner, s.Entries, expires, s.Reason, s.Snapshot)
		s.Applied = created > 0
		if s.Applied || err != nil {
			return err
		}
		deleted, err := c.exec(deleteExpiredSQL, s.Conversation, s.Endpoint, now)
		if deleted == 0 {
			return err
		}
	}
}

func (c *conn) addFrame(f *sqlstore.Frame, now int64) error {
	_, err := c.exec(`
		insert or ignore into {prefix}_packets (id, endpoint, timer, stored, ready, holder, epoch, deliveries, data)
		values (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		f.ID, f.Endpoint, f.Timer, cmp.Or(f.Stored, now), max(f.Stored, now)+f.Delay, f.Holder, f.Epoch, f.Deliveries, f.Data)
	return err
}

// Adopt puts the file in WAL mode, which lasts and which other programs would notice.
func (db *Database) Adopt(ctx context.Context) error {
	if err := db.writer.lock(ctx); err != nil {
		return err
	}
	defer db.writer.unlock()
	return db.writer.setPragmas(ctx, "journal_mode = wal")
}

// Watch does nothing, since SQLite cannot tell one process of another's writes.
func (db *Database) Watch(context.Context, sqlstore.Watcher) {}

// Close leaves the writer for last, since the last connection to a file moves the log into it.
func (db *Database) Close() error { return errors.Join(db.reader.close(), db.writer.close()) }
