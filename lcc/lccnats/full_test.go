package lccnats

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/generated/fipa/inform"
	"github.com/lccgen/lccgen/internal/e2e/errands"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

const streamIsFull = "maximum bytes exceeded"

func openNode(t *testing.T, conn *nats.Conn, opts ...Option) *lcc.Node {
	node := must(NewNode(t.Context(), conn, append([]Option{quiet}, opts...)...))
	t.Cleanup(func() { node.Close() })
	return node
}

// fill leaves the shared stream no room for even a marker.
func fill(t *testing.T, conn *nats.Conn) {
	fillThrough(t, must(jetstream.New(conn)), "lcc.msg.p.x.x", streamIsFull)
}

// fillThrough publishes on a subject until the server refuses even one byte, for a reason.
func fillThrough(t *testing.T, js jetstream.JetStream, subject, reason string) {
	for size := 16 << 10; size > 0; size /= 2 {
		var err error
		for err == nil {
			_, err = js.Publish(t.Context(), subject, make([]byte, size))
		}
		wantError(t, err, reason)
	}
}

func boundOf(t *testing.T, conn *nats.Conn, stream string) int64 {
	return must(must(jetstream.New(conn)).Stream(t.Context(), stream)).CachedInfo().Config.MaxBytes
}

type informer struct{ inform.SenderHooks }

func (informer) Believes(context.Context, lcc.Term) (bool, error)             { return true, nil }
func (informer) NoteKnows(context.Context, lcc.ID, lcc.Term) error            { return nil }
func (informer) ThinksKnows(context.Context, lcc.ID, lcc.Term) (bool, error)  { return false, nil }
func (informer) ThinksUnsure(context.Context, lcc.ID, lcc.Term) (bool, error) { return false, nil }

type adopter struct {
	inform.ReceiverHooks
	count *atomic.Int64
}

func (a adopter) Adopt(context.Context, lcc.Term) error {
	a.count.Add(1)
	return nil
}

func TestMailForAnAbsentAgentLeavesItRoomToArrive(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *nats.Conn{
		"account": func(t *testing.T) *nats.Conn { return startAccount(t, "max_file: 20MB") },
		"server":  func(t *testing.T) *nats.Conn { return connect(t, startFrom(t, "max_file: 20MB", "")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := start(t)
			var log logBuffer
			sender := openNode(t, conn, log.option())
			var calls atomic.Int64
			send := func(limit time.Duration) error {
				ctx, cancel := context.WithTimeout(t.Context(), limit)
				defer cancel()
				_, err := inform.RunSender(ctx, sender, "ann", informer{}, inform.Cast{Receiver: "bob"},
					lcc.String(strings.Repeat("x", 200<<10)), lcc.WithConversation(fmt.Sprint(calls.Add(1))))
				return err
			}
			var sent int64
			for log.count(streamIsFull) == 0 {
				if send(100*time.Millisecond) == nil {
					sent++
				}
			}
			// The outboxes of these calls would take more than all the storage.
			var callers sync.WaitGroup
			for range 120 {
				callers.Go(func() {
					err := send(time.Second)
					wantError(t, err, streamIsFull)
					if !errors.Is(err, context.DeadlineExceeded) {
						t.Errorf("got %v, want %v", err, context.DeadlineExceeded)
					}
				})
			}
			callers.Wait()

			var adopted atomic.Int64
			must(inform.ServeReceiver(t.Context(), openNode(t, conn), "bob", adopter{count: &adopted}))
			if err := send(patience); err != nil {
				t.Fatal(err)
			}
			eventually(t, "all the mail is read", func() bool { return adopted.Load() > sent })
		})
	}
}

