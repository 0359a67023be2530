package sqlitedb

import (
	"context"
	"errors"
	"fmt"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// lockPatience is how long a caller waits for a transaction that may be its own.
const lockPatience = 10 * time.Second

// ErrLocked is documented in package lccsqlite.
var ErrLocked = errors.New("another connection keeps the SQLite file locked")

// AwaitUnlocked returns nil once the node has had the file's write lock, which proves that the caller
// does not hold it. It also does so after any trouble but that lock, which the caller's own write will meet.
func (b *Backend) AwaitUnlocked(ctx context.Context) error { return b.db.writer.awaitUnlocked(ctx) }

func (c *conn) awaitUnlocked(ctx context.Context) error {
	before := c.writes.Load()
	if c.writing.Load() || ctx.Err() != nil {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	for limited.Err() == nil {
		if !c.isLockedOut(limited, before) {
			return nil
		}
	}
	return lockedError(ctx)
}

// lockedError ends a wait for the lock, which ctx or lockPatience has cut short.
func lockedError(ctx context.Context) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w while %w", rules.ContextError(ctx), ErrLocked)
	}
	return fmt.Errorf("%w, and has for %v: if the caller has a transaction open on that file, it must commit first", ErrLocked, lockPatience)
}

// isLockedOut tries an empty transaction, unless the count of writes shows that another has begun meanwhile.
func (c *conn) isLockedOut(ctx context.Context, writes uint64) bool {
	if err := c.lock(ctx); err != nil {
		return err != errClosed && c.writes.Load() == writes
	}
	defer c.unlock()
	return c.writes.Load() == writes && code(c.write(ctx, new(sqlstore.Tx))) == sqlite3.SQLITE_BUSY
}
