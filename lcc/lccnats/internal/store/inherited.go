package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// An earlier release kept no index. A member adds the entries of its machines once, and until then a visitor reads their heads.

func (m *machines) indexedMark(h *streams.Home) string {
	return h.Root + "indexed." + names.Token(m.endpoint.Protocol)
}

// indexInherited gives an entry to each live machine that an earlier release stored. A mark in the stream says that this has been done.
func (m *Member) indexInherited(ctx context.Context, h *streams.Home) error {
	if root := m.indexed.Load(); root != nil && *root == h.Root {
		return nil
	}
	mark := m.indexedMark(h)
	found, err := h.Read(ctx, mark, 0)
	if err != nil {
		return err
	}
	if found.Sequence == 0 {
		if err := m.writeInheritedEntries(ctx, h); err != nil {
			return err
		}
		if err := m.client.Store(ctx, "index stored machines", []streams.Write{{Msg: nats.Msg{Subject: mark}, Home: h}}); err != nil {
			return err
		}
	}
	m.indexed.Store(&h.Root)
	return nil
}

func (m *Member) writeInheritedEntries(ctx context.Context, h *streams.Home) error {
	// The scan ends with the heads that were there at its start, or a busy agent would keep it going for ever.
	last, err := h.Read(ctx, m.everyPlace(h).head(), 0)
	if err != nil || last.Sequence == 0 {
		return err
	}
	var entries []streams.Write
	err = h.Scan(ctx, m.everyPlace(h).head(), 0, func(msg *jetstream.RawStreamMsg) bool {
		stored, err := parseHead(msg)
		if err != nil || stored.entry != inheritedEntry {
			return msg.Sequence < last.Sequence
		}
		conversation, err := conversationOf(msg)
		if err != nil {
			m.client.Logger.Error("lccnats: a stored machine cannot be listed, and goes on only when a message, a timer or a call comes for it", "error", err)
		} else {
			entries = append(entries, entryWrite(h, m.place(h, conversation).entry(stored.listed, inheritedEntry), conversation, stored.seq))
		}
		return msg.Sequence < last.Sequence
	})
	if err != nil {
		return err
	}
	return m.client.Store(ctx, "index stored machines", entries)
}

// conversationOf returns the conversation of a head that an earlier release stored, which only its subject names.
func conversationOf(msg *jetstream.RawStreamMsg) (string, error) {
	return names.FromToken(names.LastToken(msg.Subject))
}

// listActiveHeads is for a stream that no member has indexed, where the machines of an earlier release lack their entries.
func (v *visitor) listActiveHeads(ctx context.Context, h *streams.Home, from uint64) (page []backend.Entry, next string, _ error) {
	var failure error
	err := h.Scan(ctx, v.everyPlace(h).head(), from, func(msg *jetstream.RawStreamMsg) bool {
		stored, err := parseHead(msg)
		if err != nil || stored.state != backend.Active {
			return true
		}
		conversation, err := conversationOf(msg)
		if err != nil {
			// A long id is spelled out in the entry, if there is one.
			var entry *jetstream.RawStreamMsg
			entry, failure = h.Read(ctx, place{h.Root, names.Token(v.endpoint.Protocol), names.LastToken(msg.Subject)}.entry(stored.listed, stored.entry), 0)
			if failure != nil || len(entry.Data) == 0 {
				return failure == nil
			}
			conversation = string(entry.Data)
		}
		page = append(page, backend.Entry{Conversation: conversation, Reason: stored.reason})
		if len(page) == streams.PageSize {
			next = headsCursor + cursorAfter(msg)
		}
		return next == ""
	})
	return page, next, errors.Join(err, failure)
}
