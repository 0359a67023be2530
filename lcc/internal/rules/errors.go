package rules

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/lcc/value"
)

// Package lcc documents these errors, under the same names.
var (
	ErrCast      = errors.New("bad cast")
	ErrNotServed = errors.New("agent not served")
	ErrDuplicate = errors.New("already in use")
	ErrClosed    = errors.New("node closed")

	ErrUnmet      = errors.New("constraint not met")
	ErrNoMove     = errors.New("the handler chose no move: return one from a method of the state")
	ErrPeerEnded  = errors.New("peer ended")
	ErrPeerFailed = errors.New("peer failed")
	ErrDeadlock   = errors.New("deadlock")
	ErrPanic      = errors.New("panic")
	ErrLost       = errors.New("contact lost")

	ErrNotPortable = errors.New("not portable")
	ErrBadPacket   = errors.New("bad packet")
	ErrBadSnapshot = errors.New("unreadable snapshot")
	ErrParked      = errors.New("parked")

	ErrOtherVersion = errors.New("of another version")

	ErrNotFound  = errors.New("not found")
	ErrOver      = errors.New("already over")
	ErrNeverRead = errors.New("the message would never be read")

	ErrLimit                = errors.New("limit exceeded")
	ErrMailboxFull          = fmt.Errorf("mailbox %w", ErrLimit)
	ErrStackDepth           = fmt.Errorf("stack %w", ErrLimit)
	ErrMessageSize          = fmt.Errorf("message size %w", ErrLimit)
	ErrTooManyConversations = fmt.Errorf("conversation %w", ErrLimit)
	ErrTooOld               = fmt.Errorf("age %w", ErrLimit)
	ErrIdleTooLong          = fmt.Errorf("idleness %w", ErrLimit)
	ErrSnapshotSize         = fmt.Errorf("snapshot size %w", ErrLimit)
)

// ErrNodeClosed is the error of a machine that is cut short by closing its node.
var ErrNodeClosed = fmt.Errorf("%w: %w", context.Canceled, ErrClosed)

// Duplicate is the error for a conversation id that is taken.
func Duplicate(conversation string) error {
	return fmt.Errorf("the conversation id %q is %w: choose another, or wait for it to end", conversation, ErrDuplicate)
}

// Resubmitted is the error for submitting under an id that is taken.
func Resubmitted(conversation string) error {
	return fmt.Errorf("the conversation id %q is %w, by one that is live or whose result is still kept", conversation, ErrDuplicate)
}

// An Error is the failure of one machine.
type Error struct {
	Conversation string
	Agent        value.ID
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
	Finished, Failed []value.ID
	// Absent holds the ids that are not in the cast.
	Absent []value.ID
}

func (e *PeerError) Error() string {
	var parts []string
	add := func(ids []value.ID, what string) {
		if len(ids) > 0 {
			parts = append(parts, QuoteIDs(ids)+" "+what)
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

// QuoteIDs lists the first few ids, so that a large family stays readable.
func QuoteIDs(ids []value.ID) string {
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

func (e *PanicError) Error() string {
	if e.Value == nil {
		return "runtime.Goexit was called"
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

// ContextError returns an error that matches both the error of an ended
// context and its cause.
func ContextError(ctx context.Context) error { return WithCause(ctx.Err(), context.Cause(ctx)) }

// WithCause adds to an error that reports a cancellation the reason for it.
func WithCause(err, cause error) error {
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

// FollowsFromCancel reports whether an agent's error is what is to be expected once it, or its starter, has been cancelled.
func FollowsFromCancel(err error) bool {
	cancelled := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	return cancelled && !errors.Is(err, ErrClosed) || errors.Is(err, ErrPeerFailed)
}

// OtherVersion returns the error for a machine or a message that has one fingerprint, and meets code that has another.
func OtherVersion(protocol, got, want string) error {
	return fmt.Errorf("it is %w of %s: got fingerprint %.40s, want %s", ErrOtherVersion, protocol, got, want)
}
