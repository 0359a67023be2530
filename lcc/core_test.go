package lcc_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// byHand returns a machine, with its Core for feeding it.
func byHand(role lcc.Role, id lcc.ID, steps ...step) (*lcc.Manual[[]int], *script) {
	m := &script{steps: steps}
	cast := []lcc.Part{client: {One: "ann"}, server: {Many: []lcc.ID{"bob", "cat"}}, announcer: {One: "eve"}}
	return lcc.NewManual(chat, role, id, cast, func(c *lcc.Core[body]) lcc.Machine[[]int] { m.Core = c; return m }, nil), m
}

func TestTheMailboxActsAsOneList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	_, m := byHand(client, "ann")
	var list []note
	for n := range 20_000 {
		if random.IntN(2) == 0 {
			kind := lcc.Kind(random.IntN(3))
			wantError(t, m.Deliver("bob", kind, body{n: n}), nil)
			list = append(list, note{kind, n})
			continue
		}
		kinds := [][]lcc.Kind{nil, {ping}, {noise}, {pong, ping}}[random.IntN(4)]
		e, taken := m.Oldest(kinds...), false
		for i, want := range list {
			if kinds != nil && !slices.Contains(kinds, want.kind) {
				continue
			}
			if e == nil || (note{e.Kind, e.Body.n}) != want {
				t.Fatalf("the walk over %v is at %v, want %v", kinds, e, want)
			}
			if taken = random.IntN(3) == 0; taken {
				m.Take()
				list = slices.Delete(list, i, i+1)
				break
			}
			e = m.Next()
		}
		if !taken && e != nil {
			t.Fatalf("the walk over %v goes on to %v", kinds, e)
		}
	}
}

func TestWhoPlaysARole(t *testing.T) {
	_, m := byHand(server, "bob")
	for role, want := range map[lcc.Role]string{
		client:      "[ann] [ann] ann",
		server:      "[bob cat] [cat] cat",
		clerk:       "[bob cat eve] [cat eve] ",
		lcc.AnyRole: "[ann bob cat eve] [ann cat eve] ",
	} {
		other, err := m.Other(role)
		if got := fmt.Sprintf("%v %v %v", m.Peers(role), m.Others(role), other); got != want || (err != nil) != (other == "") {
			t.Errorf("role %d: got %q and %v, want %q", role, got, err, want)
		}
	}
	wantError(t, m.Send(clerk, "eve", ping, body{}), nil)
	wantError(t, m.Send(porter, "eve", ping, body{}), lcc.ErrCast)
}

func TestAliasesNameAnAgentOnlyWithinTheirClause(t *testing.T) {
	for _, tc := range []struct {
		from, as, to lcc.Role
		want         string // sent as clerk and as porter; for clerk, for porter and for no alias
	}{
		{server, server, server, "false false true true true"},
		{server, clerk, clerk, "true false true false false"},
		{server, porter, lcc.AnyRole, "false true true true true"},
		{announcer, announcer, porter, "true false false true false"},
	} {
		onAll(t, func(w *world) {
			w.serve(tc.from, "eve", func(m *script) (bool, error) { return true, m.SendAs(tc.as, tc.to, "bob", ping, body{}) })
			w.serve(server, "bob", func(m *script) (bool, error) {
				e := m.Oldest()
				got := fmt.Sprint(m.SentAs(e, clerk), m.SentAs(e, porter),
					m.AddressedTo(e, clerk), m.AddressedTo(e, porter), m.AddressedTo(e, lcc.AnyRole))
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

func TestMailThatCameDuringAHandlerBeatsATimer(t *testing.T) {
	onNode(t, func(w *world) {
		w.serve(announcer, "bob", sleep(time.Second), send("ann", pong, 1))
		w.succeeds([]int{1}, func(m *script) (bool, error) {
			time.Sleep(time.Minute)
			if m.Gone("bob") {
				w.Error("bob is gone although his message has not been seen")
			}
			return m.take(pong) && m.Gone("bob"), nil
		})
	})
}

func TestTimersFireInOrder(t *testing.T) {
	onAll(t, func(w *world) {
		for _, n := range []int{5, 2, 9, 1} {
			w.serve(announcer, lcc.ID(fmt.Sprint(n)), sleep(time.Duration(n)*time.Second), send("ann", ping, n))
		}
		next := within(3500*time.Millisecond, receive(ping, lcc.FromAny(announcer)))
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
			[]step{receive(noise, lcc.From("bob"))}, ask("bob", 1))
		w.succeeds([]int{1, -1, 2, 3}, append(steps, ask("bob", 3)...)...)
	})
}

func TestABusyLaneStarvesNoOther(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob")
		w.fails(errBoom, par([]step{send("bob", noise, 0), repeat(1, 0)}, []step{do(func() {}), fail})...)
		w.fails(lcc.ErrPeerEnded, par([]step{repeat(0, 0)}, ask("bob", 1))...)
		busySender := func(m *script) (bool, error) { return false, m.Send(server, "bob", noise, body{}) }
		w.fails(errBoom, par([]step{busySender}, []step{fail})...)
	})
}

func TestParIsIdleOnlyIfEverySideIs(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob")
		w.succeeds(nil, par([]step{receiveIdly(ping)}, []step{receiveIdly(pong)})...)
		w.fails(lcc.ErrDeadlock, par([]step{receiveIdly(ping)}, []step{receive(pong, lcc.From("bob"))})...)
	})
}

// rally returns a function that plays one conversation of some round trips.
func rally(tb testing.TB, node *lcc.Node) func(trips int) {
	volley := func(to lcc.ID, starts bool) step {
		return func(m *script) (bool, error) {
			if e := m.Oldest(ping); e != nil {
				left := e.Body.n
				m.Take()
				return left <= 1, m.Send(lcc.AnyRole, to, ping, body{n: left - 1})
			}
			if starts {
				return false, m.Await(lcc.From(to))
			}
			return false, m.AwaitIdle()
		}
	}
	tb.Cleanup(func() { node.Close() })
	if _, err := lcc.Serve(tb.Context(), node, chat, server, "bob", factoryOf(build(volley("ann", false))), nil); err != nil {
		tb.Fatal(err)
	}
	cast, messages := []lcc.Part{server: {One: "bob"}}, 0
	ann := build(func(m *script) (bool, error) { return true, m.Send(server, "bob", ping, body{n: messages}) }, volley("bob", true))
	return func(trips int) {
		messages = 2 * trips
		if _, err := lcc.Run(context.Background(), node, chat, client, "ann", cast, ann, nil); err != nil {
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
