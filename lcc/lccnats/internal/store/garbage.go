package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// garbage is what one machine no longer needs.
type garbage struct {
	at place
	// partsBelow is a sequence number below which no part is in use. A commit that is under way
	// writes its parts after the head that it replaces, so those of one that can succeed are above it.
	partsBelow uint64
	subjects   []string
}

func (g garbage) isEmpty() bool { return g.partsBelow == 0 && len(g.subjects) == 0 }

// collect deletes garbage in the background.
func (m *machines) collect(h *streams.Home, waste []garbage) {
	if len(waste) == 0 {
		return
	}
	m.client.InBackground(func() {
		ctx, cancel := context.WithTimeout(m.client.Life, link.SetupTimeout)
		defer cancel()
		err := deleteGarbage(ctx, h, waste)
		if err != nil && m.client.Life.Err() == nil && !errors.Is(err, streams.ErrHomeLost) {
			m.client.Warn("delete what is no longer needed", err)
		}
	})
}

// deleteGarbage deletes the parts first. If it is cut short, an entry that is left leads a listing to them.
func deleteGarbage(ctx context.Context, h *streams.Home, waste []garbage) error {
	var parts, rest []string
	for _, g := range waste {
		rest = append(rest, g.subjects...)
		if g.partsBelow == 0 {
			continue
		}
		err := h.Scan(ctx, g.at.part("*"), 0, func(msg *jetstream.RawStreamMsg) bool {
			if msg.Sequence >= g.partsBelow {
				return false
			}
			parts = append(parts, msg.Subject)
			return true
		})
		if err != nil {
			return err
		}
	}
	if err := h.Delete(ctx, parts); err != nil {
		return err
	}
	return h.Delete(ctx, rest)
}
