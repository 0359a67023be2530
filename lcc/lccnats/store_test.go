package lccnats

import (
	"errors"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/internal/natstest"
	"github.com/lccgen/lccgen/lcc/backend"
)

func load(t *testing.T, store backend.Store, key backend.SnapshotKey) (string, uint64) {
	t.Helper()
	data, revision, err := store.Load(t.Context(), key)
	if err != nil {
		t.Error(err)
	}
	return string(data), revision
}

func TestEachKeyHasItsOwnSnapshot(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t))
	for _, agent := range awkwardIDs {
		for _, conversation := range awkwardIDs {
			key := backend.SnapshotKey{Protocol: "p.*", Agent: agent, Conversation: string(conversation)}
			if data, revision := load(t, d, key); data != "" || revision != 0 {
				t.Fatalf("%q: got %q at %d, want nothing", key, data, revision)
			}
			saved := must(d.Save(t.Context(), key, []byte("x"+conversation), 0, 0))
			if data, revision := load(t, d, key); data != "x"+string(conversation) || revision != saved {
				t.Fatalf("%q: got %q at %d, want revision %d", key, data, revision, saved)
			}
		}
	}
}

func TestRacingWritersLoseNoUpdate(t *testing.T) {
	t.Parallel()
	const writers, each = 4, 25
	cluster := natstest.StartCluster(t, 3)
	key := backend.SnapshotKey{Protocol: "p", Agent: "a", Conversation: "c"}
	var group sync.WaitGroup
	var d *durable
	for i := range writers {
		store := openDurable(t, cluster[i%len(cluster)].Connect(t), WithReplicas(3))
		d = store
		group.Go(func() {
			for done := 0; done < each; {
				data, revision := load(t, store, key)
				count, _ := strconv.Atoi(data)
				switch _, err := store.Save(t.Context(), key, []byte(strconv.Itoa(count+1)), revision, 0); {
				case err == nil:
					done++
				case !errors.Is(err, backend.ErrConflict):
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	if data, _ := load(t, d, key); data != strconv.Itoa(writers*each) {
		t.Errorf("counted to %s, want %d", data, writers*each)
	}
}

func TestASnapshotExpiresUnlessSavedAgain(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t))
	revived := backend.SnapshotKey{Protocol: "p", Agent: "a", Conversation: "revived"}
	ended := backend.SnapshotKey{Protocol: "p", Agent: "a", Conversation: "ended"}
	revision := must(d.Save(t.Context(), revived, []byte("tombstone"), 0, 2*time.Second))
	must(d.Save(t.Context(), revived, []byte("live"), revision, 0))
	must(d.Save(t.Context(), ended, []byte("tombstone"), 0, time.Second+time.Millisecond))

	eventually(t, "the tombstone is gone", func() bool { _, revision := load(t, d, ended); return revision == 0 })
	if data, _ := load(t, d, revived); data != "live" || stored(t, d, "lcc~agent~a") != 1 {
		t.Errorf("got %q, want only the live snapshot", data)
	}
	if _, err := d.Save(t.Context(), ended, []byte("anew"), 0, 0); err != nil {
		t.Error(err)
	}
}

// A lossyDialer makes connections that break, once, in place of reading what the server says.
type lossyDialer struct{ armed atomic.Bool }

func (d *lossyDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return lossyConn{conn, d}, err
}

type lossyConn struct {
	net.Conn
	dialer *lossyDialer
}

func (c lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.dialer.armed.CompareAndSwap(true, false) {
		return 0, net.ErrClosed
	}
	return n, err
}

func TestASaveWhoseAnswerIsLostIsNoConflict(t *testing.T) {
	t.Parallel()
	var dialer lossyDialer
	conn := natstest.Start(t).Connect(t, nats.SetCustomDialer(&dialer))
	d := openDurable(t, conn)
	key := backend.SnapshotKey{Protocol: "p", Agent: "a", Conversation: "c"}
	first := must(d.Save(t.Context(), key, []byte("one"), 0, 0))

	dialer.armed.Store(true)
	second, err := d.Save(t.Context(), key, []byte("two"), first, 0)
	if err != nil || second != first+1 || conn.Stats().Reconnects == 0 {
		t.Errorf("got revision %d and %v after %d reconnects, want %d", second, err, conn.Stats().Reconnects, first+1)
	}
	if _, err := d.Save(t.Context(), key, []byte("two"), first, 0); !errors.Is(err, backend.ErrConflict) {
		t.Errorf("a stale save of the same bytes: got %v, want %v", err, backend.ErrConflict)
	}
}
