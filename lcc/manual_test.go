package lcc_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/machine"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// wantAfter checks the error of a step, then the status and what was sent.
func wantAfter(t *testing.T, m *lcc.Manual[[]int], err error, want string) {
	t.Helper()
	wantError(t, err, nil)
	got := m.Status().String()
	for to, message := range m.Sent() {
		got += fmt.Sprintf(" %s:%s", to, message)
	}
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestByHand(t *testing.T) {
	ctx := t.Context()
	m, core := byHand(client, "ann", send("bob", ping, 1), do(func() {}), send("cat", ping, 2),
		within(time.Minute, receive(pong, from("bob"))), receive(pong, from("cat")))
	wantAfter(t, m, m.Step(ctx, noon), "runnable bob:ping(1)")
	wantAfter(t, m, m.Run(ctx, noon), "waiting cat:ping(2)")
	at, ok := m.Deadline()
	if !ok || !at.Equal(noon.Add(time.Minute)) {
		t.Fatalf("the deadline is %v, %v", at, ok)
	}
	wantAfter(t, m, m.Run(ctx, at), "waiting")
	if _, ok := m.Deadline(); ok {
		t.Error("the deadline outlives its wait")
	}
	_, err := m.Result()
	wantError(t, err, lcc.ErrNotEnded)
	wantAfter(t, m, machine.Receive(core.mail, "cat", pong, body{n: 3}), "runnable")
	wantAfter(t, m, m.Run(ctx, at), "finished")
	if got, err := m.Result(); err != nil || !slices.Equal(got, []int{-1, 3}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestByHandAReceiveWaitsForTheOutputToLeave(t *testing.T) {
	m, core := byHand(server, "bob", echo...)
	for n := range 2 {
		wantError(t, machine.Receive(core.mail, "ann", ping, body{n: n}), nil)
	}
	wantAfter(t, m, m.Step(t.Context(), noon), "runnable ann:pong(0)")
	wantAfter(t, m, m.Step(t.Context(), noon), "idle ann:pong(1)")
	m.Stop(t.Context(), nil)
	wantAfter(t, m, nil, "finished")
}

func TestByHandFailures(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, tc := range map[string]struct {
		id   lcc.ID
		step step
		act  func(m *lcc.Manual[[]int])
		want error
	}{
		"bad cast":  {id: "amy", step: fail, want: lcc.ErrCast},
		"panic":     {id: "ann", step: do(func() { panic(1) }), want: lcc.ErrPanic},
		"cancelled": {"ann", fail, func(m *lcc.Manual[[]int]) { m.Step(cancelled, noon) }, context.Canceled},
		"stopped":   {"ann", waitForWake, func(m *lcc.Manual[[]int]) { m.Stop(cancelled, errBoom) }, errBoom},
		"not idle":  {"ann", waitForWake, func(m *lcc.Manual[[]int]) { m.Stop(cancelled, nil) }, context.Canceled},
		"peer":      {"ann", receive(pong, from("bob")), func(m *lcc.Manual[[]int]) { m.PeerEnded("bob", true) }, lcc.ErrPeerFailed},
	} {
		t.Run(name, func(t *testing.T) {
			m, core := byHand(client, tc.id, tc.step)
			ends := 0
			core.onEnd = func(ctx context.Context, err error) {
				if ends++; ctx.Err() != nil || lcc.Info(ctx).Agent != tc.id {
					t.Errorf("the context of End has %v and %+v", ctx.Err(), lcc.Info(ctx))
				}
				wantError(t, err, tc.want)
			}
			if tc.act != nil {
				tc.act(m)
			}
			wantError(t, m.Run(t.Context(), noon), tc.want)
			m.Stop(t.Context(), nil)
			if _, err := m.Result(); m.Status() != lcc.Failed || err == nil || ends != 1 {
				t.Errorf("it is %v with %v, after %d ends", m.Status(), err, ends)
			}
		})
	}
}

func TestByHandRefusesBadInput(t *testing.T) {
	m, core := byHand(client, "ann")
	wantError(t, machine.Receive(core.mail, "stranger", ping, body{}), lcc.ErrCast)
	wantError(t, machine.Receive(core.mail, "bob", ping, body{text: string(make([]byte, 5<<20))}), lcc.ErrMessageSize)
	wantError(t, m.PeerEnded("stranger", false), lcc.ErrCast)
	wantError(t, m.PeerEnded("cat", false), nil)
	wantError(t, machine.Receive(core.mail, "cat", ping, body{}), lcc.ErrPeerEnded)
	for range 1 << 16 {
		wantError(t, machine.Receive(core.mail, "bob", ping, body{}), nil)
	}
	wantError(t, machine.Receive(core.mail, "bob", ping, body{}), lcc.ErrMailboxFull)
}

func TestByHandAnEndlessSenderReturns(t *testing.T) {
	m, _ := byHand(client, "ann", send("bob", ping, 0), repeat(1, 0))
	if err := m.Run(t.Context(), noon); err != nil || m.Status() != lcc.Runnable {
		t.Errorf("it is %v with %v", m.Status(), err)
	}
}

func TestByHandTakesAContextThatCannotBeCompared(t *testing.T) {
	type tagged struct {
		context.Context
		tags []string
	}
	m, _ := byHand(client, "ann", waitForWake)
	for range 2 {
		wantAfter(t, m, m.Step(tagged{t.Context(), []string{"a"}}, noon), "waiting")
	}
}

func TestByHandTheLimitsOnTimeApply(t *testing.T) {
	limits := []lcc.Option{lcc.WithLimits(lcc.Limits{Age: time.Hour, Idle: time.Minute})}
	var ready bool
	for name, tc := range map[string]struct {
		steps   []step
		after   time.Duration
		prepare func(*script)
		want    error
	}{
		"too old":                   {steps: []step{sleep(2 * time.Hour)}, after: 2 * time.Hour, want: lcc.ErrTooOld},
		"idle for too long":         {steps: []step{waitForWake}, after: 2 * time.Minute, want: lcc.ErrIdleTooLong},
		"not idle for long":         {steps: []step{waitForWake}, after: time.Minute},
		"a timer is not idleness":   {steps: []step{sleep(time.Hour)}, after: 30 * time.Minute},
		"nor is a goal that holds":  {[]step{retryUntil(func(context.Context) bool { return ready }), waitForWake}, 30 * time.Minute, func(*script) { ready = true }, nil},
		"nor a message that is fed": {echo, 30 * time.Minute, func(m *script) { machine.Receive(m.mail, "bob", noise, body{}) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m, core := byHandWith(limits, client, "ann", tc.steps...)
			wantError(t, m.Run(t.Context(), noon), nil)
			wantError(t, m.Run(t.Context(), noon.Add(30*time.Second)), nil) // asking again does not count as moving
			if tc.prepare != nil {
				tc.prepare(core)
			}
			wantError(t, m.Run(t.Context(), noon.Add(tc.after)), tc.want)
		})
	}
}

func TestByHandGoexitStillEndsTheMachine(t *testing.T) {
	m, core := byHand(client, "ann", do(runtime.Goexit))
	ended := make(chan error, 1)
	core.onEnd = func(_ context.Context, err error) { ended <- err }
	go m.Step(t.Context(), noon)
	wantError(t, <-ended, lcc.ErrPanic)
}

func TestAHandlerMayStopItsOwnMachine(t *testing.T) {
	var m *lcc.Manual[[]int]
	var events []string
	m, core := byHand(server, "bob", retryUntil(func(ctx context.Context) bool {
		m.Stop(ctx, errBoom)
		events = append(events, "handler")
		return false
	}))
	core.onEnd = func(context.Context, error) { events = append(events, "OnEnd") }
	wantError(t, m.Run(t.Context(), noon), errBoom)
	wantError(t, m.PeerEnded("ann", false), nil)
	wantError(t, m.Run(t.Context(), noon), errBoom)
	if !slices.Equal(events, []string{"handler", "OnEnd"}) || m.Status() != lcc.Failed {
		t.Errorf("got %v and %v", events, m.Status())
	}
}

func TestByHandAHandlersContextEndsWithItsStepsContextOrItsMachine(t *testing.T) {
	type key int
	var kept []context.Context
	m, _ := byHand(server, "bob", retryUntil(func(ctx context.Context) bool {
		kept = append(kept, ctx)
		return false
	}))
	brief, cancel := context.WithCancelCause(t.Context())
	for i, parent := range []context.Context{t.Context(), t.Context(), context.Background(), brief} {
		wantError(t, m.Step(context.WithValue(parent, key(i), "set"), noon), nil)
	}
	cancel(errBoom)
	wantError(t, context.Cause(kept[3]), errBoom)
	for i, ctx := range kept[:3] {
		if ctx.Err() != nil || ctx.Value(key(i)) != "set" || ctx.Value(key(i-1)) != nil || lcc.Info(ctx).Agent != "bob" {
			t.Errorf("context %d has ended, or has the wrong values", i)
		}
	}
	child, cancelChild := context.WithCancel(kept[1])
	defer cancelChild()
	m.Stop(t.Context(), nil)
	for _, ctx := range append(kept, child) {
		wantError(t, ctx.Err(), context.Canceled)
	}
}
