// Package natstest runs the real NATS server inside a test or as its child, on the loopback address only.
package natstest

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	host     = "127.0.0.1"
	patience = time.Minute
)

// A Server is a NATS server, which is stopped when the test ends.
// Its methods must be called from one goroutine at a time, except URL and Connect.
type Server struct {
	options *server.Options
	url     string
	running *server.Server
}

// Start starts a server with JetStream on a free port, with an empty store.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartWith(t, "")
}

// StartWith is like Start, with the text of a configuration file.
func StartWith(t testing.TB, config string) *Server {
	t.Helper()
	s := prepare(t, config)
	s.Restart(t)
	return s
}

// StartCore starts a server without JetStream.
func StartCore(t testing.TB) *Server {
	t.Helper()
	s := prepare(t, "")
	s.options.JetStream = false
	s.Restart(t)
	return s
}

func prepare(t testing.TB, config string) *Server {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "nats.conf")
	if err := os.WriteFile(file, fmt.Appendf(nil, "jetstream { store_dir: %q }\n%s", dir, config), 0o600); err != nil {
		t.Fatal(err)
	}
	options, err := server.ProcessConfigFile(file)
	if err != nil {
		t.Fatal(err)
	}
	options.Host, options.Port = host, server.RANDOM_PORT
	options.NoLog, options.NoSigs = true, true
	s := &Server{options: options}
	t.Cleanup(s.Stop)
	return s
}

// URL returns the server's address, which a restart does not change.
func (s *Server) URL() string { return s.url }

// Connect returns a connection that keeps reconnecting until the test ends.
func (s *Server) Connect(t testing.TB, opts ...nats.Option) *nats.Conn {
	t.Helper()
	defaults := []nats.Option{nats.MaxReconnects(-1), nats.ReconnectWait(20 * time.Millisecond), nats.Timeout(patience)}
	conn, err := nats.Connect(s.url, append(defaults, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Stop shuts the server down, if it is running, and keeps its store.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

// Restart stops the server if it is running, and starts it with the same port and store.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop()
	running, err := server.NewServer(s.options.Clone())
	if err != nil {
		t.Fatal(err)
	}
	s.running = running
	running.Start()
	if !running.ReadyForConnections(patience) {
		t.Fatal("the NATS server did not start")
	}
	if s.url == "" {
		s.url, s.options.Port = running.ClientURL(), running.Addr().(*net.TCPAddr).Port
	}
}

// A Cluster is several servers that share their streams.
type Cluster []*Server

// StartCluster starts n servers, and waits until they can place a stream on all.
func StartCluster(t testing.TB, n int) Cluster {
	t.Helper()
	routes := freeRoutes(t, n)
	cluster := make(Cluster, n)
	for i := range cluster {
		s := prepare(t, fmt.Sprintf("server_name: s%d\ncluster { name: test, listen: %q }", i, routes[i].Host))
		s.options.Routes = routes
		s.Restart(t)
		cluster[i] = s
	}
	leadsAll := func(s *Server) bool { return len(s.running.JetStreamClusterPeers()) == n }
	for deadline := time.Now().Add(patience); !slices.ContainsFunc(cluster, leadsAll); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the NATS cluster did not form")
		}
	}
	return cluster
}

// freeRoutes chooses the addresses at which servers will meet. Each must know the others' before it starts.
func freeRoutes(t testing.TB, n int) []*url.URL {
	t.Helper()
	routes := make([]*url.URL, n)
	for i := range routes {
		listener, err := net.Listen("tcp", host+":0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		routes[i] = &url.URL{Scheme: "nats", Host: listener.Addr().String()}
	}
	return routes
}
