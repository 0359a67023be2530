package lcc_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/machine"
)

const patience = 30 * time.Second

// Whichever packet is lost, every machine ends soon, and none with a wrong result.
func TestVolatileLossFailsTheConversation(t *testing.T) {
	for lose, lost := 1, true; lost; lose++ {
		onFakeNetwork(t, false, func(t *testing.T, r *fakeNetwork) {
			var victim string
			r.delays = func(p lcc.Packet) []time.Duration {
				if r.sends == lose {
					victim = string(p.Data)
					return nil
				}
				return []time.Duration{0}
			}
			m, p := newMarket(t), r.start()
			m.serve(p, bidders...)
			began := time.Now()
			result, err := m.run(p, "c")
			if took := time.Since(began); took > patience || err == nil && len(result.Reports) != 1 || err != nil && !errors.Is(err, lcc.ErrLost) {
				t.Errorf("got %v and %v after %v", result, err, took)
			}
			r.pass(patience)
			r.locked(func() { lost = victim != "" })
			if n := p.Conversations(); n != 0 || t.Failed() {
				t.Errorf("%d conversations are left after losing %s", n, victim)
			}
		})
	}
}

// The packet between two agents of which neither is the starter is the last that its sender sends.
func TestVolatileLossBetweenPeers(t *testing.T) {
	onFakeNetwork(t, false, func(t *testing.T, r *fakeNetwork) {
		r.delays = func(p lcc.Packet) []time.Duration {
			if p.From == "bob" && p.To == "cat" && strings.Contains(string(p.Data), "noise") {
				return nil
			}
			return []time.Duration{0}
		}
		newWorld(t, r.start().Node).try(func(w *world) {
			w.serve(server, "bob", receiveIdly(ping), send("cat", noise, 1))
			w.serve(server, "cat", receiveIdly(noise), send("ann", pong, 1))
			began := time.Now()
			w.fails(lcc.ErrLost, send("bob", ping, 1), receive(pong, from("cat")))
			if took := time.Since(began); took > patience {
				t.Errorf("took %v", took)
			}
			r.pass(patience)
		})
	})
}

func TestVolatilePeerThatIsAbsentOrDies(t *testing.T) {
	for _, dies := range []bool{false, true} {
		onFakeNetwork(t, false, func(t *testing.T, r *fakeNetwork) {
			m, sellers := newMarket(t), r.start()
			m.idle = func() bool { return true }
			m.serve(sellers, "air", "road")
			want := time.Now().Add(patience)
			if dies {
				doomed := r.start()
				m.serve(doomed, "rail")
				time.AfterFunc(time.Hour, doomed.crash)
				want = want.Add(time.Hour)
			}
			if _, err := m.run(r.start(), "c"); !errors.Is(err, lcc.ErrLost) || time.Until(want) > patience || time.Now().After(want) {
				t.Errorf("got %v, with %v to spare", err, time.Until(want))
			}
			r.wantClean()
		})
	}
}

// The second conversation runs in the memory of the first, and with its timers.
func TestVolatileSessionThatIsUsedAgain(t *testing.T) {
	onFakeNetwork(t, false, func(t *testing.T, r *fakeNetwork) {
		var waits atomic.Bool
		m, buyers, sellers := newMarket(t), r.start(), r.start()
		m.idle = waits.Load
		m.serve(sellers, bidders...)
		start := func(id string) *lcc.Handle[contractnet.ManagerResult] {
			handle, err := m.start(t.Context(), buyers, id)
			if err != nil {
				t.Fatal(err)
			}
			r.pass(time.Second)
			return handle
		}
		first := start("first")
		m.wantCompleted("first")
		waits.Store(true)
		second := start("second")
		first.Cancel()
		r.pass(time.Second)
		sellers.crash()
		crashed := time.Now()
		if _, err := second.Wait(t.Context()); !errors.Is(err, lcc.ErrLost) || time.Since(crashed) > patience {
			t.Errorf("got %v after %v, want %v", err, time.Since(crashed), lcc.ErrLost)
		}
	})
}

