// Package sqlnode holds the options that lccsqlite and lccpostgres share, and makes their nodes. Those packages document the options.
package sqlnode

import (
	"log/slog"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// A Config is the sum of the options.
type Config struct {
	Store sqlstore.Config
	node  []lcc.Option
}

// WithPrefix sets [sqlstore.Config.Prefix].
func WithPrefix(prefix string) func(*Config) {
	return func(c *Config) { c.Store.Prefix = prefix }
}

// WithoutCreatingTables sets [sqlstore.Config.CreatesNothing].
func WithoutCreatingTables(c *Config) { c.Store.CreatesNothing = true }

// WithLogger gives a logger to both the store and the node.
func WithLogger(logger *slog.Logger) func(*Config) {
	return func(c *Config) {
		c.Store.Logger = logger
		c.node = append(c.node, lcc.WithLogger(logger))
	}
}

// WithNodeOptions adds to the options of the node.
func WithNodeOptions(opts []lcc.Option) func(*Config) {
	return func(c *Config) { c.node = append(c.node, opts...) }
}

// Configure applies options to the defaults of the package with a name.
func Configure[Option ~func(*Config)](name string, opts []Option) Config {
	c := Config{Store: sqlstore.DefaultConfig(name)}
	for _, opt := range opts {
		opt(&c)
	}
	return c
}

// NewNode returns a durable node, which closes the backend when it is closed itself.
func (c Config) NewNode(b *sqlstore.Backend) *lcc.Node { return lcc.NewRemote(b, b, c.node...) }