func TestPrefixesShareASmallAccount(t *testing.T) {
	t.Parallel()
	conn := startAccount(t, "max_file: 50MB")
	var opening sync.WaitGroup
	for i := range 8 {
		opening.Go(func() {
			if err := Provision(t.Context(), conn, "p", []lcc.ID{"a"}, WithPrefix(fmt.Sprint("p", i))); err != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
	for i := range 8 {
		if boundOf(t, conn, fmt.Sprint("p", i, "~messages")) <= 0 {
			t.Errorf("the prefix %d has no bound", i)
		}
	}
	for name := range must(jetstream.New(conn)).StreamNames(t.Context()).Name() {
		if strings.Contains(name, "probe") {
			t.Errorf("the stream %s is left", name)
		}
	}
}

func TestAClusterBoundsItsMail(t *testing.T) {
	t.Parallel()
	conn := natstest.StartCluster(t, 3)[0].Connect(t)
	openDurable(t, conn, WithReplicas(3), WithStorage(jetstream.MemoryStorage))
	if bound := boundOf(t, conn, "lcc~messages"); bound <= 0 {
		t.Errorf("got the bound %d", bound)
	}
}

func TestDrainNeedsNoRoom(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	first, second := openDurable(t, server.Connect(t), WithMaxBytes(64<<10)), openDurable(t, server.Connect(t))
	drain := func(m member, limit time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		return m.Drain(ctx)
	}
	const letters = 20
	for range letters {
		publish(t, first, packet("a", "b", "early"))
	}
	fill(t, first.Client.Conn)
	holder := join(t, first, "b")
	in := listen(t, first, "b")
	if err := drain(holder, patience); err != nil || len(in) != letters {
		t.Fatalf("got %v after %d packets, want all %d", err, len(in), letters)
	}

	other := join(t, second, "b")
	listen(t, second, "b")
	if err := drain(other, 200*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want to wait for what another process holds", err)
	}
	for range letters {
		in.Next(t).Done()
	}
	eventually(t, "all are acknowledged", func() bool {
		messages := must(first.Client.JS.Stream(t.Context(), "lcc~messages"))
		return len(must(messages.Info(t.Context(), jetstream.WithSubjectFilter("lcc.msg.p.b.*"))).State.Subjects) == 0
	})
	fill(t, first.Client.Conn)
	if err := drain(other, patience); err != nil {
		t.Error(err)
	}
}

type buyer struct{ errands.BuyerHooks }

func TestARunTimesOutWhileTheStreamIsFull(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	node := openNode(t, conn, WithMaxBytes(64<<10))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	h := must(errands.StartBuyer(ctx, node, "ann", buyer{}, errands.Cast{Scale: "scale", Friend: "absent"}, nil, 2*time.Second))
	js := must(jetstream.New(conn))
	eventually(t, "it has sent its greeting", func() bool { return must(js.Stream(ctx, "lcc~messages")).CachedInfo().State.Msgs > 0 })
	fill(t, conn)
	if result, err := h.Wait(ctx); err != nil {
		t.Errorf("got %v and %v, want it to end by its timeout", result, err)
	}
}

// A lonelyManager says when its deadline has passed.
type lonelyManager struct {
	contractnet.ManagerHooks
	chose chan struct{}
}

func (m lonelyManager) Choose(context.Context, lcc.Term, []contractnet.Bid) ([]lcc.ID, error) {
	link.Signal(m.chose)
	return nil, nil
}

func (lonelyManager) WantsToCancel(context.Context) (bool, error) { return false, nil }

func TestAMachineThatCannotSendStillMeetsItsDeadline(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	node := openNode(t, conn, WithMaxBytes(64<<10))
	fill(t, conn)
	manager := lonelyManager{chose: make(chan struct{}, 1)}
	h := must(contractnet.StartManager(t.Context(), node, "ann", manager, contractnet.Cast{Bidder: []lcc.ID{"bob"}}, lcc.Atom("paint"), time.Now().Add(time.Second)))
	eventually(t, "its deadline has passed", func() bool { return len(manager.chose) > 0 })

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := h.Wait(ctx)
	wantError(t, err, streamIsFull)

	messages := must(must(jetstream.New(conn)).Stream(t.Context(), "lcc~messages"))
	if err := messages.Purge(t.Context()); err != nil {
		t.Fatal(err)
	}
	if result, err := h.Wait(t.Context()); err != nil || result.Outcome != contractnet.ManagerOutcomeNoWinner {
		t.Errorf("got %v and %v, want no winner", result, err)
	}
	if _, err := messages.GetLastMsgForSubject(t.Context(), "lcc.msg.contractnet.bob.ann"); err != nil {
		t.Errorf("what it had committed was not sent: %v", err)
	}
}
