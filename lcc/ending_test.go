package lcc_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/machine"
)

func TestIdleMachinesEndWithTheConversation(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob", echo...)
		w.serve(server, "unasked", echo...)
		w.succeeds([]int{1, 2}, slices.Concat(ask("bob", 1), ask("bob", 2))...)
		w.ended("ann", nil)
		w.ended("bob", nil)
		w.ended("unasked")
	})
}

func TestAnEagerRoleSpeaksFirst(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(announcer, "eve", send("ann", ping, 7))
		w.succeeds([]int{7}, receiveIdly(ping), repeat(1, 0))
	})
}

func TestAMessageToAnEndedAgentIsDiscarded(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob", receiveIdly(ping))
		w.succeeds([]int{-1}, send("bob", ping, 1), sleep(time.Second), send("bob", ping, 2))
		w.ended("bob", nil)
	})
}

func TestAFailureEndsOneMachineAndIsReportedToItsPeers(t *testing.T) {
	for name, tc := range map[string]struct {
		step step
		want error
	}{
		"error":       {fail, errBoom},
		"panic":       {do(func() { panic("boom") }), lcc.ErrPanic},
		"panic error": {do(func() { panic(errBoom) }), errBoom},
		"unmet":       {func(m *script) (bool, error) { return false, m.Unmet("boom") }, lcc.ErrUnmet},
		"no source":   {receive(noise, func(m *script) machine.Source { return from("ann")(m).If(false) }), lcc.ErrUnmet},
		"stranger":    {send("boom", ping, 0), lcc.ErrCast},
	} {
		t.Run(name, func(t *testing.T) {
			onAll(t, func(w *world) {
				w.serve(server, "bob", receiveIdly(ping), reply, tc.step)
				w.serve(server, "cat", echo...)
				got, err := w.run(slices.Concat(ask("bob", 1), ask("cat", 2), ask("bob", 3))...)
				w.want(err, lcc.ErrPeerFailed)
				if text := err.Error(); !slices.Equal(got, []int{1, 2}) ||
					!strings.Contains(text, `"bob" failed`) || strings.Contains(text, "boom") {
					w.Errorf("got %v, %v", got, err)
				}
				w.ended("bob", tc.want)
				w.ended("cat", nil)
			})
		})
	}
}

func TestGoexitEndsOneMachine(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob", receiveIdly(ping), do(runtime.Goexit))
		go w.run(ask("bob", 1)...) // inline, this is the goroutine that exits
		w.ended("bob", lcc.ErrPanic)
		w.ended("ann", lcc.ErrPeerFailed)
	})
}

func TestAnErrorSaysWhereItHappened(t *testing.T) {
	onAll(t, func(w *world) {
		err := w.with(lcc.WithConversation("c1")).fails(errBoom, do(func() {}), fail)
		want := lcc.Error{Conversation: "c1", Agent: "ann", Role: "client", State: "Step1", Err: errBoom}
		if got, ok := errors.AsType[*lcc.Error](err); !ok || *got != want {
			w.Errorf("got %#v, want %#v", err, want)
		}
		if want := `lcc: client "ann" in state Step1, conversation c1: boom`; err.Error() != want {
			w.Errorf("got %s, want %s", err, want)
		}
	})
}

func TestAWaitFailsOnceEverySourceHasEnded(t *testing.T) {
	for name, sources := range map[string][]source{
		"ids":  {from("bob"), from("cat")},
		"role": {fromAny(announcer)},
		"both": {from("bob"), fromAny(machine.AnyRole), fromAny(clerk)},
	} {
		t.Run(name, func(t *testing.T) {
			onAll(t, func(w *world) {
				w.serve(announcer, "bob", fail)
				w.serve(announcer, "cat", sleep(time.Hour), send("ann", pong, 1))
				got, err := w.run(receive(pong, sources...), repeat(1, 0))
				w.want(err, lcc.ErrPeerEnded)
				if !slices.Equal(got, []int{1}) || !strings.HasSuffix(err.Error(), `"bob" failed; "cat" finished`) {
					w.Errorf("got %v, %v", got, err)
				}
			})
		})
	}
}

func TestTheLastOfARoleDoesNotWaitForItself(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(announcer, "bob", receive(ping, fromAny(announcer)))
		w.serve(announcer, "cat", sleep(time.Second))
		w.succeeds(nil)
		time.Sleep(time.Second)
		w.ended("bob", lcc.ErrPeerEnded)
	})
}

func TestAWaitForAnEndedPeerFailsWhileAnotherBlocks(t *testing.T) {
	for name, before := range map[string]step{"the peer ends later": sleep(0), "the peer has ended": sleep(time.Minute)} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(w *world) {
				w.serve(announcer, "bob", sleep(time.Second))
				w.serve(announcer, "cat", block)
				w.fails(lcc.ErrPeerEnded, append([]step{before}, ask("bob", 1)...)...)
				w.node.Close()
			})
		})
	}
}

func TestGoneFollowsTheLastMessage(t *testing.T) {
	untilGone := func(m *script) (bool, error) {
		if m.take(ping) {
			return false, nil
		}
		if m.Gone(m.Peer("bob")) && m.Gone(m.Peer("stranger")) {
			return true, nil
		}
		return false, m.Await()
	}
	onAll(t, func(w *world) {
		w.serve(announcer, "bob", send("ann", ping, 1), do(func() {}), repeat(2, 100))
		w.succeeds(slices.Repeat([]int{1}, 100), untilGone)
	})
}

func TestAnIdleStarterHearsOfAFailedPeer(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(announcer, "bob", fail)
		w.fails(lcc.ErrPeerFailed, receiveIdly(ping))
	})
}

