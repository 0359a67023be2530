package errands_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/internal/testutil/pgtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
	"github.com/lccgen/lccgen/lcc/lccpostgres"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
)

// A site is where a test runs: the node that starts conversations and the node that serves them.
type site struct {
	*testing.T
	ctx          context.Context
	near, remote *lcc.Node
}

var quiet = lcc.WithLogger(slog.New(slog.DiscardHandler))

// A network starts what some nodes will share, and returns a function that makes one of them.
type network func(*testing.T) newNode

type newNode func(...lcc.Option) (*lcc.Node, error)

var durableNetworks = map[string]network{
	"NATS": func(t *testing.T) newNode {
		server := natstest.Start(t)
		return func(opts ...lcc.Option) (*lcc.Node, error) {
			return lccnats.NewNode(t.Context(), server.Connect(t), lccnats.WithNodeOptions(opts...))
		}
	},
	"SQLite": func(t *testing.T) newNode {
		path := filepath.Join(t.TempDir(), "lcc.db")
		return func(opts ...lcc.Option) (*lcc.Node, error) {
			return lccsqlite.Open(t.Context(), path, lccsqlite.WithNodeOptions(opts...))
		}
	},
	"Postgres": func(t *testing.T) newNode {
		server := pgtest.Start(t)
		return func(opts ...lcc.Option) (*lcc.Node, error) {
			return lccpostgres.Dial(t.Context(), server.URL(), lccpostgres.WithNodeOptions(opts...))
		}
	},
}

func volatileNetwork(t *testing.T) newNode {
	server := natstest.Start(t)
	return func(opts ...lcc.Option) (*lcc.Node, error) {
		return lccnats.NewVolatileNode(t.Context(), server.Connect(t), lccnats.WithNodeOptions(opts...))
	}
}

func onEveryDurableNetwork(t *testing.T, test func(*testing.T, newNode)) {
	for name, start := range durableNetworks {
		t.Run(name, func(t *testing.T) { test(t, start(t)) })
	}
}

// onEveryNode runs a test in process, and between two nodes on each network.
func onEveryNode(t *testing.T, test func(site), opts ...lcc.Option) {
	t.Parallel()
	opts = append(opts, quiet)
	t.Run("in process", func(t *testing.T) {
		node := lcc.NewNode(opts...)
		defer node.Close()
		test(site{t, t.Context(), node, node})
	})
	betweenTwo := func(t *testing.T, open newNode) {
		near := must(open(opts...))
		defer near.Close()
		remote := must(open(opts...))
		defer remote.Close()
		test(site{t, t.Context(), near, remote})
	}
	t.Run("volatile", func(t *testing.T) { betweenTwo(t, volatileNetwork(t)) })
	onEveryDurableNetwork(t, betweenTwo)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
