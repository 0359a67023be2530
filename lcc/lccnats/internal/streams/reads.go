package streams

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

// Get returns the last message on a subject if from is 0, and else the first at or after that
// sequence number. If there is none, the message is empty. The stream allows no direct reads,
// so this asks its leader and not a replica that may be behind.
func (h *Home) Get(ctx context.Context, subject string, from uint64) (*jetstream.RawStreamMsg, error) {
	msg, err := h.client.GetFrom(ctx, h.stream, subject, from)
	if !MayBeLost(err) {
		return msg, err
	}
	if err := h.client.checkStream(ctx, h); err != nil {
		return nil, err
	}
	return nil, jetstream.ErrNoStreamResponse
}

// GetFrom is like [Home.Get], for any stream.
func (c *Client) GetFrom(ctx context.Context, stream jetstream.Stream, subject string, from uint64) (msg *jetstream.RawStreamMsg, err error) {
	select {
	case c.reads <- struct{}{}:
		defer func() { <-c.reads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, link.RequestTimeout)
	defer cancel()
	if from == 0 {
		msg, err = stream.GetLastMsgForSubject(ctx, subject)
	} else {
		msg, err = stream.GetMsg(ctx, from, jetstream.WithGetMsgSubject(subject))
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &jetstream.RawStreamMsg{}, nil
	}
	return msg, c.Explain(err, stream.CachedInfo().Config.Name)
}

// Read is like Get, and waits through any outage.
func (h *Home) Read(ctx context.Context, subject string, from uint64) (msg *jetstream.RawStreamMsg, err error) {
	err = h.client.Persist(ctx, "read the agent's stream", func() error {
		msg, err = h.Get(ctx, subject, from)
		return err
	})
	return msg, err
}

// Scan visits the messages that match a filter and are not deleted, in order from a
// sequence number on, until visit returns false.
func (h *Home) Scan(ctx context.Context, filter string, from uint64, visit func(*jetstream.RawStreamMsg) bool) error {
	for {
		msg, err := h.Read(ctx, filter, max(from, 1))
		if err != nil || msg.Sequence == 0 {
			return err
		}
		if !IsDeleted(msg) && !visit(msg) {
			return nil
		}
		from = msg.Sequence + 1
	}
}
