package lcc_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/machine"
)

// numbered sends the count of the repeat that follows it.
func numbered(to lcc.ID, kind machine.Kind) step {
	return func(m *script) (bool, error) {
		return true, machine.Send(m.Core, server, m.Peer(to), kind, &body{n: m.count[0]})
	}
}

// The reader takes nothing until all has been sent, and its process is replaced while it reads.
func TestUnreadMailDoesNotGrowASnapshotAndSurvivesARestart(t *testing.T) {
	const messages = 5000
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		largest := 0
		r.onCommit = func(key snapshotKey, s snapshot) {
			if key.Agent == "bob" {
				largest = max(largest, len(s.data))
			}
		}
		var ready atomic.Bool
		seen := make([]atomic.Int32, messages)
		inOrder := func(m *script) (bool, error) {
			if m.got[0] != m.count[0] {
				return false, fmt.Errorf("got message %d, want %d", m.got[0], m.count[0])
			}
			seen[m.got[0]].Add(1)
			m.got = nil
			time.Sleep(time.Millisecond)
			return true, nil
		}
		reader := []step{
			retryUntil(func(context.Context) bool { return ready.Load() }),
			receive(ping, from("ann")), inOrder, repeat(2, messages), send("ann", pong, 1),
		}
		first, w := r.start(), newWorld(t, r.start().Node)
		newWorld(t, first.Node).serve(server, "bob", reader...)
		w.cast[server].Many = []lcc.ID{"bob"}
		h := w.start(numbered("bob", ping), repeat(1, messages), receive(pong, from("bob")))
		r.pass(time.Minute)
		ready.Store(true)
		first.Wake(h.Conversation(), "bob")
		r.pass(messages / 2 * time.Millisecond)
		first.crash()
		newWorld(t, r.start().Node).serve(server, "bob", reader...)
		w.want(w.wait(h), nil)
		r.wantClean()
		if seen[0].Load() != 1 || seen[messages-1].Load() != 1 || largest > 32<<10 {
			t.Errorf("the first and last message were read %d and %d times, and a snapshot took %d bytes", seen[0].Load(), seen[messages-1].Load(), largest)
		}
	})
}

func TestAnUnreadableMessageIsHeldUntilAGoodOneReplacesIt(t *testing.T) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		m, p := newMarket(t), r.start()
		var ready atomic.Bool
		m.idle = func() bool { return !ready.Load() }
		m.serve(p, bidders...)
		began := time.Now().UnixMicro()
		h, err := m.start(t.Context(), p, "c")
		wantError(t, err, nil)
		r.pass(time.Second)
		r.inject("contractnet", "rail", "boss", fmt.Sprintf(`{"format":1,"conversation":"c","began":%d,"seq":2,"messages":[{"name":"bribe/0"}]}`, began))
		r.pass(time.Minute)
		r.locked(func() {
			if held := r.snapshots[snapshotKey{Protocol: "contractnet", Agent: "boss", Conversation: "c"}].journal; len(held) != 1 || len(r.rejected) != 1 {
				t.Errorf("the journal holds %q, and these were rejected: %v", held, r.rejected)
			}
			r.rejected = nil
		})
		ready.Store(true)
		p.Wake("c", "rail")
		_, err = h.Wait(t.Context())
		wantError(t, err, nil)
		r.wantClean()
	})
}

func TestMailBehindAnUnreadableFirstMessageCostsNothingWhileItWaits(t *testing.T) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		newMarket(t).serve(r.start(), "rail")
		loads := 0
		r.locked(func() {
			r.latency = func() time.Duration { return time.Millisecond }
			r.trace = func(line string) { loads += strings.Count(line, " loads ") }
		})
		began := time.Now().UnixMicro()
		for seq, name := range []string{"bribe/0", "cancel/0"} {
			r.inject("contractnet", "boss", "rail", fmt.Sprintf(`{"format":1,"conversation":"c","began":%d,`+
				`"opening":{"starter":"boss","cast":{"manager":["boss"],"bidder":["rail"]}},"seq":%d,"messages":[{"name":%q}]}`, began, seq+1, name))
			r.pass(5 * time.Second)
		}
		r.locked(func() {
			if held := r.snapshots[snapshotKey{Protocol: "contractnet", Agent: "rail", Conversation: "c"}]; len(held.journal) == 0 || loads > 10 {
				t.Errorf("the machine was loaded %d times, and its journal holds %q", loads, held.journal)
			}
		})
	})
}

func TestALastMessageThatNobodyGetsIsAnError(t *testing.T) {
	onFakeNetwork(t, false, func(t *testing.T, r *fakeNetwork) {
		newWorld(t, r.start().Node).try(func(w *world) {
			w.cast[server].Many = []lcc.ID{"bob"}
			w.fails(lcc.ErrLost, send("bob", ping, 1))
			other := newWorld(t, r.start().Node)
			other.serve(announcer, "bob") // which is not the role that it is asked in
			w.fails(lcc.ErrPeerFailed, send("bob", ping, 1))
			r.pass(patience)
		})
	})
}