func TestASlowPeerIsNotLost(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *fakeNetwork) {
		m, p := newMarket(t), r.start()
		m.hook = func(context.Context, string) error {
			time.Sleep(5 * time.Minute)
			return nil
		}
		m.serve(p, bidders...)
		m.mustRun(p, "c")
		r.pass(time.Hour)
		r.wantClean()
		m.wantCompleted("c")
	})
}

func TestAFastSenderIsSlowedDown(t *testing.T) {
	const messages, window = 1500, 600
	inBothModes(t, func(t *testing.T, r *fakeNetwork) {
		r.shuffle(1)
		newWorld(t, r.start().Node).try(func(w *world) {
			var sent, taken, lead atomic.Int32
			count := do(func() { lead.Store(max(lead.Load(), sent.Add(1)-taken.Load())) })
			next := func(m *script) (bool, error) {
				return true, machine.Send(m.Core, server, m.Peer("bob"), ping, &body{n: m.count[0]})
			}
			inOrder := func(m *script) (bool, error) {
				if want := int(taken.Add(1)) - 1; m.got[0] != want {
					return false, fmt.Errorf("got message %d, want %d", m.got[0], want)
				}
				m.got = nil
				time.Sleep(100 * time.Millisecond)
				return true, nil
			}
			w.serve(server, "bob", receive(ping, from("ann")), inOrder, repeat(2, messages), send("ann", pong, 1))
			w.succeeds([]int{1}, next, count, repeat(2, messages), receive(pong, from("bob")))
			if lead.Load() > window {
				t.Errorf("the sender was %d messages ahead", lead.Load())
			}
			r.wantClean()
		})
	})
}

func TestSendersThatHoldEachOtherBackFail(t *testing.T) {
	onNetworks(t, func(w *world) {
		w.serve(server, "bob", send("ann", noise, 0), repeat(1, 0))
		_, err := w.with(smallMailbox).run(send("bob", noise, 0), repeat(1, 5000), receive(ping, from("bob")))
		if !errors.Is(err, lcc.ErrMailboxFull) {
			w.want(err, lcc.ErrPeerFailed)
			w.ended("bob", lcc.ErrMailboxFull)
		}
		w.node.Close()
	})
}

func TestMailBeatsATimerThatWasDueLater(t *testing.T) {
	onNetworks(t, func(w *world) {
		w.serve(announcer, "bob", sleep(time.Second), send("ann", ping, 1))
		deadline := time.Now().Add(time.Minute)
		w.succeeds([]int{1}, do(func() { time.Sleep(time.Hour) }), func(m *script) (bool, error) {
			return m.take(ping) || m.TimedOut(deadline), nil
		})
	})
}

