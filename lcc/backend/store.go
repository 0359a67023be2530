package backend

import (
	"context"
	"errors"
	"time"

	"github.com/lccgen/lccgen/lcc/value"
)

// A Store keeps machines, and makes a node durable. It belongs to a [Network] that stores its packets.
// The methods of a Store and of its members are safe for concurrent use. Those that take a context
// ride out an outage: they wait until it has passed or the context has ended.
type Store interface {
	// Join makes this process one of those that run an agent's machines in a protocol. The node then
	// calls [Network.Listen]. Join checks that the backend has all it needs, and else says what is missing.
	// A node joins once for each version of the protocol, and each is a member of its own. Listen is for the one that has joined last.
	//
	// changed is called when another member has joined, has gone or has changed its offer, and when this
	// one has been cut off for a while. It does not block.
	Join(protocol string, agent value.ID, changed func()) (Member, error)
	// Open reaches the machines of an agent in a protocol without joining. It counts no member as live, so no
	// record has an owner and each has its journal, and a commit leaves its machine with no owner. Only a commit creates
	// anything: for an agent that the store has never heard of, a load and a listing simply find nothing.
	Open(protocol string, agent value.ID) Machines
	// Endpoints returns those that have been joined or committed to, of one agent or, for "", of all. It
	// creates nothing. Its cost does not depend on the number of machines.
	Endpoints(ctx context.Context, agent value.ID) ([]Endpoint, error)
	// MaxSnapshot is the most bytes in one snapshot or in one entry of a journal.
	MaxSnapshot() int
	// Full returns the backend's reason while some call of this process, to the store or to
	// its network, waits for room. Otherwise it returns nil. It does not block.
	Full() error
}

// An Endpoint is an agent in one protocol.
type Endpoint struct {
	Protocol string
	Agent    value.ID
}

// Machines is the stored machines of one endpoint.
type Machines interface {
	// Load returns a machine as it was last committed, or the zero Record.
	Load(ctx context.Context, conversation string) (Record, error)
	// Commit makes each change whole or not at all, and returns a result for each. No two are of the same
	// conversation. It keeps nothing of their data.
	Commit(ctx context.Context, changes []Change) []Result
	// List returns a page of the machines that are in one of the states Waiting, Active and Parked.
	// The first page has the cursor "", and the cursor that is returned with the last is "" too.
	// A machine that stays in the state meanwhile is on at least one page.
	List(ctx context.Context, state State, cursor string) (page []Entry, next string, err error)
}

// A Member is one process's access to the machines of one agent in one protocol. It holds a lease: from
// Join until Leave, or until it has been dead or cut off for a few seconds, the others count it as live.
type Member interface {
	Machines

	// ID returns a name that no other member has ever had.
	ID() MemberID

	// Drain returns once each packet for the agent that was stored before the call, apart from
	// timers, has been settled by some member or is an unsettled delivery of this one.
	// A packet that was forwarded or is to be retried does not count as settled. It needs no room in the network.
	// It may also wait for a delivery of this member that came again, or came between those of other members.
	Drain(ctx context.Context) error
	// Forward has a delivery's packet delivered to another member. If that one
	// has gone, or asks for a retry, the packet comes again to any member, after a short pause.
	Forward(d Delivery, to MemberID)

	// Offer says which kinds of machine this member can run, in place of what it said before. A kind is any text.
	Offer(kinds []string)
	// Find returns another live member that offers a kind, or "". It does not block.
	Find(kind string) MemberID

	// Leave gives up the lease, so that others take over at once. The node has stopped listening.
	Leave()
}

// A MemberID names a [Member].
type MemberID string

// A Revision names one version of a stored machine, in a way that only its store need understand.
// The revision of a machine that is not stored is "".
type Revision string

// A State says what a stored machine needs, and so where the store lists it.
type State uint8

const (
	// Brief is a live machine for which its owner holds an unsettled delivery, which would bring another
	// process to it. Most machines end without ever being in another state, so a store need not list these.
	Brief State = iota
	// Waiting is a machine that only a packet can move.
	Waiting
	// Active is a machine that another process must take over as soon as its owner has gone: it has
	// work left, or waits on a goal or a decision.
	Active
	// Parked is a machine that cannot go on until some cause is mended. It has no owner.
	Parked
	// Ended is a machine of which only the end is remembered.
	Ended
)

// A Record is a stored machine.
type Record struct {
	Revision Revision
	// Owner is the member that made the last commit, if that is still live and the machine is not parked.
	Owner  MemberID
	State  State
	Reason string // why it is parked or, in another state, why a handler call is being repeated
	// Snapshot is empty if the machine has only been claimed, or has only a journal.
	Snapshot []byte
	// Journal holds the entries that commits have appended, oldest first. It may be left out if another member is the owner.
	Journal [][]byte
}

// A Change replaces a stored machine, and makes the member that commits it the owner.
type Change struct {
	Conversation string
	// Revision is the one that is replaced. If the stored one is another, the result is [ErrConflict].
	Revision Revision
	State    State
	Reason   string // at most 1,024 bytes of any text
	Snapshot []byte
	// ClearJournal empties the journal, before Append is added to it. A change that does
	// not clear the journal must cost the same however long that is.
	ClearJournal bool
	Append       [][]byte
	// Keep, if above zero, has the machine removed after that long unless it is changed again.
	// Its state is then Brief or Ended, and its journal is empty.
	Keep time.Duration
}

// A Result says what came of a [Change].
type Result struct {
	Revision Revision
	Err      error
}

// An Entry is a machine in a listing. Its fields are those of its [Record].
type Entry struct {
	Conversation string
	Owner        MemberID
	Reason       string
}

// ErrConflict is the result of a change to a machine that has been changed since it was loaded.
var ErrConflict = errors.New("the snapshot has changed")
