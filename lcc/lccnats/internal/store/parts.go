package store

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// A journal is a chain of parts, each of which names the one before, so an append reads nothing.
// Put together they hold the entries, each after its length.

const previousHeader = "Lcc-Previous"

// errPartMissing usually means that a commit has replaced the head since it was read.
var errPartMissing = errors.New("a part of it is missing")

// MaxSnapshot is the most bytes in one snapshot or in one entry of a journal.
const MaxSnapshot = 64 << 20

// partSize leaves room for base64, in which a read returns a part: a leaf node holds that answer to max_payload too.
func (m *machines) partSize() int { return max(1, min(m.client.Link.MaxPacket()/3*2, 512<<10)) }

func snapshotPart(prefix string, i int) string { return prefix + "-s" + strconv.Itoa(i) }
func journalPart(prefix string, i int) string  { return prefix + "-j" + strconv.Itoa(i) }

func readPart(ctx context.Context, h *streams.Home, subject string) (*jetstream.RawStreamMsg, error) {
	msg, err := h.Read(ctx, subject, 0)
	if err == nil && (msg.Sequence == 0 || streams.IsDeleted(msg)) {
		return nil, errPartMissing
	}
	return msg, err
}

func readSnapshot(ctx context.Context, h *streams.Home, at place, l links) (snapshot []byte, _ error) {
	for i := range l.parts {
		msg, err := readPart(ctx, h, at.part(snapshotPart(l.snapshot, i)))
		if err != nil {
			return nil, err
		}
		snapshot = append(snapshot, msg.Data...)
	}
	return snapshot, nil
}

func readJournal(ctx context.Context, h *streams.Home, at place, last string) ([][]byte, error) {
	var parts [][]byte
	for name := last; name != ""; {
		msg, err := readPart(ctx, h, at.part(name))
		if err != nil {
			return nil, err
		}
		parts = append(parts, msg.Data)
		name = msg.Header.Get(previousHeader)
	}
	slices.Reverse(parts)
	return frames.SplitFields(bytes.Join(parts, nil))
}
