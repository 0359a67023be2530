package lccnats

import (
	"context"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/durable"
)

var crashCluster = flag.Bool("crash.cluster", false, "use three servers and kill the leader, in place of restarting a single server")

var suiteDriver = backendtest.Driver{
	Start: func(t testing.TB) (string, backendtest.Server) {
		server := natstest.StartProcesses(t, 1)[0]
		return server.URL(), server
	},
	Open: func(ctx context.Context, c backendtest.Config) (backend.Network, backend.Store, error) {
		l, config, err := dial(c.Address, suiteOptions(c))
		if err != nil {
			return nil, nil, err
		}
		d, err := durable.Open(ctx, l, config.streams)
		return d, d, err
	},
	NewNode: func(ctx context.Context, c backendtest.Config, opts ...lcc.Option) (*lcc.Node, error) {
		return Dial(ctx, c.Address, append(suiteOptions(c), WithNodeOptions(opts...))...)
	},
}

// suiteOptions put a replica on each server that the address lists.
func suiteOptions(c backendtest.Config) []Option {
	return []Option{WithPrefix(c.Prefix), WithLogger(c.Logger), WithReplicas(1 + strings.Count(c.Address, ","))}
}

func TestMain(m *testing.M) {
	natstest.ServeIfAsked()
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
	if !*crashCluster {
		backendtest.Crash(t, suiteDriver)
		return
	}
	// The leader stays dead, so the other two must finish the work.
	servers := natstest.StartProcesses(t, 3)
	backendtest.CrashAt(t, servers.URL(), 1, func() { servers.Leader(t, "lcc~messages").Kill(t) })
}