func TestADeadlockFailsThoseWhoAreNotIdle(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(announcer, "bob", receive(ping, from("ann")))
		w.serve(announcer, "cat", echo...)
		err := w.fails(lcc.ErrDeadlock, receive(ping, from("bob")))
		w.ended("bob", lcc.ErrDeadlock)
		if !strings.HasSuffix(err.Error(), `the wait of "ann", "bob"`) || !strings.HasSuffix(w.ends["bob"][0].Error(), `"bob"`) {
			w.Errorf("got %q and %q, which must name who is stuck", err, w.ends["bob"][0])
		}
		w.ended("cat", nil)
	})
}

func TestAnInlineNodeDoesNotWaitForWake(t *testing.T) {
	inWorld(t, true, func(w *world) { w.fails(lcc.ErrDeadlock, waitForWake) })
}

func TestAHeartbeatLastsUntilSomebodyEnds(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(announcer, "bob", within(time.Minute, receiveIdly(noise)), send("ann", ping, 1), repeat(2, 0))
		w.succeeds([]int{1, 1, 1}, receiveIdly(ping), repeat(1, 3))
		w.ended("bob", nil)
	})
}

func TestAFactoryMayFailOrPanic(t *testing.T) {
	for _, f := range []machine.Factory{calling(func() error { return errBoom }), calling(func() error { panic(errBoom) })} {
		onAll(t, func(w *world) {
			w.serveWith(server, "bob", f)
			w.fails(lcc.ErrPeerFailed, ask("bob", 1)...)
		})
	}
}

func TestServedFailuresAreLoggedAndCrashesInEndContained(t *testing.T) {
	onAll(t, func(w *world) {
		var log bytes.Buffer
		w.with(lcc.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))).serve(announcer, "bob", fail)
		w.onEnd["bob"] = func(context.Context) { panic("bob's end") }
		w.onEnd["ann"] = func(context.Context) { panic("ann's end") }
		w.fails(lcc.ErrPanic)
		w.ended("ann", nil)
		w.ended("bob", errBoom)
		for _, want := range []string{"level=ERROR", "protocol=chat", "boom", "OnEnd: panic: bob's end", "stack="} {
			if !strings.Contains(log.String(), want) {
				w.Errorf("the log lacks %q:\n%s", want, &log)
			}
		}
	})
}

func TestWhatBlocksDelaysOnlyItsOwnMachine(t *testing.T) {
	onConcurrent(t, func(w *world) {
		release := make(chan struct{})
		defer close(release)
		w.serve(announcer, "handler", send("ann", noise, 5), do(func() { <-release }))
		w.serve(announcer, "end")
		w.onEnd["end"] = func(context.Context) { <-release }
		w.serveWith(announcer, "factory", calling(func() error {
			<-release
			return nil
		}))
		w.serve(server, "bob", echo...)
		start := time.Now()
		got, err := w.run(append(ask("bob", 1), sleep(time.Second),
			receive(noise, from("handler")), receive(ping, from("end")))...)
		w.want(err, lcc.ErrPeerEnded)
		if took := time.Since(start); !slices.Equal(got, []int{1, -1, 5}) || took != time.Second {
			w.Errorf("got %v after %v", got, took)
		}
	})
}

func TestAnEndWakesOnlyThoseWhoWaitForIt(t *testing.T) {
	const bidders = 300
	inWorld(t, true, func(w *world) {
		looks := 0
		wait := receive(ping, from("ann"), fromAny(announcer))
		var steps []step
		for i := range bidders {
			id := lcc.ID(fmt.Sprint("bidder", i))
			w.serve(announcer, id, func(m *script) (bool, error) { looks++; return wait(m) }, reply)
			steps = append(steps, ask(id, 1)...)
		}
		w.succeeds(slices.Repeat([]int{1}, bidders), steps...)
		if looks > 2*bidders {
			w.Errorf("%d bidders looked at their mail %d times", bidders, looks)
		}
	})
}

func TestCancellingReachesAServedMachineThatNeverWaits(t *testing.T) {
	onBoth(t, func(w *world) {
		ctx, cancel := context.WithCancel(w.Context())
		w.serve(announcer, "bob", do(func() {}), repeat(1, 1000), do(cancel), repeat(0, 0))
		_, err := w.with(lcc.WithCancelPeers()).runIn(ctx, receive(ping, from("bob")))
		w.want(err, context.Canceled)
		w.ended("bob", context.Canceled)
	})
}

func TestOnEndIsCalledAfterAnObserverHasPanicked(t *testing.T) {
	onAll(t, func(w *world) {
		observer := lcc.ObserverFunc(func(e lcc.Event) {
			if e.Kind == lcc.Ended {
				panic("observer")
			}
		})
		w.with(lcc.WithObserver(observer)).fails(lcc.ErrPanic, do(func() {}))
		w.ended("ann", lcc.ErrPanic)
	})
}

func TestObserversAreToldOfAFactoryThatFails(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serveWith(server, "bob", calling(func() error { return errBoom }))
		var seen atomic.Bool
		observer := lcc.ObserverFunc(func(e lcc.Event) {
			if e.Kind == lcc.Ended && e.Agent == "bob" && errors.Is(e.Err, errBoom) {
				seen.Store(true)
			}
		})
		w.with(lcc.WithObserver(observer)).fails(lcc.ErrPeerFailed, ask("bob", 1)...)
		synctest.Wait()
		if !seen.Load() {
			w.Error("no event tells of the failure")
		}
	})
}

func TestAPanicDuringGoexitFailsTheMachine(t *testing.T) {
	onNode(t, func(w *world) {
		w.fails(lcc.ErrPanic, do(func() {
			defer panic("cleanup")
			runtime.Goexit()
		}))
	})
}
