package lcc_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/machine"
)

// byHand returns a machine, with its Core for feeding it.
func byHand(role machine.Role, id lcc.ID, steps ...step) (*lcc.Manual[[]int], *script) {
	return byHandWith(nil, role, id, steps...)
}

func byHandWith(opts []lcc.Option, role machine.Role, id lcc.ID, steps ...step) (*lcc.Manual[[]int], *script) {
	var m *script
	cast := []machine.Part{client: {One: "ann"}, server: {Many: []lcc.ID{"bob", "cat"}}, announcer: {One: "eve"}}
	manual := lcc.NewManual[[]int](chat, role, id, cast, func(c *machine.Core) (machine.Logic, error) {
		m = newScript(c, steps)
		return m, nil
	}, opts)
	return manual, m
}

func TestTheMailboxActsAsOneList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	_, m := byHand(client, "ann")
	var list []note
	for n := range 20_000 {
		if random.IntN(2) == 0 {
			kind := machine.Kind(random.IntN(3))
			wantError(t, machine.Receive(m.mail, "bob", kind, body{n: n}), nil)
			list = append(list, note{kind, n})
			continue
		}
		kinds := [][]machine.Kind{nil, {ping}, {noise}, {pong, ping}}[random.IntN(4)]
		wanted := func(e *machine.Envelope[body]) *machine.Envelope[body] {
			for e != nil && kinds != nil && !slices.Contains(kinds, e.Kind) {
				e = m.mail.Next(e, kinds...)
			}
			return e
		}
		e, taken := wanted(m.mail.Oldest()), false
		for i, want := range list {
			if kinds != nil && !slices.Contains(kinds, want.kind) {
				continue
			}
			if e == nil || (note{e.Kind, e.Body.n}) != want {
				t.Fatalf("the walk over %v is at %v, want %v", kinds, e, want)
			}
			if taken = random.IntN(3) == 0; taken {
				m.mail.Take(e)
				list = slices.Delete(list, i, i+1)
				break
			}
			e = wanted(m.mail.Next(e, kinds...))
		}
		if !taken && e != nil {
			t.Fatalf("the walk over %v goes on to %v", kinds, e)
		}
	}
}

func TestWhoPlaysARole(t *testing.T) {
	_, m := byHand(server, "bob")
	for role, want := range map[machine.Role]string{
		client:          "[ann] [ann] ann",
		server:          "[bob cat] [cat] cat",
		clerk:           "[bob cat eve] [cat eve] ",
		machine.AnyRole: "[ann bob cat eve] [ann cat eve] ",
	} {
		other, err := m.Other(role)
		if got := fmt.Sprintf("%v %v %v", m.Players(role), m.OtherPlayers(role), m.ID(other)); got != want || (err != nil) != (other == 0) {
			t.Errorf("role %d: got %q and %v, want %q", role, got, err, want)
		}
	}
	wantError(t, machine.Send(m.Core, clerk, m.Peer("eve"), ping, &body{}), nil)
	wantError(t, machine.Send(m.Core, porter, m.Peer("eve"), ping, &body{}), lcc.ErrCast)
}

func TestAliasesNameAnAgentOnlyWithinTheirClause(t *testing.T) {
	for _, tc := range []struct {
		from, as, to machine.Role
		want         string // sent as clerk and as porter; for clerk, for porter and for no alias
	}{
		{server, server, server, "false false true true true"},
		{server, clerk, clerk, "true false true false false"},
		{server, porter, machine.AnyRole, "false true true true true"},
		{announcer, announcer, porter, "true false false true false"},
	} {
		onAll(t, func(w *world) {
			w.serve(tc.from, "eve", func(m *script) (bool, error) {
				return true, machine.SendAs(m.Core, tc.as, tc.to, m.Peer("bob"), ping, &body{})
			})
			w.serve(server, "bob", func(m *script) (bool, error) {
				e := m.mail.Oldest()
				got := fmt.Sprint(m.mail.SentAs(e, clerk), m.mail.SentAs(e, porter),
					m.mail.AddressedTo(e, clerk), m.mail.AddressedTo(e, porter), m.mail.AddressedTo(e, machine.AnyRole))
				if got != tc.want {
					w.Errorf("%+v: got %s", tc, got)
				}
				return true, nil
			})
			w.succeeds(nil, send("eve", ping, 0))
			w.ended("bob", nil)
		})
	}
}

func TestAPeerIsNotGoneBeforeItsLastMessageHasBeenSeen(t *testing.T) {
	onNode(t, func(w *world) {
		w.serve(announcer, "bob", sleep(time.Second), send("ann", pong, 1))
		w.succeeds([]int{1}, func(m *script) (bool, error) {
			if m.take(pong) {
				return m.Gone(m.Peer("bob")), nil
			}
			m.BeginCall()
			time.Sleep(time.Minute)
			m.EndCall(nil)
			if m.Gone(m.Peer("bob")) {
				w.Error("bob is gone although his message has not been seen")
			}
			return false, m.Await()
		})
	})
}

func TestTimersFireInOrder(t *testing.T) {
	onAll(t, func(w *world) {
		for _, n := range []int{5, 2, 9, 1} {
			w.serve(announcer, lcc.ID(fmt.Sprint(n)), sleep(time.Duration(n)*time.Second), send("ann", ping, n))
		}
		next := within(3500*time.Millisecond, receive(ping, fromAny(announcer)))
		w.succeeds([]int{1, 2, 5, -1, 9}, next, repeat(1, 5))
	})
}

