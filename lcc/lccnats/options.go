package lccnats

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// An Option configures a node. Those that describe streams take effect when a stream
// is created, and change none that exists.
type Option func(*config)

type config struct {
	link    link.Config
	streams streams.Settings
	node    []lcc.Option
	connect []nats.Option
}

// WithPrefix sets what all subjects and stream names begin with. Nodes talk only to
// those with the same prefix. The default is "lcc".
func WithPrefix(prefix string) Option {
	return func(c *config) { c.link.Names = names.Prefix(prefix) }
}

// WithDomain names the JetStream domain that holds the streams, such as that of the hub
// behind a leaf node. The default is the domain of the server that the node is connected to.
func WithDomain(domain string) Option {
	return func(c *config) { c.streams.Domain = domain }
}

// WithReplicas sets how many servers of a cluster hold each stream. The default is 1.
func WithReplicas(n int) Option {
	return func(c *config) { c.streams.Replicas = n }
}

// WithStorage says where the servers keep streams. The default is [jetstream.FileStorage].
// With [jetstream.MemoryStorage], losing every replica loses the streams and their conversations.
func WithStorage(storage jetstream.StorageType) Option {
	return func(c *config) { c.streams.Storage = storage }
}

// WithMaxBytes bounds the messages that wait for all agents together. Senders wait while
// the bound is reached. By default it is up to an eighth of the storage that the server and
// the account have not yet reserved, so that receivers have room to store their machines.
func WithMaxBytes(n int64) Option {
	return func(c *config) { c.streams.MaxBytes = n }
}

// WithoutCreatingStreams makes it an error if a stream is missing. It is for programs that only inspect
// and operate, in which a mistyped prefix or agent id must leave no trace.
func WithoutCreatingStreams() Option {
	return func(c *config) { c.streams.CreatesNoStream = true }
}

// WithLogger says where trouble with NATS and the failures of served machines are logged.
// Trouble is logged at most once in 10 seconds. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(c *config) {
		c.link.Logger = logger
		c.node = append(c.node, lcc.WithLogger(logger))
	}
}

// WithNodeOptions passes options to the node, as [lcc.NewNode] takes them.
func WithNodeOptions(opts ...lcc.Option) Option {
	return func(c *config) { c.node = append(c.node, opts...) }
}

// WithConnectOptions passes options, such as credentials, to the connection that [Dial]
// or [DialVolatile] makes.
func WithConnectOptions(opts ...nats.Option) Option {
	return func(c *config) { c.connect = append(c.connect, opts...) }
}

var (
	validPrefix = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	validDomain = regexp.MustCompile(`^[^\s.*>]*$`)
)

func configure(opts []Option) (config, error) {
	c := config{
		link:    link.Config{Names: "lcc", Logger: slog.Default(), PingGap: 5 * time.Second},
		streams: streams.Settings{Replicas: 1},
	}
	for _, opt := range opts {
		opt(&c)
	}
	switch {
	case !validPrefix.MatchString(string(c.link.Names)) || len(c.link.Names) > names.MaxToken:
		return c, fmt.Errorf("lccnats: got prefix %q, want up to %d letters, digits, - and _, with single dots between", c.link.Names, names.MaxToken)
	case !validDomain.MatchString(c.streams.Domain):
		return c, fmt.Errorf("lccnats: got domain %q, want one token of a subject", c.streams.Domain)
	case c.streams.Replicas < 1:
		return c, fmt.Errorf("lccnats: got %d replicas, want at least 1", c.streams.Replicas)
	case c.streams.MaxBytes < 0:
		return c, fmt.Errorf("lccnats: got a bound of %d bytes, want 0 or more", c.streams.MaxBytes)
	case c.link.Logger == nil:
		return c, errors.New("lccnats: the logger is nil")
	}
	return c, nil
}
