package lcc_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/machine"
)

var smallMailbox = lcc.WithLimits(lcc.Limits{Mailbox: 4})

func TestAFastSenderIsHeldBack(t *testing.T) {
	onBoth(t, func(w *world) {
		var sent, taken atomic.Int32
		w.serve(announcer, "bob", send("ann", ping, 1), do(func() {
			if ahead := sent.Add(1) - taken.Load(); ahead > 5 {
				w.Errorf("the sender is %d messages ahead", ahead)
			}
		}), repeat(2, 200))
		work := do(func() { taken.Add(1); time.Sleep(time.Second) })
		w.with(smallMailbox).succeeds(slices.Repeat([]int{1}, 200), receive(ping, from("bob")), work, repeat(2, 200))
		w.ended("bob", nil)
	})
}

func TestAMailboxThatCannotDrainFailsTheSender(t *testing.T) {
	for name, tc := range map[string]struct {
		to  lcc.ID
		bob []step
	}{
		"the receiver waits": {"bob", echo},
		"itself":             {"ann", nil},
	} {
		t.Run(name, func(t *testing.T) {
			onAll(t, func(w *world) {
				w.serve(server, "bob", tc.bob...)
				w.with(smallMailbox).fails(lcc.ErrMailboxFull, send(tc.to, noise, 0), repeat(1, 0))
			})
		})
	}
}

func TestACycleOfHeldSendersIsBroken(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve(server, "bob", send("ann", noise, 0), repeat(1, 1000))
		w.with(smallMailbox).fails(lcc.ErrPeerFailed, send("bob", noise, 0), repeat(1, 1000), receive(ping, from("bob")))
		w.ended("bob", lcc.ErrMailboxFull)
	})
}

func TestTheEndOfAReceiverReleasesItsSenders(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob", do(func() { time.Sleep(time.Second) }))
		w.with(smallMailbox).succeeds(nil, send("bob", noise, 0), repeat(1, 1000))
	})
}

func TestSizeAndStackLimits(t *testing.T) {
	sendText := func(size int) step {
		return func(m *script) (bool, error) {
			return true, machine.Send(m.Core, client, m.Peer("ann"), noise, &body{text: strings.Repeat("x", size)})
		}
	}
	nest := func(depth int) step { return func(m *script) (bool, error) { return true, m.CheckStack(depth) } }
	limits := lcc.WithLimits(lcc.Limits{MessageSize: 10, Stack: 5})
	onBoth(t, func(w *world) {
		w.succeeds(nil, sendText(1<<20), nest(100_000))
		w.with(limits).succeeds(nil, sendText(10), nest(5))
		w.with(limits).fails(lcc.ErrMessageSize, sendText(11))
		w.want(w.with(limits).fails(lcc.ErrStackDepth, nest(6)), lcc.ErrLimit)
	})
}

func TestTheLimitOnConversations(t *testing.T) {
	one := lcc.WithLimits(lcc.Limits{Conversations: 1})
	onAll(t, func(w *world) {
		h := w.start(sleep(time.Second))
		w.with(one).fails(lcc.ErrTooManyConversations)
		w.want(w.wait(h), nil)
		w.with(one).succeeds(nil)
	})
}

func TestTheLimitOnAge(t *testing.T) {
	onAll(t, func(w *world) {
		w.succeeds([]int{-1, -1}, sleep(45*24*time.Hour), sleep(time.Second))
		hour := lcc.WithLimits(lcc.Limits{Age: time.Hour})
		w.with(hour).succeeds([]int{-1}, sleep(59*time.Minute))
		w.with(hour).fails(lcc.ErrTooOld, sleep(64*time.Minute))
	})
}

func TestAFailureEndsTheExcuseFromTheDefaultLimits(t *testing.T) {
	// On a network, the heartbeats of so many hours take seconds to simulate.
	testutil.Size(onBoth, onAll)(t, func(w *world) {
		w.serve(announcer, "bob", func(*script) (bool, error) { return false, context.Canceled })
		w.fails(lcc.ErrTooOld, sleep(12*time.Hour), repeat(1, 0))
	})
}

func TestAWaitForAWakeOutlastsTheDefaultLimits(t *testing.T) {
	onConcurrent(t, func(w *world) {
		var ready atomic.Bool
		h := w.start(func(m *script) (bool, error) {
			if ready.Load() {
				return true, nil
			}
			return false, m.AwaitRetry()
		}, sleep(time.Second))
		time.Sleep(50 * 24 * time.Hour)
		ready.Store(true)
		h.Wake()
		w.want(w.wait(h), nil)
	})
}

func TestCloseLetsThePeersOfASuccessfulStarterFinish(t *testing.T) {
	onConcurrent(t, func(w *world) {
		w.serve(server, "bob", receiveIdly(ping), sleep(time.Second))
		w.succeeds(nil, send("bob", ping, 1))
		w.want(w.node.Close(), nil)
		w.ended("bob", nil)
	})
}

func TestCloseSaysWhatItHasCutShort(t *testing.T) {
	onNode(t, func(w *world) {
		w.serve(server, "bob", receiveIdly(ping), block)
		w.succeeds(nil, send("bob", ping, 1))
		w.want(w.node.Close(), lcc.ErrClosed)
		w.ended("bob", lcc.ErrClosed)
	})
}

func TestTheLimitOnIdleness(t *testing.T) {
	minute := lcc.WithLimits(lcc.Limits{Idle: time.Minute})
	onConcurrent(t, func(w *world) {
		for _, stuck := range []step{waitForWake, block} {
			start := time.Now()
			w.with(minute).fails(lcc.ErrIdleTooLong, sleep(time.Hour), stuck)
			if idle := time.Since(start) - time.Hour; idle < time.Minute || idle > time.Minute*17/16 {
				w.Errorf("it failed after being idle for %v", idle)
			}
		}
	})
}

func TestAStateThatSendsToSeveralAgentsIsHeldBackByEach(t *testing.T) {
	onNode(t, func(w *world) {
		w.serve(server, "bob", block)
		w.serve(server, "cat", receiveIdly(ping), do(func() { time.Sleep(time.Second) }), repeat(2, 0))
		var sentToBob atomic.Int32
		toBoth := func(m *script) (bool, error) {
			sentToBob.Add(1)
			send("bob", ping, 1)(m)
			send("cat", ping, 1)(m)
			return send("cat", ping, 1)(m)
		}
		w.with(smallMailbox).start(toBoth, repeat(1, 2000))
		time.Sleep(time.Hour)
		if n := sentToBob.Load(); n > 200 { // the limit, and what a few steps send
			w.Errorf("bob, who reads nothing, was sent %d messages", n)
		}
		w.node.Close()
	})
}

func TestAReceiverThatIsCancelledBeforeItsFirstStepReleasesItsSenders(t *testing.T) {
	onNode(t, func(w *world) {
		ctx, cancel := context.WithCancel(w.Context())
		w.with(lcc.WithCancelPeers()).serve(server, "cat", echo...)
		w.serve(announcer, "bob", func(m *script) (bool, error) {
			cancel()
			for range 5 {
				send("cat", ping, 1)(m)
			}
			return true, nil
		})
		_, err := w.with(smallMailbox).runIn(ctx, repeat(0, 0))
		w.want(err, context.Canceled)
		w.ended("bob", nil)
	})
}

func TestWhatOneStepSendsMayPassTheMailboxLimit(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve(announcer, "bob", send("ann", noise, 0), repeat(1, 10), send("ann", ping, 1))
		w.with(smallMailbox).succeeds([]int{1}, receive(ping, from("bob")))
		w.ended("bob", nil)
	})
}
