package lcc

import (
	"errors"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
)

// Reasons why a conversation cannot start. So is [ErrTooManyConversations]. No machine has
// been made then, so they come in no [Error]. Test for them with [errors.Is].
var (
	// ErrCast means that the cast does not fit the protocol, or that a machine
	// addressed an agent that the cast does not hold in that role.
	ErrCast = rules.ErrCast
	// ErrNotServed means that nobody serves a member of the cast on this node.
	ErrNotServed = rules.ErrNotServed
	// ErrDuplicate means that a conversation id or a served agent is in use.
	ErrDuplicate = rules.ErrDuplicate
	// ErrClosed means that the node was shut down or closed. It also ends the
	// machines that [Node.Close] cancels.
	ErrClosed = rules.ErrClosed
)

// Reasons why a machine fails. They come wrapped in an [Error], as do the error of a handler or a
// factory, and that of a context which has ended.
var (
	// ErrUnmet means that a constraint was false and no branch was left.
	ErrUnmet = rules.ErrUnmet
	// ErrNoMove means that a decision returned the zero move.
	ErrNoMove = rules.ErrNoMove
	// ErrPeerEnded means that every agent that a machine waits for has ended.
	// The error is a [PeerError].
	ErrPeerEnded = rules.ErrPeerEnded
	// ErrPeerFailed is an ErrPeerEnded in which at least one of them failed. It is also the error
	// of an agent that is stuck, or of a starter that is left idle, after a peer has failed.
	ErrPeerFailed = rules.ErrPeerFailed
	// ErrDeadlock means that nothing in the conversation can ever move again, though no agent has failed.
	// The error names the agents that are stuck.
	ErrDeadlock = rules.ErrDeadlock
	// ErrPanic means that a handler, a factory or OnEnd panicked or called [runtime.Goexit]. The
	// error is a [PanicError].
	ErrPanic = rules.ErrPanic
	// ErrArithmetic means that a calculation overflowed, divided by zero, or had
	// a result that is not a finite number.
	ErrArithmetic = machine.ErrArithmetic
	// ErrLost means that a volatile network lost a packet, or that a peer on it
	// does not answer.
	ErrLost = rules.ErrLost
)

// Reasons why a networked node refuses a value, a packet or a snapshot.
var (
	// ErrNotPortable means that a type or a value would not survive the trip as JSON.
	ErrNotPortable = rules.ErrNotPortable
	// ErrBadPacket means that input from the network is malformed or out of protocol.
	ErrBadPacket = rules.ErrBadPacket
	// ErrBadSnapshot means that a stored machine is not one that this program can
	// read, as after a change to the protocol. The machine is parked.
	ErrBadSnapshot = rules.ErrBadSnapshot
	// ErrOtherVersion means that a conversation is in a version of its protocol which this generated code does not follow.
	// The generated Await, Inspect and Send functions return it, and so do Run and Start with [WithAttach]. The
	// conversation is unharmed, so repeat the call from the right version. It is also the cause inside
	// ErrParked when no process serves the machine's version.
	ErrOtherVersion = rules.ErrOtherVersion
	// ErrParked means that a stored machine cannot go on for now, as when its retries have run out, and wraps the cause. The
	// machine and its mail are kept, and it goes on when the cause is mended. An Await function does not give up on a machine that
	// is parked only for want of a process with its version, its role or room for it, and adds this to the error of its context.
	ErrParked = rules.ErrParked
)

// Reasons why a conversation cannot be reached by its id.
var (
	// ErrNotFound means that the conversation or the agent is unknown: it has not begun, or has been forgotten.
	ErrNotFound = rules.ErrNotFound
	// ErrOver means that the machine has ended.
	ErrOver = rules.ErrOver
	// ErrNeverRead means that a machine has passed the last place at which it receives an outside message.
	ErrNeverRead = rules.ErrNeverRead
)

// ErrLimit matches each of the errors for passing one of the [Limits].
var ErrLimit = rules.ErrLimit

// One error for each of the [Limits].
var (
	ErrMailboxFull          = rules.ErrMailboxFull
	ErrStackDepth           = rules.ErrStackDepth
	ErrMessageSize          = rules.ErrMessageSize
	ErrTooManyConversations = rules.ErrTooManyConversations
	ErrTooOld               = rules.ErrTooOld
	ErrIdleTooLong          = rules.ErrIdleTooLong
)

// ErrSnapshotSize means that a machine holds more than its [Store] can save.
var ErrSnapshotSize = rules.ErrSnapshotSize

// ErrMessage is returned when a machine that is driven by hand is given nil, or
// a pointer to a message in place of the message.
var ErrMessage = errors.New("lcc: not a message of this protocol")

// An Error is the failure of one machine. Its fields are Conversation, Agent, Role, State
// (empty if the machine was never made) and Err, the cause, which it unwraps to. The failure
// of a served machine is also logged, at the debug level if it follows from a cancel.
type Error = rules.Error

// A PeerError names the agents that a machine waited for in vain, in the fields Finished,
// Failed and Absent (from the cast). It never says why one failed: that is for its owner
// to know. It matches [ErrPeerEnded], and [ErrPeerFailed] if a peer failed.
type PeerError = rules.PeerError

// A PanicError is a panic in a handler, or a call of [runtime.Goexit]. It has the fields
// Value, which is nil for Goexit, and Stack. It matches [ErrPanic].
type PanicError = rules.PanicError
