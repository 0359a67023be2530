package streams

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

// A Write is a message for JetStream, and what has come of it.
type Write struct {
	Msg  nats.Msg
	Home *Home // nil for a shared stream
	// A write by compare-and-swap expects the sequence number Replaces on its subject.
	// The value of its header IDHeader tells it from all other writes.
	Replaces uint64
	IDHeader string

	Seq uint64 // under which it was stored
	Err error
	// Unsure is set if an attempt may have stored the message without saying so.
	Unsure bool

	future jetstream.PubAckFuture
}

func (w *Write) isOpen() bool { return w.Seq == 0 && (w.Err == nil || link.Transient(w.Err)) }

// noRetries keeps the client from reading a message again after its write has been given up.
var noRetries = []jetstream.PublishOpt{jetstream.WithRetryAttempts(0)}

// Store returns once each write is stored, has failed for good, or ctx has ended. It returns the first failure.
func (c *Client) Store(ctx context.Context, doing string, writes []Write) error {
	if len(writes) == 0 {
		return nil
	}
	stopped := c.Persist(ctx, doing, func() error { return c.Attempt(ctx, writes) })
	var first error
	for i := range writes {
		w := &writes[i]
		if w.Seq != 0 {
			continue
		}
		if w.isOpen() {
			w.Err = stopped
		} else if w.Err != backend.ErrConflict {
			w.Err = fmt.Errorf("lccnats: %s: %w", doing, w.Err)
		}
		if first == nil {
			first = w.Err
		}
	}
	return first
}

// StoreUnlessFull is like Store, but returns the server's refusal if there is no room at the first attempt.
func (c *Client) StoreUnlessFull(ctx context.Context, doing string, writes []Write) error {
	if !c.Conn.IsReconnecting() {
		if open := c.Attempt(ctx, writes); link.IsFull(open) {
			return open
		}
	}
	return c.Store(ctx, doing, writes)
}

// Attempt sends the open writes without waiting between them. It returns an error if any is still open.
func (c *Client) Attempt(ctx context.Context, writes []Write) (open error) {
	c.send(writes)
	checked := map[*Home]error{}
	for i := range writes {
		w := &writes[i]
		if w.future != nil {
			w.Seq, w.Err = c.await(ctx, w.future)
			w.future = nil
			if w.Err != nil {
				w.Err = c.diagnose(ctx, w, checked)
			}
		}
		// A write that ctx has cut short stays open, so that Persist words the error.
		if w.Seq == 0 && errors.Is(w.Err, context.Canceled) {
			w.Err = link.ErrUndecided
		}
		if w.isOpen() && !link.IsFull(open) {
			open = w.Err
		}
	}
	return open
}

func (c *Client) send(writes []Write) {
	var stalled error
	for i := range writes {
		w := &writes[i]
		switch {
		case !w.isOpen():
		case stalled != nil:
			w.Err = stalled
		default:
			if w.Err != nil {
				frames.MarkRepeated(&w.Msg)
			}
			w.future, w.Err = c.JS.PublishMsgAsync(&w.Msg, noRetries...)
			if w.Err != nil && link.Transient(w.Err) {
				w.Unsure = true
				stalled = w.Err
			}
		}
	}
}

// await returns the sequence number under which a message was stored.
func (c *Client) await(ctx context.Context, future jetstream.PubAckFuture) (uint64, error) {
	select {
	case ack := <-future.Ok():
		return ack.Sequence, nil
	case err := <-future.Err():
		return 0, c.Explain(err, future.Msg().Subject)
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-c.Life.Done():
		return 0, lcc.ErrClosed
	}
}

// diagnose looks into the failure of a write, and returns what it amounts to. checked holds
// the streams that the attempt has looked for already.
func (c *Client) diagnose(ctx context.Context, w *Write, checked map[*Home]error) error {
	if isWrongRevision(w.Err) {
		return c.settleRace(ctx, w)
	}
	w.Unsure = true
	if !MayBeLost(w.Err) {
		return w.Err
	}
	err, found := checked[w.Home]
	if !found {
		err = c.checkStream(ctx, w.Home)
		checked[w.Home] = err
	}
	if err != nil {
		return err
	}
	return jetstream.ErrNoStreamResponse
}

// settleRace finds out why a compare-and-swap was refused. The winner may be an earlier attempt of the same write.
func (c *Client) settleRace(ctx context.Context, w *Write) error {
	last, err := w.Home.Get(ctx, w.Msg.Subject, 0)
	switch {
	case err != nil:
		return err
	case last.Header.Get(w.IDHeader) == w.Msg.Header.Get(w.IDHeader):
		w.Seq = last.Sequence
		return nil
	case last.Sequence == w.Replaces:
		return link.ErrUndecided
	}
	return backend.ErrConflict
}

// Lifetime returns the value of a TTL header. The server counts whole seconds.
func Lifetime(d time.Duration) []string {
	return []string{strconv.FormatInt(int64((d-1)/time.Second)+1, 10)}
}
