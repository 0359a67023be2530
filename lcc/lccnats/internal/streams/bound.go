package streams

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

// A receiver must commit before it can acknowledge, so mail that had filled the server could never be
// taken. The shared stream therefore has a bound, which leaves room for the machines that its mail begins.

const (
	// mailShare is the part of the storage that mail may take. A short message makes several times its size in snapshots.
	mailShare = 8

	// probeStream has the same name under all prefixes, so that nodes which start together do not measure each other.
	probeStream = "lccnats~probe"
	// probeTime is how long a probe may last, and so keep other streams from reserving their room.
	probeTime = link.RequestTimeout
	// largestProbe is no power of two, as most limits are, so that a probe leaves others some room.
	largestProbe  = 60 << 30
	smallestProbe = 64 << 10
)

// mailBound returns the bound for a shared stream that has none.
func (c *Client) mailBound(ctx context.Context) (int64, error) {
	if c.settings.MaxBytes > 0 {
		return c.settings.MaxBytes, nil
	}
	room, err := c.probe(ctx)
	return room / mailShare, err
}

// probe returns at least half of the storage that is not reserved, up to largestProbe. A server tells an
// account nothing of its own limit, but refuses a stream whose bound it cannot reserve.
func (c *Client) probe(ctx context.Context) (int64, error) {
	// A first probe reserves nothing. It shows that the user may delete it, and that the account takes a stream with no bound.
	if err := c.reserveBriefly(ctx, 0); err != nil {
		return 0, err
	}
	for size := int64(largestProbe); ; size /= 2 {
		if err := c.reserveBriefly(ctx, size); !cannotReserve(err) || size < smallestProbe {
			return size, err
		}
	}
}

func (c *Client) reserveBriefly(ctx context.Context, size int64) error {
	return c.SetUp(ctx, "measure the storage", func(ctx context.Context) error {
		if err := c.checkNoProbe(ctx); err != nil {
			return err
		}
		// The description makes the server refuse a second probe, and not take it for a repeat.
		want := jetstream.StreamConfig{Name: probeStream, Description: rand.Text(), MaxBytes: size, Storage: c.settings.Storage, Replicas: c.settings.Replicas}
		if _, err := c.createStream(ctx, want); err != nil {
			return err
		}
		return c.deleteProbe(ctx)
	})
}

// checkNoProbe makes nodes take turns, and deletes the probe of one that has died.
func (c *Client) checkNoProbe(ctx context.Context) error {
	other, err := c.JS.Stream(ctx, probeStream)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil
	case err != nil:
		return c.explainCreation(err, probeStream)
	case other.CachedInfo().TimeStamp.Sub(other.CachedInfo().Created) < probeTime:
		return link.ErrUndecided
	}
	return c.deleteProbe(ctx)
}

func (c *Client) deleteProbe(ctx context.Context) error {
	err := c.JS.DeleteStream(ctx, probeStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return c.explainCreation(err, probeStream)
}