func TestARunWaitsForNoHandlerOfItsLastMessage(t *testing.T) {
	onNetworks(t, func(w *world) {
		slow := do(func() { time.Sleep(time.Hour) })
		w.serve(server, "bob", receiveIdly(ping), slow, receive(ping, from("ann")), fail)
		for _, pause := range []time.Duration{0, time.Second} {
			began := time.Now()
			_, err := w.run(send("bob", ping, 1), sleep(pause), send("bob", ping, 2))
			if took := time.Since(began); err != nil || took > pause+patience/4 {
				w.Errorf("got %v after %v", err, took)
			}
		}
		time.Sleep(2 * time.Hour)
	})
}

func TestOnlyAPeerThatNobodyServesIsReported(t *testing.T) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		var logged strings.Builder
		r.locked(func() { r.logger = slog.New(slog.NewTextHandler(&logged, nil)) })
		w := newWorld(t, r.start().Node)
		w.serve(server, "bob", receiveIdly(ping), block)
		w.cast[server].Many = append(w.cast[server].Many, "cat")
		h := w.start(send("bob", ping, 1), send("cat", ping, 1), waitForWake)
		r.pass(time.Hour)
		if lines := slices.Collect(strings.Lines(logged.String())); len(lines) != 1 || !strings.Contains(lines[0], `\"cat\" has not`) || strings.Contains(lines[0], "bob") {
			t.Errorf("got the log %q", lines)
		}
		// A wake is no reason to wait for a peer that has never answered.
		if err := w.wait(h); !errors.Is(err, lcc.ErrIdleTooLong) {
			t.Errorf("got %v, want %v", err, lcc.ErrIdleTooLong)
		}
	})
}

// The receiver is away until all is stored, and has other work before it first waits for its deadline.
func TestMailThatWasStoredAfterADeadlineLosesToIt(t *testing.T) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		deadline := time.Now().Add(time.Minute)
		w := newWorld(t, r.start().Node)
		w.cast[server].Many = []lcc.ID{"bob"}
		w.start(send("bob", noise, 0), sleep(30*time.Second), send("bob", ping, 1), sleep(time.Minute), send("bob", ping, 2))
		r.pass(time.Hour)
		var got []int
		collect := func(m *script) (bool, error) {
			switch {
			case m.take(ping):
				return false, nil
			case m.TimedOut(deadline):
				got = m.got
				return true, nil
			}
			return false, m.Await()
		}
		work := []step{send("ann", pong, 0), do(func() {})}
		newWorld(t, r.start().Node).serve(server, "bob", slices.Concat([]step{receiveIdly(noise)}, work, work, []step{collect})...)
		r.wantClean()
		if !slices.Equal(got, []int{0, 1}) {
			t.Errorf("got %v, want only what came in time", got)
		}
	})
}

// The second message overtakes the first, so the receiver holds it before it knows of any deadline.
func TestMailThatCameBeforeItsTurnStillLosesToADeadline(t *testing.T) {
	for _, c := range []struct {
		name    string
		second  time.Duration // when it is stored
		restart bool          // while it is held
		want    []int
	}{
		{"in time", 30 * time.Second, false, []int{1, 2}},
		{"in time, with a restart", 30 * time.Second, true, []int{1, 2}},
		{"late", 2 * time.Minute, false, []int{1}},
		{"late, with a restart", 2 * time.Minute, true, []int{1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
				deadline := time.Now().Add(time.Minute)
				r.delays = func(p lcc.Packet) []time.Duration {
					if p.To == "bob" && strings.Contains(string(p.Data), `"seq":1,`) {
						return []time.Duration{10 * time.Minute}
					}
					return []time.Duration{0}
				}
				var got []int
				collect := func(m *script) (bool, error) {
					switch {
					case m.take(ping):
						return false, nil
					case m.TimedOut(deadline):
						got = m.got
						return true, nil
					}
					return false, m.Await()
				}
				receiver, w := r.start(), newWorld(t, r.start().Node)
				newWorld(t, receiver.Node).serve(server, "bob", collect)
				w.cast[server].Many = []lcc.ID{"bob"}
				w.start(send("bob", ping, 1), sleep(c.second), send("bob", ping, 2))
				r.pass(5 * time.Minute)
				if c.restart {
					receiver.crash()
					newWorld(t, r.start().Node).serve(server, "bob", collect)
				}
				r.pass(10 * time.Minute)
				r.wantClean()
				if !slices.Equal(got, c.want) {
					t.Errorf("got %v, want %v", got, c.want)
				}
			})
		})
	}
}
