package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

const (
	// The server reserves the bound of the rejected stream, so in a small account that is no more than the bound on mail.
	mostRejectedBytes  = 8 << 20
	leastRejectedBytes = 256 << 10
	rejectedPerPair    = 1000
	rejectedAge        = 7 * 24 * time.Hour
)

// EnsureShared makes the streams that all agents write to. They allow no header by which
// one message could remove, copy or readdress another.
func (c *Client) EnsureShared(ctx context.Context) error {
	messages, err := c.ensureMessages(ctx)
	if err != nil {
		return err
	}
	_, err = c.ensureStream(ctx, jetstream.StreamConfig{
		Name:              c.Names.RejectedStream(),
		Subjects:          []string{c.Names.Rejected() + "*.*.*"},
		MaxBytes:          min(max(messages.CachedInfo().Config.MaxBytes, leastRejectedBytes), mostRejectedBytes),
		MaxMsgsPerSubject: rejectedPerPair,
		MaxAge:            rejectedAge,
	})
	return err
}

func (c *Client) ensureMessages(ctx context.Context) (jetstream.Stream, error) {
	stream, err := c.ensureStream(ctx, jetstream.StreamConfig{
		Name:         c.Names.MessageStream(),
		Subjects:     []string{c.Names.Messages() + "*.*.*"},
		Retention:    jetstream.WorkQueuePolicy,
		Discard:      jetstream.DiscardNew,
		MaxConsumers: maxConsumers,
	})
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	largest, room := c.Conn.MaxPayload(), int64(min(frames.MaxSharedBytes, c.Link.MaxPacket()))
	// Packets that the stream would take one by one must not be refused together.
	for _, limit := range []int64{info.Config.MaxBytes, int64(info.Config.MaxMsgSize)} {
		if limit > 0 {
			largest = min(largest, limit)
			room = min(room, limit/8)
		}
	}
	c.frameRoom.Store(room)
	c.largestMessage.Store(largest)
	c.consumers.Store(int64(info.State.Consumers))
	c.countConsumers(0)
	return stream, nil
}

// MaxPacket also keeps to the bounds of the shared stream, or a sender would wait for ever for room that cannot come.
func (c *Client) MaxPacket() int {
	largest := c.LargestMessage()
	return min(c.Link.MaxPacket(), largest-min(link.HeaderRoom, largest/8))
}

// FrameRoom is the most bytes in a frame of several packets.
func (c *Client) FrameRoom() int { return int(c.frameRoom.Load()) }

// LargestMessage is the most bytes of data and headers that the shared stream takes in one message.
func (c *Client) LargestMessage() int { return int(c.largestMessage.Load()) }

// ensureStream looks before it creates, so that it needs no right to create what is
// provisioned, and leaves an operator's changes alone.
func (c *Client) ensureStream(ctx context.Context, want jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	want.Replicas = c.settings.Replicas
	want.Storage = c.settings.Storage
	stream, err = c.FindStream(ctx, want.Name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	if c.settings.CreatesNoStream {
		return nil, c.Missing(want.Name)
	}
	if want.Name == c.Names.MessageStream() {
		want.MaxBytes, err = c.mailBound(ctx)
		if err != nil {
			return nil, err
		}
	}
	began := time.Now()
	err = c.SetUp(ctx, "create the stream "+want.Name, func(ctx context.Context) error {
		stream, err = c.JS.Stream(ctx, want.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = c.createStream(ctx, want)
		}
		if cannotReserve(err) && time.Since(began) < probeTime {
			return fmt.Errorf("%v, perhaps since %w", err, link.ErrUndecided)
		}
		return err
	})
	return stream, err
}

// Missing returns the error for a stream that does not exist and is not to be created.
func (c *Client) Missing(stream string) error {
	return fmt.Errorf("lccnats: there is no stream %s, so check the prefix %q, the domain and the account", stream, c.Names)
}

// FindStream waits for the server's answer through a short outage.
func (c *Client) FindStream(ctx context.Context, name string) (stream jetstream.Stream, err error) {
	err = c.SetUp(ctx, "find the stream "+name, func(ctx context.Context) error {
		asked := time.Now()
		err := c.UnlessRefused(ctx, name, func(ctx context.Context) (err error) {
			stream, err = c.JS.Stream(ctx, name)
			return err
		})
		if err == nil && name == c.Names.MessageStream() {
			c.Clock.observe(asked, time.Now(), stream.CachedInfo().TimeStamp)
		}
		return err
	})
	return stream, err
}

func (c *Client) createStream(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := c.JS.CreateStream(ctx, want)
	if link.HasCode(err, codeTooManyConsumers) {
		// The account has a limit of its own, which then takes the place of the server's default.
		want.MaxConsumers = 0
		stream, err = c.JS.CreateStream(ctx, want)
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNameAlreadyInUse):
		return nil, link.ErrUndecided
	case cannotStore(err):
		return nil, fmt.Errorf("%v, perhaps since %w", err, link.ErrUndecided)
	case link.HasCode(err, codeBoundRequired):
		return nil, fmt.Errorf("the account has max_bytes_required, but a bound on an agent's stream would drop live snapshots: %w", err)
	}
	return stream, c.explainCreation(err, want.Name)
}

// explainCreation says who can create what the server will not let this user create.
func (c *Client) explainCreation(err error, subjectEnd string) error {
	err = c.Explain(err, subjectEnd)
	if errors.Is(err, nats.ErrPermissionViolation) {
		return fmt.Errorf("it is missing, and an operator must call lccnats.Provision: %w", err)
	}
	return err
}
