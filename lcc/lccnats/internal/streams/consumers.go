package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
)

const (
	// AckWait is how long the deliveries of a dead process stay away from the others.
	AckWait = 5 * time.Second

	// maxConsumers stands for no limit, since the server takes a stream that sets none to have one of 1,000.
	maxConsumers = 1 << 30
	// manyConsumers is where the shared stream has become slow, as each acknowledgement scans them all.
	manyConsumers = 1000
)

// EnsureConsumers returns the consumers of an agent's messages and of its due timers.
func (h *Home) EnsureConsumers(ctx context.Context, protocol string) (messages, timers jetstream.Consumer, err error) {
	name := names.Consumer(protocol, h.agent)
	messages, err = h.client.ensureConsumer(ctx, h.client.Names.MessageStream(), name, names.Route(h.client.Names.Messages(), protocol, h.agent))
	if err != nil {
		return nil, nil, err
	}
	timers, err = h.client.ensureConsumer(ctx, h.Name(), name, h.DueTimers(protocol))
	return messages, timers, err
}

func (c *Client) ensureConsumer(ctx context.Context, stream, name, route string) (consumer jetstream.Consumer, err error) {
	err = c.SetUp(ctx, "find or create the consumer "+name+" of "+stream, func(ctx context.Context) error {
		consumer, err = c.JS.Consumer(ctx, stream, name)
		if !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return c.Explain(err, name)
		}
		consumer, err = c.JS.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
			Durable:       name,
			FilterSubject: route + "*",
			AckPolicy:     jetstream.AckExplicitPolicy,
			AckWait:       AckWait,
			// A bound here would let blocked conversations stall the rest. Each process has a window instead.
			MaxAckPending: -1,
		})
		switch {
		case link.HasCode(err, codeTooManyConsumers):
			return fmt.Errorf("%w: lccnats.Provision lifts the server's default limit, and lccnats.Remove deletes a retired id", err)
		case err == nil && stream == c.Names.MessageStream():
			c.countConsumers(1)
		}
		return c.explainCreation(err, route+"*")
	})
	return consumer, err
}

func (c *Client) countConsumers(added int64) {
	if n := c.consumers.Add(added); n >= manyConsumers {
		c.crowded.Do(func() {
			c.Logger.Warn("lccnats: so many agent ids slow every message down: delete retired ones with lccnats.Remove",
				"stream", c.Names.MessageStream(), "consumers", n)
		})
	}
}

// Consumers lists the consumers of the agent's timers, one for each protocol.
func (h *Home) Consumers(ctx context.Context) jetstream.ConsumerInfoLister {
	return h.stream.ListConsumers(ctx)
}
