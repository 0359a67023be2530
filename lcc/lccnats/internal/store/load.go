package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

func (m *machines) Load(ctx context.Context, conversation string) (backend.Record, error) {
	var incomplete backend.Revision
	for {
		r, err := m.loadOnce(ctx, conversation)
		switch {
		case err == nil:
			return r, nil
		case errors.Is(err, streams.ErrHomeLost):
		case errors.Is(err, errPartMissing) && r.Revision != incomplete:
			incomplete = r.Revision
		default:
			return backend.Record{}, fmt.Errorf("lccnats: load the machine in the conversation %q: %w", conversation, err)
		}
	}
}

// loadOnce returns the revision even if a part is missing.
func (m *machines) loadOnce(ctx context.Context, conversation string) (r backend.Record, err error) {
	h, err := m.user.homeToRead(ctx)
	if err != nil || h == nil {
		return r, err
	}
	at := m.place(h, conversation)
	stored, body, err := readHead(ctx, h, at)
	if err != nil || stored.seq == 0 {
		return r, err
	}
	r = backend.Record{Revision: stored.revision(), State: stored.state, Reason: stored.reason, Snapshot: body}
	r.Owner, err = m.user.ownerOf(ctx, stored)
	if err == nil && stored.parts > 0 {
		r.Snapshot, err = readSnapshot(ctx, h, at, stored.links)
	}
	if err == nil && (r.Owner == "" || r.Owner == m.user.ID()) {
		r.Journal, err = readJournal(ctx, h, at, stored.journal)
	}
	return r, err
}

func readHead(ctx context.Context, h *streams.Home, at place) (_ head, body []byte, _ error) {
	msg, err := h.Read(ctx, at.head(), 0)
	if err != nil {
		return head{}, nil, err
	}
	stored, err := parseHead(msg)
	return stored, msg.Data, err
}

// FindLive returns the token of a conversation whose machine in a stream has not ended, or "".
func FindLive(ctx context.Context, h *streams.Home) (conversation string, err error) {
	err = h.Scan(ctx, h.Root+headsToken+"*.*", 0, func(msg *jetstream.RawStreamMsg) bool {
		stored, err := parseHead(msg)
		if err != nil || stored.state != backend.Ended {
			conversation = names.LastToken(msg.Subject)
		}
		return conversation == ""
	})
	return conversation, err
}
