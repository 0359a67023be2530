package lccotel_test

import (
	"context"
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/e2e/booking"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

// patiently returns a context that ends only if a test hangs.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// durableNode returns a node on a connection of its own.
func (r *recorder) durableNode(t *testing.T, server *natstest.Server, opts ...lcc.Option) *lcc.Node {
	t.Helper()
	node, err := lccnats.NewNode(t.Context(), server.Connect(t), lccnats.WithLogger(quiet), lccnats.WithNodeOptions(append(opts, lcc.WithInterceptor(r))...))
	must(t, err)
	t.Cleanup(func() { _ = node.Close() })
	return node
}

// A gate holds a handler call until it is opened.
type gate struct{ reached, opened chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 1), make(chan struct{})} }

func (g gate) hold(ctx context.Context) error {
	select {
	case g.reached <- struct{}{}:
	default:
	}
	select {
	case <-g.opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gate) awaitCall(ctx context.Context, t *testing.T) {
	t.Helper()
	select {
	case <-g.reached:
	case <-ctx.Done():
		t.Fatal("the handler was never called")
	}
}

func TestNATSOneTraceAcrossAKilledProcess(t *testing.T) {
	ctx := patiently(t)
	server := natstest.Start(t)
	first := startHotel(ctx, t, server.URL())
	r := newRecorder()
	quoted := newGate()
	requestCtx, request := r.tracer.Start(ctx, "request")
	handle, err := booking.StartGuest(requestCtx, r.durableNode(t, server), "ann", guest{afterQuote: quoted.hold}, cast, 3)
	must(t, err)

	// The quote is sent only after the hotel has stored its machine, so the second process will not repeat a call of the first.
	quoted.awaitCall(ctx, t)
	all := first.spansUntil(t, "booking.hotel/Vacancy")
	first.kill()
	second := startHotel(ctx, t, server.URL())
	close(quoted.opened)
	_, err = handle.Wait(ctx)
	must(t, err)
	request.End()
	afterRestart := second.spansUntil(t, "booking.hotel/OnEnd")

	afterRestart.wantNames(t, "booking.hotel/OnBook", "booking.hotel/Reserve", "booking.hotel/OnEnd")
	all = append(all, afterRestart...)
	all = append(all, r.spans()...)
	all.wantNames(t, append([]string{"request"}, bookingSpans...)...)
	all.wantConnected(t, "request")
	all.wantErrors(t, nil)
	r.wantEnded(t, "finished", "")
}

func TestNATSOneTraceAcrossARestartOfTheStarter(t *testing.T) {
	ctx := patiently(t)
	server := natstest.Start(t)
	ritz := startHotel(ctx, t, server.URL())
	before := newRecorder()
	first := before.durableNode(t, server)
	quoted := newGate()
	_, err := booking.StartGuest(ctx, first, "ann", guest{afterQuote: quoted.hold}, cast, 3, lcc.WithConversation("b1"))
	must(t, err)
	quoted.awaitCall(ctx, t)
	must(t, first.Close())

	after := newRecorder()
	second := after.durableNode(t, server)
	_, err = booking.HostGuest(ctx, second, "ann", guest{})
	must(t, err)
	_, err = booking.AwaitGuest(ctx, second, "b1", "ann")
	must(t, err)
	must(t, second.Shutdown(ctx))

	all := ritz.spansUntil(t, "booking.hotel/OnEnd")
	all = append(all, before.spans()...)
	all = append(all, after.spans()...)
	all.wantConnected(t, "booking.guest start")
	all.wantErrors(t, nil)
	before.wantSeries(t, "lcc.conversation.ended", nil)
	after.wantEnded(t, "finished", "")
}

func TestNATSParkedConversation(t *testing.T) {
	ctx := patiently(t)
	server := natstest.Start(t)
	r := newRecorder()
	node := r.durableNode(t, server, lcc.WithRetry(lcc.Retry{Times: 2, First: time.Millisecond}))
	_, err := booking.ServeHotel(ctx, node, "ritz", hotel{})
	must(t, err)
	_, err = booking.RunGuest(ctx, node, "ann", guest{afterQuote: failWith(declined{})}, cast, 3, lcc.WithConversation("b1"))
	if !errors.Is(err, lcc.ErrParked) {
		t.Fatalf("got the error %v, want ErrParked", err)
	}
	r.wantSeries(t, "lcc.handler.retries", series{"lcc.method=AfterQuote,lcc.protocol=booking,lcc.role=guest": 2})
	r.wantSeries(t, "lcc.conversation.ended", nil)

	// The count comes from the store, so a node that has run nothing reports it too.
	watcher := newRecorder()
	other := watcher.durableNode(t, server)
	stop := watcher.Watch(other)
	watcher.awaitParked(ctx, t, 1)
	watcher.wantSeries(t, "lcc.conversation.live", series{"": 0})
	stop()
	stop = watcher.Watch(other, "ritz")
	watcher.wantSeries(t, "lcc.conversation.parked", series{"": 0})
	stop()
	defer watcher.Watch(other, "ann")()
	watcher.wantSeries(t, "lcc.conversation.parked", series{"": 1})

	// A new worker tries the parked machine by itself, so the gate keeps it from ending before Resume.
	quoted := newGate()
	_, err = booking.HostGuest(ctx, node, "ann", guest{afterQuote: quoted.hold})
	must(t, err)
	must(t, node.Resume(ctx, "b1"))
	close(quoted.opened)
	watcher.awaitParked(ctx, t, 0)
}

// awaitParked polls, because listings may lag behind the machines.
func (r *recorder) awaitParked(ctx context.Context, t *testing.T, want int64) {
	t.Helper()
	for !maps.Equal(r.series(t, "lcc.conversation.parked"), series{"": want}) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			t.Fatalf("got %v parked, want %d", r.series(t, "lcc.conversation.parked"), want)
		}
	}
}
