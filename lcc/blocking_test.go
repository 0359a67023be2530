package lcc_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// A node spares itself goroutines for a role whose handlers have always returned at once.
// These tests run in virtual time, so each delay is exact.

// poll has n servers each call a handler before they answer. It returns a function that holds
// one conversation with them, and gives the time that it took.
func poll(w *world, n int, handler func(context.Context)) func() time.Duration {
	var steps []step
	for i := range n {
		id := lcc.ID(fmt.Sprint("server", i))
		w.serve(server, id, receiveIdly(ping), call(func(ctx context.Context) error { handler(ctx); return nil }), reply)
		steps = append(steps, send(id, ping, 1))
	}
	steps = append(steps, slices.Repeat([]step{receive(pong, fromAny(server))}, n)...)
	return func() time.Duration {
		began := time.Now()
		w.succeeds(slices.Repeat([]int{1}, n), steps...)
		return time.Since(began)
	}
}

func TestHandlersThatBlockRunSideBySideFromTheStart(t *testing.T) {
	onNode(t, func(w *world) {
		converse := poll(w, 20, func(context.Context) { time.Sleep(time.Second) })
		for range 200 {
			if took := converse(); took != time.Second {
				w.Fatalf("a conversation took %v", took)
			}
		}
	})
}

func TestAHandlerThatBlocksAfterManyQuickCallsDelaysItsPeersOnceAndBriefly(t *testing.T) {
	onNode(t, func(w *world) {
		var slow atomic.Bool
		converse := poll(w, 20, func(context.Context) {
			if slow.Load() {
				time.Sleep(time.Second)
			}
		})
		for range 3 { // trust is won again after each surprise
			slow.Store(false)
			for range 200 {
				converse()
			}
			slow.Store(true)
			if delay := converse() - time.Second; delay <= 0 || delay > 2*time.Millisecond {
				w.Errorf("the first slow conversation was delayed by %v", delay)
			}
			if delay := converse() - time.Second; delay != 0 {
				w.Errorf("the second was delayed by %v", delay)
			}
		}
	})
}

func TestRunObeysItsContextWhileATrustedPeerBlocks(t *testing.T) {
	onNode(t, func(w *world) {
		var slow atomic.Bool
		release := make(chan struct{})
		defer close(release)
		converse := poll(w, 20, func(context.Context) {
			if slow.Load() {
				<-release
			}
		})
		for range 200 {
			converse()
		}
		slow.Store(true)
		ctx, cancel := context.WithTimeout(w.Context(), 100*time.Microsecond)
		defer cancel()
		began := time.Now()
		_, err := w.runIn(ctx, ask("server0", 1)...)
		w.want(err, context.DeadlineExceeded)
		if took := time.Since(began); took != 100*time.Microsecond {
			w.Errorf("Run returned after %v", took)
		}
	})
}

func TestAnObserverMayBlockAndCallTheNode(t *testing.T) {
	onNode(t, func(w *world) {
		observer := lcc.ObserverFunc(func(e lcc.Event) {
			w.node.Wake(e.Conversation, e.Agent)
			if e.Agent == "bob" && e.Kind == lcc.Received {
				time.Sleep(time.Hour)
			}
		})
		w.serve(server, "bob", receiveIdly(ping))
		w.serve(server, "cat", echo...)
		began := time.Now()
		w.with(lcc.WithObserver(observer)).succeeds([]int{2}, send("bob", ping, 1), send("cat", ping, 2), receive(pong, from("cat")))
		if took := time.Since(began); took != 0 {
			w.Errorf("it took %v", took)
		}
		time.Sleep(time.Hour)
	})
}

func TestCallsThatBlockForLessThanTheWatchdogsPeriodAreNoticed(t *testing.T) {
	for _, pause := range []time.Duration{330 * time.Microsecond, 900 * time.Microsecond} {
		onNode(t, func(w *world) {
			var slow atomic.Bool
			converse := poll(w, 50, func(context.Context) {
				if slow.Load() {
					time.Sleep(pause)
				}
			})
			for range 100 {
				converse()
			}
			slow.Store(true)
			converse()
			if took := converse(); took != pause {
				w.Errorf("calls of %v: the second slow conversation took %v", pause, took)
			}
		})
	}
}

func TestAMachineThatLoopsWithoutAHandlerLetsOthersIn(t *testing.T) {
	// A busy goroutine stops the clock of a synctest bubble, so this runs in real time.
	w := newWorld(t, lcc.NewNode(quiet))
	w.serve(announcer, "bob", repeat(0, 0))
	w.succeeds([]int{-1}, do(func() { time.Sleep(time.Millisecond) }), sleep(time.Millisecond))
	w.node.Close()
	if got := w.ends["bob"]; len(got) != 1 || !errors.Is(got[0], lcc.ErrClosed) {
		t.Errorf("bob ended with %v", got)
	}
}

func TestABurstOfConversationsDoesNotWinTrustForARoleThatBlocks(t *testing.T) {
	onNode(t, func(w *world) {
		var steps []step
		for _, id := range []lcc.ID{"bob", "cat", "dan"} {
			w.serve(server, id, receiveIdly(ping), do(func() {}), do(func() { time.Sleep(time.Second) }), reply)
			steps = append(steps, send(id, ping, 1))
		}
		steps = append(steps, slices.Repeat([]step{receive(pong, fromAny(server))}, 3)...)
		began := time.Now()
		var handles []*lcc.Handle[[]int]
		for range 700 {
			handles = append(handles, w.start(steps...))
		}
		for _, h := range handles {
			w.want(w.wait(h), nil)
		}
		if took := time.Since(began); took != time.Second {
			w.Errorf("they took %v", took)
		}
	})
}
