package lccnats

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// A smallStore is 20 MB of storage, in which another application has a stream too.
type smallStore struct {
	conn *nats.Conn
	js   jetstream.JetStream
	// reason is what the server says when it is full.
	reason string
}

// eachSmallStore runs a test with the limit on the account and on the server. The first refuses
// a message that does not fit, and the second takes it and then refuses all others.
func eachSmallStore(t *testing.T, test func(*testing.T, smallStore)) {
	t.Parallel()
	run := func(t *testing.T, conn *nats.Conn, reason string) {
		t.Parallel()
		js := must(jetstream.New(conn))
		must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "other"}))
		test(t, smallStore{conn, js, reason})
	}
	t.Run("account", func(t *testing.T) { run(t, startAccount(t, "max_file: 20MB"), "resource limits exceeded") })
	t.Run("server", func(t *testing.T) { run(t, connect(t, startFrom(t, "max_file: 20MB", "")), "insufficient resources") })
}

// fill has the other application take all the room that is left.
func (s smallStore) fill(t *testing.T) {
	fillThrough(t, s.js, "other", s.reason)
}

func (s smallStore) makeRoom(t *testing.T) {
	if err := s.js.DeleteStream(t.Context(), "other"); err != nil {
		t.Fatal(err)
	}
}

func TestCallersLearnThatSnapshotsFillTheStoreAndNothingIsLost(t *testing.T) {
	eachSmallStore(t, func(t *testing.T, s smallStore) {
		var log logBuffer
		node := openNode(t, s.conn, log.option())
		for range 16 {
			must(s.js.Publish(t.Context(), "other", make([]byte, 1e6)))
		}
		cast := request.Cast{Participant: "bob"}
		task := lcc.String(strings.Repeat("x", 100<<10))
		trace := lcc.WithHeader("trace", "done")
		errorOf := func(_ any, err error) error { return err }
		within := func(limit time.Duration, call func(context.Context) error) error {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			return call(ctx)
		}
		submitAs := func(id string) func(context.Context) error {
			return func(ctx context.Context) error {
				return errorOf(request.SubmitInitiator(ctx, node, "ann", cast, task, lcc.WithConversation(id), trace))
			}
		}
		var accepted []string
		for i := 0; log.count(s.reason) == 0; i++ {
			if id := fmt.Sprint(i); within(time.Second, submitAs(id)) == nil {
				accepted = append(accepted, id)
			}
		}
		s.fill(t)

		must(request.HostInitiator(t.Context(), node, "ann", asker{}))
		must(request.ServeParticipant(t.Context(), node, "bob", echo{}))
		for name, call := range map[string]func(context.Context) error{
			"submit": func(ctx context.Context) error {
				return errorOf(request.SubmitInitiator(ctx, node, "ann", cast, task, trace))
			},
			"wake": func(ctx context.Context) error { return node.WakeContext(ctx, accepted[len(accepted)-1]) },
			"run": func(ctx context.Context) error {
				return errorOf(request.RunInitiator(ctx, node, "ann", asker{}, cast, task, trace))
			},
			"start as a new agent": func(ctx context.Context) error {
				return errorOf(request.StartInitiator(ctx, node, "eve", asker{}, cast, task, trace))
			},
		} {
			// Each acknowledgement makes a little room, and a slow server may not have answered yet.
			eventually(t, name+" fails with the cause", func() bool {
				s.fill(t)
				err := within(300*time.Millisecond, call)
				return errors.Is(err, context.DeadlineExceeded) && strings.Contains(err.Error(), s.reason)
			})
		}

		s.makeRoom(t)
		if err := submitAs("later")(t.Context()); err != nil {
			t.Fatal(err)
		}
		for _, id := range append(accepted, "later") {
			if err := within(patience, func(ctx context.Context) error { return errorOf(request.AwaitInitiator(ctx, node, id, "ann")) }); err != nil {
				t.Errorf("%s: %v", id, err)
			}
		}
	})
}

func TestATimerThatFallsDueWhileTheStoreIsFullComesLater(t *testing.T) {
	eachSmallStore(t, func(t *testing.T, s smallStore) {
		d := openDurable(t, s.conn)
		present := listen(t, d, "present")
		due := time.Now().Add(3 * time.Second)
		publish(t, d, timer("present", "tick", due), timer("absent", "tick", due), timer("absent", "far", due.Add(time.Hour)))
		s.fill(t)
		time.Sleep(time.Until(due.Add(time.Second)))
		s.makeRoom(t)
		absent := listen(t, d, "absent")
		present.Expect(t, "present", "tick").Done()
		absent.Expect(t, "absent", "tick").Done()
	})
}

func TestACommitThatIsGivenUpReturnsItsRoom(t *testing.T) {
	eachSmallStore(t, func(t *testing.T, s smallStore) {
		var log logBuffer
		m := join(t, openDurable(t, s.conn, log.option()), "a")
		ctx, cancel := context.WithCancel(t.Context())
		failed := make(chan error)
		go func() {
			failed <- m.Commit(ctx, []backend.Change{{Conversation: "large", Snapshot: make([]byte, 21<<20)}})[0].Err
		}()
		eventually(t, "the cause is logged", func() bool { return log.count(s.reason) > 0 })
		s.fill(t)
		cancel()
		wantError(t, <-failed, s.reason)
		awaitCount(t, m, "part", 0)
		commit(t, m, backend.Change{Conversation: "small", Snapshot: make([]byte, 1<<20)})
	})
}
