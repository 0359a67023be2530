package natstest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Processes are a single server or a cluster.
type Processes []*Process

// URL returns the addresses of all the servers, with commas between.
func (all Processes) URL() string {
	urls := make([]string, len(all))
	for i, p := range all {
		urls[i] = p.URL()
	}
	return strings.Join(urls, ",")
}

// Leader waits until a stream has a leader that is running, and returns it.
func (all Processes) Leader(t testing.TB, stream string) *Process {
	t.Helper()
	if len(all) == 1 {
		return all[0]
	}
	var leader *Process
	all.retry(t, "find the leader of "+stream, func(ctx context.Context, js jetstream.JetStream) error {
		s, err := js.Stream(ctx, stream)
		if err != nil {
			return err
		}
		name := s.CachedInfo().Cluster.Leader
		for _, p := range all {
			if p.cmd != nil && p.config.Name == name {
				leader = p
				return nil
			}
		}
		return fmt.Errorf("no running server is named %q", name)
	})
	return leader
}

func (all Processes) awaitCluster(t testing.TB) {
	t.Helper()
	const probe = "natstest-probe"
	all.retry(t, "place a stream on every server", func(ctx context.Context, js jetstream.JetStream) error {
		if _, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: probe, Replicas: len(all)}); err != nil {
			return err
		}
		return js.DeleteStream(ctx, probe)
	})
}

// retry repeats a request until it succeeds, because a cluster does not answer during an election.
func (all Processes) retry(t testing.TB, what string, request func(context.Context, jetstream.JetStream) error) {
	t.Helper()
	conn, err := nats.Connect(all.URL(), nats.Timeout(patience))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		err := request(ctx, js)
		cancel()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: %v", what, err)
		}
	}
}
