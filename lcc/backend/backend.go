// Package backend says what a network or a store implements, so that a node can run on it.
package backend

import (
	"context"
	"errors"
	"time"

	"github.com/lccgen/lccgen/lcc/value"
)

// A Network carries packets between the agents of nodes in different processes.
// Its methods are safe for concurrent use.
type Network interface {
	// Listen passes each packet for an agent of a protocol to receive, until stop is
	// called. Packets may come more than once, in any order and at the same time.
	// receive does not block; the network bounds how many deliveries are unsettled.
	Listen(protocol string, agent value.ID, receive func(Delivery)) (stop func(), err error)
	// Publish returns once all packets are stored or, on a network that is not durable, once the
	// final ones have left and the others are on their way. It blocks while the network is full.
	// After an error any of them may have been sent. It keeps nothing of the packets or their data.
	Publish(ctx context.Context, packets []Packet) error
	// MaxPacket is the most bytes of data in one packet.
	MaxPacket() int
	// Close releases what the network holds. The node calls it last.
	Close() error
}

// A Packet is an envelope in JSON and what is needed to route it.
type Packet struct {
	Protocol string
	// From is vouched for by the network, so it counts for more than anything in Data.
	From, To value.ID
	// Due is the time before which it must not be delivered. Only a durable network
	// is given such packets, and only from an agent to itself: they are its timers.
	Due time.Time
	// Final is set if the sender is a starter that has ended, so that its program may be about to exit.
	Final bool
	Data  []byte
}

// A Delivery is one arrival of a packet. Exactly one of Done, Retry and Reject
// settles it. A durable network keeps it from other processes until then, and
// delivers it again if this process dies first.
type Delivery interface {
	// Packet returns the packet, whose Due and Final need not be set.
	Packet() Packet
	// Done says that the packet has had all its effects.
	Done()
	// Retry asks for the packet again after a while. A network that is not durable drops it.
	Retry(after time.Duration)
	// Reject sets the packet aside for good.
	Reject(reason error)
}

// A Store keeps the snapshots of machines, and makes a node durable.
// Its methods are safe for concurrent use.
type Store interface {
	// Load returns a snapshot and its revision, which is 0 if there is none.
	Load(ctx context.Context, key SnapshotKey) (data []byte, revision uint64, err error)
	// Save replaces the snapshot of the given revision, or creates one if that is 0, and returns
	// the new revision. If the stored one is another, it returns [ErrConflict]. With keep
	// above zero the snapshot is removed after that long, unless it is saved again. Once it has
	// succeeded, data is the caller's again.
	Save(ctx context.Context, key SnapshotKey, data []byte, revision uint64, keep time.Duration) (uint64, error)
	// MaxSnapshot is the most bytes in one snapshot.
	MaxSnapshot() int
}

// A SnapshotKey names one machine.
type SnapshotKey struct {
	Protocol     string
	Agent        value.ID
	Conversation string
}

// ErrConflict is returned by [Store.Save] when another process has saved the machine meanwhile.
var ErrConflict = errors.New("the snapshot has changed")
