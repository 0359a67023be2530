package wire

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/lcc/internal/rules"
)

// A StoredError is the failure of a machine, as far as it can be kept.
type StoredError struct {
	State string   `json:"state"`
	Text  string   `json:"text"`
	Kinds []string `json:"is"`
}

var errorKinds = map[string]error{
	"cast": rules.ErrCast, "closed": rules.ErrClosed, "unmet": rules.ErrUnmet, "no_move": rules.ErrNoMove, "peer_ended": rules.ErrPeerEnded,
	"peer_failed": rules.ErrPeerFailed, "deadlock": rules.ErrDeadlock, "panic": rules.ErrPanic, "not_portable": rules.ErrNotPortable,
	"limit": rules.ErrLimit, "mailbox_full": rules.ErrMailboxFull, "stack_depth": rules.ErrStackDepth, "message_size": rules.ErrMessageSize,
	"snapshot_size": rules.ErrSnapshotSize, "too_old": rules.ErrTooOld, "idle_too_long": rules.ErrIdleTooLong,
	"not_served": rules.ErrNotServed, "bad_snapshot": rules.ErrBadSnapshot, "bad_packet": rules.ErrBadPacket, "too_many": rules.ErrTooManyConversations,
	"cancelled": context.Canceled, "deadline_exceeded": context.DeadlineExceeded, "other_version": rules.ErrOtherVersion,
}

func (e *StoredError) Error() string { return e.Text }

func (e *StoredError) Is(target error) bool {
	return slices.ContainsFunc(e.Kinds, func(kind string) bool { return errorKinds[kind] == target })
}

// StoreError returns what can be kept of err.
func StoreError(err error) *StoredError {
	e := &StoredError{Text: err.Error(), Kinds: []string{}}
	if failure, ok := err.(*rules.Error); ok {
		e.State, e.Text = failure.State, failure.Err.Error()
	}
	e.Text = strings.ToValidUTF8(e.Text[:min(len(e.Text), maxNameLength)], "?")
	for _, kind := range slices.Sorted(maps.Keys(errorKinds)) {
		if errors.Is(err, errorKinds[kind]) {
			e.Kinds = append(e.Kinds, kind)
		}
	}
	return e
}
