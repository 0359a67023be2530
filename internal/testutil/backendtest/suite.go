// Package backendtest holds the tests that every durable backend must pass: the contract of package
// backend, the behaviour of nodes on it, and the crash test.
//
// A backend's tests describe it in a [Driver], and call [Run] and [Crash]. Processes that are to be killed are the
// test binary run again, so TestMain must call [ChildIfAsked].
package backendtest

import (
	"context"
	"log/slog"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// A Driver says how to reach one kind of backend.
type Driver struct {
	// Start makes an empty place to store things, which lasts until the test ends. It returns
	// the address of that place, and its server or, if it is only a file, nil.
	Start func(t testing.TB) (address string, server Server)
	// Open returns the network and the store of a new process.
	Open func(ctx context.Context, c Config) (backend.Network, backend.Store, error)
	// NewNode returns a node in the way that an application gets one.
	NewNode func(ctx context.Context, c Config, opts ...lcc.Option) (*lcc.Node, error)
}

// A Config is what a process is told of its backend.
type Config struct {
	Address string
	Prefix  string
	Logger  *slog.Logger `json:"-"`
}

// A Server is a program that holds what is stored.
type Server interface {
	// Kill sends SIGKILL.
	Kill(t testing.TB)
	// Restart kills the server if it is running, and starts it with the same address and data.
	Restart(t testing.TB)
}

// Run runs the suite. Each test has a place of its own, and is named after its function.
func Run(t *testing.T, d Driver) {
	for group, tests := range map[string][]func(site){
		"Store": storeTests, "Members": memberTests, "Network": networkTests,
		"Outages": outageTests, "Nodes": nodeTests, "Operating": operatingTests,
		"Versions": versionTests[:testutil.Size(mostConcurrent, len(versionTests))],
	} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			for _, test := range tests {
				t.Run(nameOf(test), func(t *testing.T) {
					t.Parallel()
					test(newSite(t, d))
				})
			}
		})
	}
}

// RunVersions runs the tests of versions alone, for a backend that exists only during a call of within.
func RunVersions(t *testing.T, within func(t *testing.T, test func(*testing.T, Driver))) {
	for _, test := range versionTests {
		t.Run(nameOf(test), func(t *testing.T) {
			within(t, func(t *testing.T, d Driver) { test(newSite(t, d)) })
		})
	}
}

func nameOf(test func(site)) string {
	name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}
