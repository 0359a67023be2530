package lccpostgres_test

import (
	"context"
	"os"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/pgtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/postgresdb"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
	"github.com/lccgen/lccgen/lcc/lccpostgres"
)

var suiteDriver = backendtest.Driver{
	Start: func(t testing.TB) (string, backendtest.Server) {
		server := pgtest.Start(t)
		return server.URL(), server
	},
	Open: func(ctx context.Context, c backendtest.Config) (backend.Network, backend.Store, error) {
		config := sqlstore.DefaultConfig("lccpostgres")
		config.Prefix = c.Prefix
		config.Logger = c.Logger
		b, err := postgresdb.Dial(ctx, c.Address, config)
		return b, b, err
	},
	NewNode: func(ctx context.Context, c backendtest.Config, opts ...lcc.Option) (*lcc.Node, error) {
		return lccpostgres.Dial(ctx, c.Address, lccpostgres.WithPrefix(c.Prefix), lccpostgres.WithLogger(c.Logger), lccpostgres.WithNodeOptions(opts...))
	},
}

func TestMain(m *testing.M) {
	backendtest.ChildIfAsked(suiteDriver)
	testutil.OverlapWaits()
	os.Exit(m.Run())
}

func TestSuite(t *testing.T) {
	t.Parallel()
	backendtest.Run(t, suiteDriver)
}

func TestCrashesLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	backendtest.Crash(t, suiteDriver)
}
