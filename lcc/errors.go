package lcc

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
)

// Reasons why a conversation cannot start. Test for them with [errors.Is].
var (
	// ErrCast means that the cast does not fit the protocol, or that a machine
	// addressed an agent that the cast does not hold in that role.
	ErrCast = errors.New("bad cast")
	// ErrNotServed means that nobody serves a member of the cast on this node.
	ErrNotServed = errors.New("agent not served")
	// ErrDuplicate means that a conversation id or a served agent is in use.
	ErrDuplicate = errors.New("already in use")
	// ErrClosed means that the node was shut down or closed. It also ends the
	// machines that [Node.Close] cancels.
	ErrClosed = errors.New("node closed")
)

// Reasons why a machine fails. They come wrapped in an [Error].
var (
	// ErrUnmet means that a constraint was false and no branch was left.
	ErrUnmet = errors.New("constraint not met")
	// ErrNoMove means that a decision returned the zero move.
	ErrNoMove = errors.New("the handler chose no move: return one from a method of the state")
	// ErrPeerEnded means that every agent that a machine waits for has ended.
	// The error is a [PeerError].
	ErrPeerEnded = errors.New("peer ended")
	// ErrPeerFailed is an ErrPeerEnded in which at least one of them failed.
	ErrPeerFailed = errors.New("peer failed")
	// ErrDeadlock means that nothing in the conversation can ever move again.
	ErrDeadlock = errors.New("deadlock")
	// ErrPanic means that a handler panicked or called [runtime.Goexit]. The
	// error is a [PanicError].
	ErrPanic = errors.New("panic")
	// ErrLost means that a volatile network lost a packet, or that a peer on it
	// does not answer.
	ErrLost = errors.New("contact lost")
)

// Reasons why a networked node refuses a value, a packet or a snapshot.
var (
	// ErrNotPortable means that a type or a value would not survive the trip as JSON.
	ErrNotPortable = errors.New("not portable")
	// ErrBadPacket means that input from the network is malformed or out of protocol.
	ErrBadPacket = errors.New("bad packet")
	// ErrBadSnapshot means that a stored machine is not one that this program can
	// read, as after a change to the protocol. The snapshot is kept.
	ErrBadSnapshot = errors.New("unreadable snapshot")
)

// ErrLimit matches each of the errors for passing one of the [Limits].
var ErrLimit = errors.New("limit exceeded")

// One error for each of the [Limits].
var (
	ErrMailboxFull          = fmt.Errorf("mailbox %w", ErrLimit)
	ErrStackDepth           = fmt.Errorf("stack %w", ErrLimit)
	ErrMessageSize          = fmt.Errorf("message size %w", ErrLimit)
	ErrTooManyConversations = fmt.Errorf("conversation %w", ErrLimit)
	ErrTooOld               = fmt.Errorf("age %w", ErrLimit)
	ErrIdleTooLong          = fmt.Errorf("idleness %w", ErrLimit)
)

// ErrSnapshotSize means that a machine holds more than its [Store] can save.
var ErrSnapshotSize = fmt.Errorf("snapshot size %w", ErrLimit)

// An Error is the failure of one machine.
type Error struct {
	Conversation string
	Agent        ID
	Role         string
	// State is empty if the machine was never made.
	State string
	Err   error
}

func (e *Error) Error() string {
	where := ""
	if e.State != "" {
		where = " in state " + e.State
	}
	return fmt.Sprintf("lcc: %s %q%s, conversation %s: %v", e.Role, string(e.Agent), where, e.Conversation, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// A PeerError names the agents that a machine waited for in vain. It says
// which of them failed, but never why: that is for their owners to know.
type PeerError struct {
	Finished, Failed []ID
	// Absent holds the ids that are not in the cast.
	Absent []ID
}

func (e *PeerError) Error() string {
	var parts []string
	add := func(ids []ID, what string) {
		if len(ids) > 0 {
			parts = append(parts, quoteIDs(ids)+" "+what)
		}
	}
	add(e.Failed, "failed")
	add(e.Finished, "finished")
	add(e.Absent, "never joined the cast")
	if parts == nil {
		return "no message can come: nobody else plays the awaited role"
	}
	return "no message can come: " + strings.Join(parts, "; ")
}

// Is matches [ErrPeerEnded], and [ErrPeerFailed] if a peer failed.
func (e *PeerError) Is(target error) bool {
	return target == ErrPeerEnded || target == ErrPeerFailed && len(e.Failed) > 0
}

// quoteIDs lists the first few ids, so that a large family stays readable.
func quoteIDs(ids []ID) string {
	const most = 8
	var quoted []string
	for _, id := range ids[:min(len(ids), most)] {
		quoted = append(quoted, strconv.Quote(string(id)))
	}
	list := strings.Join(quoted, ", ")
	if len(ids) > most {
		list += fmt.Sprintf(" and %d more", len(ids)-most)
	}
	return list
}

// A PanicError is a panic in a handler, or a call of [runtime.Goexit].
type PanicError struct {
	// Value is what was passed to panic, or nil for Goexit.
	Value any
	Stack []byte
}

// crashed must be called from the deferred function that recovered value.
func crashed(value any) error { return &PanicError{Value: value, Stack: debug.Stack()} }

func (e *PanicError) Error() string {
	if e.Value == nil {
		return "the handler called runtime.Goexit"
	}
	return fmt.Sprintf("panic: %v", e.Value)
}

// Is matches [ErrPanic].
func (e *PanicError) Is(target error) bool { return target == ErrPanic }

// Unwrap returns the value of the panic if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// contextError returns an error that matches both the error of an ended
// context and its cause.
func contextError(ctx context.Context) error { return withCause(ctx.Err(), context.Cause(ctx)) }

// withCause adds to an error that reports a cancellation the reason for it.
func withCause(err, cause error) error {
	switch {
	case cause == nil || errors.Is(err, cause):
		return err
	case errors.Is(cause, err):
		return cause
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}
