// Package streams finds, makes and mends the streams and consumers of durable nodes, and reads and writes their messages.
// All agents share one stream for mail and one for rejected input. Each also has a stream of its own, its [Home].
package streams

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/value"
)

const (
	// These keep one process well within the queues of a server, which drops what overflows them.
	maxWritesInFlight = 2048
	maxReadsInFlight  = 256

	// closeTimeout is how long Close waits for work in the background.
	closeTimeout = 2 * time.Second
)

// Settings say where streams are, and how those that are missing are made.
type Settings struct {
	Domain   string
	Replicas int
	Storage  jetstream.StorageType
	// MaxBytes bounds the shared stream. If it is 0, the bound is a share of the storage.
	MaxBytes int64
	// CreatesNoStream is set if a missing stream is an error.
	CreatesNoStream bool
}

// A Client is a link to a server with JetStream.
type Client struct {
	*link.Link
	JS    jetstream.JetStream
	Clock Clock
	// OnLoss is called when an agent's stream has been made anew. It is set before the client is used.
	OnLoss func(agent value.ID)

	settings Settings
	reads    chan struct{}
	homes    sync.Map // from value.ID to *Home
	// visited maps the names of the streams that have only been looked up to their homes.
	visited sync.Map

	frameRoom      atomic.Int64
	largestMessage atomic.Int64
	consumers      atomic.Int64 // of the shared stream, as far as this process knows
	crowded        sync.Once    // warns of too many consumers
	tasks          atomic.Int32 // running in the background
}

// Open checks the server, and creates nothing. It takes over l, and releases it on failure.
func Open(ctx context.Context, l *link.Link, settings Settings) (*Client, error) {
	c := &Client{Link: l, OnLoss: func(value.ID) {}, settings: settings, reads: make(chan struct{}, maxReadsInFlight)}
	opts := []jetstream.JetStreamOpt{
		jetstream.WithPublishAsyncMaxPending(maxWritesInFlight),
		jetstream.WithPublishAsyncTimeout(link.RequestTimeout),
	}
	var err error
	if c.settings.Domain == "" {
		c.JS, err = jetstream.New(l.Conn, opts...)
	} else {
		c.JS, err = jetstream.NewWithDomain(l.Conn, c.settings.Domain, opts...)
	}
	if err != nil {
		l.Release()
		return nil, fmt.Errorf("lccnats: %w", err)
	}
	if err := c.checkServer(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// InBackground runs a task that Close gives a little time to finish.
func (c *Client) InBackground(task func()) {
	c.tasks.Add(1)
	go func() {
		defer c.tasks.Add(-1)
		task()
	}()
}

// WaitBriefly gives the tasks in the background a little time to finish, and busy to become false.
func (c *Client) WaitBriefly(busy func() bool) {
	deadline := time.Now().Add(closeTimeout)
	for (c.tasks.Load() > 0 || busy()) && c.Conn.IsConnected() && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

// Close releases the link.
func (c *Client) Close() {
	c.WaitBriefly(func() bool { return false })
	c.Release()
	c.JS.CleanupPublisher()
}
