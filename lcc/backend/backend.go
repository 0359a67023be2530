// Package backend says what a network or a store implements, so that a node can run on it.
package backend

import (
	"context"
	"time"

	"github.com/lccgen/lccgen/lcc/value"
)

// A Network carries packets between the agents of nodes in different processes.
// Its methods are safe for concurrent use.
type Network interface {
	// Listen passes each packet for an agent of a protocol to receive, until stop is
	// called. Packets may come more than once, in any order and at the same time.
	// receive does not block; the network bounds how many deliveries are unsettled.
	// It may keep the data of a packet.
	Listen(protocol string, agent value.ID, receive func(Delivery)) (stop func(), err error)
	// Publish returns once all packets are stored or, on a network that is not durable, are on their way.
	// It blocks while the network is full or away. The node calls it with all that one agent has
	// to send, so packets for the same receiver can travel together.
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
	// First is set in Publish if the packet has never been published before. A durable network may
	// set it in a delivery, if it is sure that this is the first delivery of that one publication,
	// and that no copy will come unless a process crashes or is cut off.
	First bool
	// Stored is set by a durable network in a delivery. It is when the packet was
	// stored, by the clock of the process that is given it. Any other network may set it to when the packet came.
	Stored time.Time
	// Headers has [VersionHeader] and, in a packet that has the opening, those of the conversation. The
	// network carries them beside the data, through [Member.Forward] too. Nobody changes the map.
	Headers map[string]string
	Data    []byte
}

// VersionHeader names the versions of the protocol that can read a packet. Its value is hexadecimal digits and spaces,
// and is mostly the same in all packets of one agent. A packet need not have it.
const VersionHeader = ":version"

// A Delivery is one arrival of a packet. Exactly one of Done, Retry, Reject and
// [Member.Forward] settles it, and none of them blocks. A durable network keeps it from
// other processes until then, and delivers it again if this process dies first.
type Delivery interface {
	// Packet returns the packet, whose Due and Final need not be set.
	Packet() Packet
	// Done says that the packet has had all its effects.
	Done()
	// Retry asks for the packet again after a while, and it then still counts as stored when it
	// first was. A network that is not durable drops it.
	Retry(after time.Duration)
	// Reject sets the packet aside for good.
	Reject(reason error)
}
