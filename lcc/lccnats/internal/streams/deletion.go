package streams

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// deletedHeader marks the empty message that deletes another. It takes the other's place, as a
// subject holds one message, and then expires. So an agent needs no right to delete or purge.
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
	return h.client.Store(ctx, "delete what is no longer needed", writes)
}