func TestBadPacketsAreSetAside(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *fakeNetwork) {
		m, p := newMarket(t), r.start()
		var ready atomic.Bool
		m.idle = func() bool { return !ready.Load() }
		m.serve(p, bidders...)
		h, err := m.start(t.Context(), p, "c")
		if err != nil {
			t.Fatal(err)
		}
		began := time.Now().UnixMicro()
		r.pass(time.Second)
		letter := func(conversation, rest string) string {
			return fmt.Sprintf(`{"format":1,"conversation":%q,"began":%d,%s}`, conversation, began, rest)
		}
		message := func(seq int, text string) string {
			return letter("c", fmt.Sprintf(`"seq":%d,"messages":[%s]`, seq, text))
		}
		opening := func(conversation, cast string) string {
			return letter(conversation, `"opening":{"starter":"boss","cast":`+cast+`},"seq":1,"end":"failed"`)
		}
		// A cast that names no version could be one that another version reads, and would be kept.
		machines, err := p.Inspect(t.Context(), "c", "boss")
		wantError(t, err, nil)
		version := map[string]string{backend.VersionHeader: machines[0].Version}
		const inform = `{"name":"inform/1","args":{"Result":1}}`
		for _, bad := range []struct {
			from, to   lcc.ID
			text, want string
		}{
			{"rail", "boss", ``, "want '{'"},
			{"rail", "boss", `{"format":1,"conversation":"c`, "ends too soon"},
			{"rail", "boss", message(2, inform) + "}", "nothing more"},
			{"rail", "boss", strings.Repeat(" ", mostBytes) + message(2, inform), "the limit is"},
			{"rail", "boss", strings.Replace(message(2, inform), `:1,`, `:2,`, 1), "got format 2"},
			{"rail", "boss", letter("c", `"colour":1`), "unknown key"},
			{"rail", "boss", letter("c", `"seq":-1,"end":"failed"`), "whole number"},
			{"rail", "boss", message(2, `{"name":"bribe/0"}`), "no message"},
			{"rail", "boss", message(2, `{"name":"cancel/0"}`), "the role bidder does not send cancel/0"},
			{"rail", "boss", message(2, `{"name":"inform/1","args":{}}`), "Result is missing"},
			{"rail", "boss", message(2, `{"name":"inform/1","args":{"Result":1,"Tip":2}}`), "unknown key"},
			{"rail", "boss", message(2, `{"name":"inform/1","as":"manager","args":{"Result":1}}`), "does not play"},
			{"rail", "boss", message(2, `{"name":"inform/1","args":{"Result":`+strings.Repeat("[", 1e5)+strings.Repeat("]", 1e5)+`}}`), "Result"},
			{"rail", "boss", message(1e9, inform), "far from"},
			{"rail", "boss", message(1, inform+","+inform), "overlaps"},
			{"air", "boss", message(3, inform), "after its sender's end"},
			{"sea", "boss", message(1, inform), "not in the cast"},
			{"air", "rail", message(1, `{"name":"cancel/0"}`), "receives nothing from"},
			{"air", "rail", letter("c", `"over":"finished"`), "only the starter"},
			{"rail", "boss", letter("c", `"timer":1`), "the agent itself"},
			{"boss", "rail", opening("c", `{"manager":["boss"],"bidder":["rail"]}`), "differs"},
			{"boss", "rail", opening("d", `{"manager":["boss","rail"]}`), "at most 1"},
			{"boss", "rail", opening("d", `{"manager":["boss"],"bidder":["air"]}`), "receiver is not in it"},
			{"boss", "rail", opening("d", `{"manager":["boss"],"judge":["rail"]}`), "no role"},
			{"sea", "rail", opening("d", `{"manager":["boss"],"bidder":["rail"]}`), "not in the cast"},
			{"boss", "rail", letter("d", `"seq":1,"end":"failed"`), "unknown"},
		} {
			r.deliver(lcc.Packet{Protocol: "contractnet", From: bad.from, To: bad.to, Headers: version, Data: []byte(bad.text)})
			r.pass(0)
			r.locked(func() {
				if len(r.rejected) != 1 || len(r.setAside) != 1 || !errors.Is(r.rejected[0], lcc.ErrBadPacket) ||
					!strings.Contains(r.rejected[0].Error(), bad.want) {
					t.Errorf("%.150s: got %.200v, want %q", bad.text, r.rejected, bad.want)
				}
				r.rejected, r.setAside = nil, nil
			})
		}
		ready.Store(true)
		p.Wake("c", "rail")
		if _, err := h.Wait(t.Context()); err != nil {
			t.Error(err)
		}
		r.wantClean()
		m.wantCompleted("c")
	})
}

func TestALateMessageStartsNoMachine(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *fakeNetwork) {
		r.keepsLog = true
		m, p := newMarket(t), r.start()
		m.serve(p, bidders...)
		m.mustRun(p, "c")
		if r.pass(time.Second); r.durable {
			p.crash()
			m.serve(r.start(), "boss", "air", "rail", "road")
			r.pass(time.Hour)
		}
		runs, ends := m.runs, m.ends
		for _, packet := range slices.Clone(r.log) {
			r.deliver(packet)
		}
		if r.wantClean(); m.runs-runs != m.ends-ends {
			t.Errorf("%d handlers were called", m.runs-runs)
		}
	})
}

