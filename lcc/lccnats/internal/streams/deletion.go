package streams

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

// deletedHeader marks the empty message that deletes another. It takes the other's place, as a
// subject holds one message, and then expires. Many such writes can be under way at once.
const deletedHeader = "Lcc-Deleted"

var deletion = nats.Header{deletedHeader: {"1"}, jetstream.MsgTTLHeader: Lifetime(time.Second)}

// IsDeleted reports whether a message only stands in the place of one that was deleted.
func IsDeleted(msg *jetstream.RawStreamMsg) bool { return msg.Header.Get(deletedHeader) != "" }

// Delete removes the messages on some subjects.
func (h *Home) Delete(ctx context.Context, subjects []string) error {
	writes := make([]Write, len(subjects))
	for i, subject := range subjects {
		writes[i] = Write{Msg: nats.Msg{Subject: subject, Header: deletion}, Home: h}
	}
	err := h.client.StoreUnlessFull(ctx, "delete what is no longer needed", writes)
	if link.IsFull(err) {
		// A user whose grant is of an earlier release may not purge, and must wait for room.
		if err = h.purge(ctx, subjects); errors.Is(err, nats.ErrPermissionViolation) {
			return h.client.Store(ctx, "delete what is no longer needed", writes)
		}
	}
	return err
}

// purge is for a store that is too full for even an empty message, perhaps because of what is to be deleted.
func (h *Home) purge(ctx context.Context, subjects []string) error {
	for _, subject := range subjects {
		err := h.client.SetUp(ctx, "purge what is no longer needed", func(ctx context.Context) error {
			return h.client.Explain(h.stream.Purge(ctx, jetstream.WithPurgeSubject(subject)), h.Name())
		})
		if err != nil {
			return err
		}
	}
	return nil
}
