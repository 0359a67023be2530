package sqlstore

import (
	"context"
	"errors"
)

// A Database runs transactions on one kind of database. Its methods are safe for concurrent use.
type Database interface {
	// Transact makes one attempt at a transaction, and fills in its results. If the
	// cause of a failure is one of the errors below, the error that it returns wraps that.
	Transact(ctx context.Context, tx *Tx) error
	// Adopt makes any lasting change to the settings of the database. It is called once the tables
	// have been accepted, so that a database that is refused stays as it was.
	Adopt(ctx context.Context) error
	// Watch tells w of the [Tx.Notify] of all processes, until ctx ends. It returns at once if the database cannot.
	Watch(ctx context.Context, w Watcher)
	Close() error
}

// A Watcher is told what other processes have written. Its methods do not block.
type Watcher interface {
	// Watching says whether notifications arrive from now on.
	Watching(bool)
	Notified(endpoint int64)
}

// The causes of a failed transaction that are told apart. Any other is taken to be lasting.
var (
	// ErrBusy says that it was rolled back because of another transaction.
	ErrBusy = errors.New("the database is busy")
	// ErrAway says that the database did not answer, so the transaction may have been committed.
	ErrAway     = errors.New("the database is unavailable")
	ErrFull     = errors.New("the database has no room")
	ErrNoTable  = errors.New("a table is missing")
	ErrNoRights = errors.New("the database refuses access")
)

// A Mode says what a transaction needs of the database.
type Mode uint8

const (
	// Durable is for a transaction that must survive a power cut once it has returned.
	Durable Mode = iota
	// Repeatable is for one that is made again every so often, and so need not wait for the disk.
	Repeatable
	ReadOnly
	// Migration is like Durable, but the statements change the schema and cannot be prepared ahead.
	Migration
)

// A Tx is a transaction, whose parts run in the order of its fields. The first three are the bulk
// of all work, and each database writes them in the way that is fastest there.
type Tx struct {
	Mode  Mode
	Saves []*Save
	// Frames are added, except for those whose id is there already.
	Frames []*Frame
	// Settled has the ids of frames to delete.
	Settled    []int64
	Statements []*Statement
	// Notify has the endpoints for which other processes should look for frames, and [MembersChanged].
	Notify []int64

	// Now is a result: the value of {now}.
	Now int64
}

// MembersChanged is notified in place of an endpoint.
const MembersChanged int64 = 0

// A Save writes a row of the table of machines, if the revision there is Old. A row that
// has expired counts as missing, and a missing one has the revision 0.
type Save struct {
	Conversation     []byte
	Endpoint         int64
	Old, New         int64
	State, Owner     int64
	Entries          int64
	Reason, Snapshot []byte
	// Keep is in microseconds. If it is 0, the row does not expire.
	Keep int64

	// Applied is a result.
	Applied bool
}

// A Frame is a row of the table of packets. It holds one or more packets for one endpoint.
type Frame struct {
	ID, Endpoint int64
	// Timer is 1 for a timer and 0 for mail.
	Timer int64
	// Stored is when the packets count as stored, or 0 for {now}.
	Stored int64
	// Delay is how long after Stored, or after {now} if that is later, the frame may be delivered.
	Delay                     int64
	Holder, Epoch, Deliveries int64
	Data                      []byte
}

// A Statement is SQL that both databases understand once its placeholders are replaced:
//
//	{prefix}       what the names of tables begin with
//	{now}          the database's time at the start of the transaction, in microseconds since 1970
//	{int}, {blob}  the types of a 64-bit integer and of bytes
//	{skip locked}  what makes a subquery lock its rows, and pass over those that are locked
type Statement struct {
	SQL string
	// Args has an int64 or a []byte for each of $1, $2 and so on. None stands for NULL.
	Args []any

	// Rows is a result.
	Rows []Row
}

func statement(sql string, args ...any) *Statement { return &Statement{SQL: sql, Args: args} }

// A Row has an int64, a []byte or nil for each column.
type Row []any

// Int returns 0 for NULL.
func (r Row) Int(column int) int64 {
	n, _ := r[column].(int64)
	return n
}

// Bytes returns nil for NULL.
func (r Row) Bytes(column int) []byte {
	b, _ := r[column].([]byte)
	return b
}

// Size returns about how many bytes the transaction writes.
func (tx *Tx) Size() (size int) {
	const perRow = 64
	for _, s := range tx.Saves {
		size += perRow + len(s.Snapshot)
	}
	for _, f := range tx.Frames {
		size += perRow + len(f.Data)
	}
	for _, s := range tx.Statements {
		size += perRow
		for _, arg := range s.Args {
			data, _ := arg.([]byte)
			size += len(data)
		}
	}
	return size
}

func (tx *Tx) add(other *Tx) {
	tx.Saves = append(tx.Saves, other.Saves...)
	tx.Frames = append(tx.Frames, other.Frames...)
	tx.Settled = append(tx.Settled, other.Settled...)
	tx.Statements = append(tx.Statements, other.Statements...)
	tx.Notify = append(tx.Notify, other.Notify...)
}
