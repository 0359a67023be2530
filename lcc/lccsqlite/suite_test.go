package lccsqlite_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/sqlitedb"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
)

var suiteDriver = backendtest.Driver{
	Start: func(t testing.TB) (string, backendtest.Server) {
		return filepath.Join(t.TempDir(), "lcc.db"), nil
	},
	Open: func(ctx context.Context, c backendtest.Config) (backend.Network, backend.Store, error) {
		config := sqlstore.DefaultConfig("lccsqlite")
		config.Prefix = c.Prefix
		config.Logger = c.Logger
		b, err := sqlitedb.Open(ctx, c.Address, config)
		return b, b, err
	},
	NewNode: func(ctx context.Context, c backendtest.Config, opts ...lcc.Option) (*lcc.Node, error) {
		return lccsqlite.Open(ctx, c.Address, lccsqlite.WithPrefix(c.Prefix), lccsqlite.WithLogger(c.Logger), lccsqlite.WithNodeOptions(opts...))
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