func TestVirtualTime(t *testing.T) {
	inWorld(t, true, func(w *world) {
		real, start := time.Now(), time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)
		w.with(lcc.WithStartTime(start)).succeeds([]int{-1}, sleep(time.Hour), func(m *script) (bool, error) {
			if now := m.Now(); !now.Equal(start.Add(time.Hour)) || !m.Passed(time.Time{}) || time.Since(real) != 0 {
				w.Errorf("it is %v, after %v of real time", now, time.Since(real))
			}
			return true, nil
		})
	})
}

func TestTraceSeesEachMessage(t *testing.T) {
	onBoth(t, func(w *world) {
		var got []string
		trace := lcc.WithTrace(func(t lcc.Trace) { got = append(got, t.Conversation+" "+t.String()) })
		w.serve(server, "bob", echo...)
		w.with(trace, lcc.WithConversation("c")).succeeds([]int{1}, ask("bob", 1)...)
		if want := []string{"c ann -> bob: ping(1)", "c bob -> ann: pong(1)"}; !slices.Equal(got, want) {
			w.Errorf("got %q, want %q", got, want)
		}
	})
}

// par runs each side in a lane of its own, from lane 1 up. With four sides the
// first is empty, and its lane is the parent of the last two.
func par(sides ...[]step) []step {
	join := func(m *script) (bool, error) { m.Join(); return false, nil }
	steps, starts := []step{nil}, []int(nil)
	for _, side := range sides {
		starts = append(starts, len(steps))
		steps = append(append(steps, side...), join)
	}
	steps[0] = func(m *script) (bool, error) {
		m.at[0] = len(steps)
		copy(m.at[1:], starts)
		m.Fork(1, 2)
		if len(sides) == 4 {
			m.ForkFrom(1, 3, 4)
		}
		return false, nil
	}
	return steps
}

func TestParEndsWhenAllItsSidesHave(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob", echo...)
		steps := par(nil, []step{sleep(time.Second), send("ann", noise, 2)},
			[]step{receive(noise, from("bob"))}, ask("bob", 1))
		w.succeeds([]int{1, -1, 2, 3}, append(steps, ask("bob", 3)...)...)
	})
}

func TestABusyLaneStarvesNoOther(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob")
		w.fails(errBoom, par([]step{send("bob", noise, 0), repeat(1, 0)}, []step{do(func() {}), fail})...)
		w.fails(lcc.ErrPeerEnded, par([]step{repeat(0, 0)}, ask("bob", 1))...)
		busySender := func(m *script) (bool, error) {
			return false, machine.Send(m.Core, server, m.Peer("bob"), noise, &body{})
		}
		w.fails(errBoom, par([]step{busySender}, []step{fail})...)
	})
}

func TestParIsIdleOnlyIfEverySideIs(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob")
		w.succeeds(nil, par([]step{receiveIdly(ping)}, []step{receiveIdly(pong)})...)
		w.fails(lcc.ErrDeadlock, par([]step{receiveIdly(ping)}, []step{receive(pong, from("bob"))})...)
	})
}

// rally returns a function that plays one conversation of some round trips.
func rally(tb testing.TB, node *lcc.Node) func(trips int) {
	volley := func(to lcc.ID, starts bool) step {
		return func(m *script) (bool, error) {
			if e := m.mail.Oldest(); e != nil {
				left := e.Body.n
				m.mail.Take(e)
				return left <= 1, machine.Send(m.Core, machine.AnyRole, m.Peer(to), ping, &body{n: left - 1})
			}
			if starts {
				return false, m.AwaitFrom(m.Peer(to))
			}
			return false, m.AwaitIdle()
		}
	}
	tb.Cleanup(func() { node.Close() })
	if _, err := lcc.Serve(tb.Context(), node, chat, server, "bob", build(volley("ann", false)), nil); err != nil {
		tb.Fatal(err)
	}
	cast, messages := []machine.Part{server: {One: "bob"}}, 0
	ann := build(func(m *script) (bool, error) {
		return true, machine.Send(m.Core, server, m.Peer("bob"), ping, &body{n: messages})
	}, volley("bob", true))
	return func(trips int) {
		messages = 2 * trips
		if _, err := lcc.Run[[]int](context.Background(), node, chat, client, "ann", cast, ann, nil); err != nil {
			tb.Fatal(err)
		}
	}
}

var nodeMakers = map[string]func(...lcc.Option) *lcc.Node{"node": lcc.NewNode, "inline": lcc.NewInline}

func TestMessagesAllocateNothing(t *testing.T) {
	for name, newNode := range nodeMakers {
		play := rally(t, newNode())
		if allocs := testing.AllocsPerRun(3, func() { play(10_000) }); allocs > 100 {
			t.Errorf("%s: 10,000 round trips made %v allocations", name, allocs)
		}
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	for name, newNode := range nodeMakers {
		b.Run(name, func(b *testing.B) { rally(b, newNode())(b.N) })
	}
}

func BenchmarkShortConversation(b *testing.B) {
	for name, newNode := range nodeMakers {
		b.Run(name, func(b *testing.B) {
			play := rally(b, newNode())
			for b.Loop() {
				play(1)
			}
		})
	}
}