func TestALargeCastIsSentOnceToEach(t *testing.T) {
	const size = 300
	inBothModes(t, func(t *testing.T, r *fakeNetwork) {
		r.keepsLog = true
		m, p, cast := newMarket(t), r.start(), []lcc.ID{"rail"}
		for len(cast) < size {
			cast = append(cast, lcc.ID(fmt.Sprint("a bidder with a long name.", len(cast))))
		}
		m.serve(p, cast...)
		if _, err := m.runWith(p, cast); err != nil {
			t.Fatal(err)
		}
		r.wantClean()
		openings := len(slices.DeleteFunc(r.log, func(p lcc.Packet) bool { return len(p.Data) < 10*size }))
		if openings != size || r.sends > 7*size {
			t.Errorf("%d of %d packets hold the cast", openings, r.sends)
		}
	})
}

func TestTypesThatCannotTravelAreRefused(t *testing.T) {
	mail := &machine.Mail[leakyBody]{Kinds: []machine.Kind{ping}}
	leaky := &machine.Protocol{Name: "leaky", Messages: chat.Messages, Roles: []machine.RoleSpec{
		client: {Name: "client", Mail: mail},
		server: {Name: "server", Mail: mail},
	}}
	inBothModes(t, func(t *testing.T, r *fakeNetwork) {
		node := r.start().Node
		_, err := lcc.Serve(t.Context(), node, leaky, server, "bob", build(), nil)
		wantError(t, err, lcc.ErrNotPortable)
		_, err = lcc.Run[[]int](t.Context(), node, leaky, client, "ann", nil, build(), nil)
		wantError(t, err, lcc.ErrNotPortable)
		_, err = lcc.Run[[]int](t.Context(), node, chat, client, "ann", nil, func(c *machine.Core) (machine.Logic, error) {
			return &hoarder{script: script{Core: c}}, nil
		}, nil)
		if errors.Is(err, lcc.ErrNotPortable) != r.durable {
			t.Errorf("got %v for a variable that cannot be stored", err)
		}
	})
}

type leakyBody struct{ body }

func (b *leakyBody) Visit(_ machine.Kind, visit machine.Visitor) { visit("Body", &b.body) }

type hoarder struct {
	script
	pipe chan int
}

func (h *hoarder) Visit(visit machine.Visitor) { visit("Pipe", &h.pipe) }

var waiting = flag.Int("waiting", testutil.Size(500, 2000), "the number of conversations in TestWaitingConversationsAreCheap")

func TestWaitingConversationsAreCheap(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *fakeNetwork) {
		heap := func() int {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // pools are emptied only by the second collection
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc)
		}
		buyers, sellers := r.start(), r.start()
		var ready atomic.Bool
		m := &market{t: t, idle: func() bool { return !ready.Load() }}
		m.serve(sellers, "rail")
		goroutines, before := runtime.NumGoroutine(), heap()
		for i := range *waiting {
			if _, err := m.startWith(context.Background(), buyers, fmt.Sprint(i), []lcc.ID{"rail"}); err != nil {
				t.Fatal(err)
			}
		}
		r.pass(900 * time.Millisecond)
		if more := runtime.NumGoroutine() - goroutines; more > 10 || buyers.Conversations() != *waiting {
			t.Errorf("%d conversations wait, with %d goroutines", buyers.Conversations(), more)
		}
		stored := 0
		for _, s := range r.snapshots {
			stored += len(s.data)
		}
		each := (heap() - before) / *waiting
		t.Logf("a conversation of two takes %d bytes of heap, with the network's and the store's; its snapshots take %d", each, stored / *waiting)
		if each > 20<<10 {
			t.Errorf("a conversation takes %d bytes", each)
		}
		ready.Store(true)
		for i := range *waiting {
			sellers.Wake(fmt.Sprint(i), "rail")
		}
		r.wantClean()
	})
}
