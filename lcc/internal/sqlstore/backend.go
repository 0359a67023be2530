// Package sqlstore is a durable network and store in the tables of an SQL database. It holds all
// that SQLite and Postgres share, and reaches either through a [Database].
//
// A [Backend] runs four loops. The writer puts the commits, publications and settlements of all
// endpoints into one transaction, and hands packets for this process over in memory. The poller claims
// the other packets: timers, and mail from other processes. The third loop renews the lease, and
// the last removes what has expired.
package sqlstore

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
)

// A Backend is one node's [backend.Network] and [backend.Store].
type Backend struct {
	db     Database
	config Config
	node   int64
	lastID atomic.Int64

	ctx   context.Context // ends when the backend is closed
	stop  context.CancelFunc
	loops sync.WaitGroup
	close func() error

	clock   clock
	trouble trouble
	writer  writer
	poller  poller
	lease   lease
	peers   peers
	expired signal

	// mu guards these, what members and held frames can change, and the fields of the parts above that say so.
	mu      sync.Mutex
	members map[int64][]*member // by endpoint, oldest first
	held    map[int64]*heldFrame
	settled settlements
}

var (
	_ backend.Network = (*Backend)(nil)
	_ backend.Store   = (*Backend)(nil)
)

var errClosed = errors.New("the node's database has been closed")

// Open checks the schema, and creates or migrates it. The backend owns db, which is closed after an error too.
func Open(ctx context.Context, db Database, config Config) (*Backend, error) {
	b := &Backend{db: db, config: config, members: make(map[int64][]*member), held: make(map[int64]*heldFrame)}
	b.lastID.Store(rand.Int64N(1 << 62))
	b.node = b.newID()
	err := b.prepareSchema(ctx)
	if err == nil && !config.CreatesNothing {
		err = b.checkRights(ctx)
	}
	if err == nil && !config.CreatesNothing {
		err = db.Adopt(ctx)
	}
	if err != nil {
		return nil, config.Wrap(errors.Join(err, db.Close()))
	}
	b.ctx, b.stop = context.WithCancel(context.Background())
	b.close = sync.OnceValue(b.shutDown)
	b.expired = newSignal()
	b.writer.init()
	b.poller.init()
	b.lease.init()
	b.peers.init()
	b.loops.Go(b.writeLoop)
	b.loops.Go(b.pollLoop)
	b.loops.Go(b.leaseLoop)
	b.loops.Go(b.sweepLoop)
	return b, nil
}

// newID names a node, a member, a revision or a row. Each node counts on from a random
// number, so it asks nobody, and its new rows lie together in an index.
func (b *Backend) newID() int64 { return b.lastID.Add(1) }

// MaxPacket implements [backend.Network].
func (b *Backend) MaxPacket() int { return 8 << 20 }

// MaxSnapshot implements [backend.Store].
func (b *Backend) MaxSnapshot() int { return 64 << 20 }

// Close implements [backend.Network].
func (b *Backend) Close() error { return b.close() }

// farewellTime is how long Close tries to write the last settlements and to give up
// the lease. If it cannot, the lease runs out and those packets come again.
const farewellTime = 2 * time.Second

func (b *Backend) shutDown() error {
	ctx, cancel := context.WithTimeout(b.ctx, farewellTime)
	defer cancel()
	for _, m := range b.allMembers() {
		m.Leave()
	}
	b.flush(ctx)
	select {
	case <-b.requestRenewal():
	case <-ctx.Done():
	}
	b.stop()
	b.loops.Wait()
	return b.config.Wrap(b.db.Close())
}
