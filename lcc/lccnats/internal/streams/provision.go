package streams

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/value"
)

// Provision creates what the agents of a protocol need, and brings the streams that exist up to date.
func (c *Client) Provision(ctx context.Context, protocol string, agents []value.ID) error {
	if err := c.EnsureShared(ctx); err != nil {
		return err
	}
	if err := c.liftConsumerLimit(ctx); err != nil {
		return err
	}
	for _, agent := range agents {
		h, err := c.findOrMakeHome(ctx, agent)
		if err != nil {
			return err
		}
		if err := errors.Join(h.checkUnbounded(), c.mendHome(ctx, h)); err != nil {
			return err
		}
		if _, _, err := h.EnsureConsumers(ctx, protocol); err != nil {
			return err
		}
	}
	return c.boundMail(ctx)
}

// liftConsumerLimit leaves alone a limit that an operator has set on the stream or the account.
func (c *Client) liftConsumerLimit(ctx context.Context) error {
	stream, err := c.ensureMessages(ctx)
	if err != nil || stream.CachedInfo().Config.MaxConsumers > 0 {
		return err
	}
	want := stream.CachedInfo().Config
	want.MaxConsumers = maxConsumers
	_, err = c.updateStream(ctx, want)
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		// The stream works as it is, and some servers cannot change this setting.
		c.Logger.Warn("lccnats: the limit on consumers stays as it is", "stream", want.Name, "error", err)
		return nil
	}
	return err
}

// boundMail gives a bound to a shared stream that an earlier release made.
func (c *Client) boundMail(ctx context.Context) error {
	stream, err := c.ensureMessages(ctx)
	if err != nil || stream.CachedInfo().Config.MaxBytes > 0 {
		return err
	}
	want := stream.CachedInfo().Config
	want.MaxBytes, err = c.mailBound(ctx)
	if err != nil {
		return err
	}
	// A server might drop what is beyond a new bound, and more mail may be on its way.
	if held := int64(stream.CachedInfo().State.Bytes); held > want.MaxBytes/2 {
		return fmt.Errorf("lccnats: the stream %s holds %d bytes, too many for a bound of %d: serve the agents whose mail waits, or pass WithMaxBytes", want.Name, held, want.MaxBytes)
	}
	_, err = c.updateStream(ctx, want)
	return err
}

func (c *Client) mendHome(ctx context.Context, h *Home) (err error) {
	if h.checkFeatures() == nil {
		return nil
	}
	stream, err := c.updateStream(ctx, withHomeFeatures(h.stream.CachedInfo().Config))
	if err != nil {
		return err
	}
	h.stream = stream
	return h.checkFeatures()
}

func (c *Client) updateStream(ctx context.Context, want jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	err = c.SetUp(ctx, "update the stream "+want.Name, func(ctx context.Context) error {
		stream, err = c.JS.UpdateStream(ctx, want)
		return c.Explain(err, want.Name)
	})
	return stream, err
}
