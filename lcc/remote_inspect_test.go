package lcc_test

import (
	"context"
	"strings"
	"testing"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
)

func TestAnAgentIsFoundDuringItsFirstCall(t *testing.T) {
	for _, c := range []struct {
		name  string
		from  func(*firm) *process
		after time.Duration
	}{
		{"in its own process", func(f *firm) *process { return f.bank }, 0},
		{"in another", func(f *firm) *process { return f.client }, 100 * time.Millisecond},
	} {
		t.Run(c.name, func(t *testing.T) {
			inFirm(t, func(f *firm) {
				f.slowDown(func(context.Context, string) error {
					time.Sleep(time.Minute)
					return nil
				})
				f.r.pass(c.after)
				if got := f.inspect(c.from(f).Node, "c", "bank"); got.Status != lcc.Runnable || got.Role != "bank" {
					f.Errorf("got %+v", got)
				}
				f.wantPaid(f.client.Node, "c")
				f.r.pass(time.Hour)
				f.wantCalls("Transfer", 1)
			})
		})
	}
}

func TestAnAgentCanBeCancelledDuringItsFirstCall(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.slowDown(func(ctx context.Context, method string) error {
			if method == "Transfer" {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		f.check(f.bank.Cancel(f.Context(), "c", "bank"))
		_, err := expenses.AwaitClaim(f.Context(), f.client.Node, "c", "desk")
		wantError(t, err, lcc.ErrPeerFailed)
	})
}

func TestInspectShowsMailThatIsNotTakenInYet(t *testing.T) {
	for _, c := range []struct {
		name   string
		busy   step
		delays map[string][]time.Duration // by a part of the packet
		want   string
	}{
		{"behind a handler", do(func() { time.Sleep(time.Minute) }), nil, `{"N":2,"Text":""} {"N":3,"Text":""} `},
		{"delivered twice", do(func() { time.Sleep(time.Minute) }), map[string][]time.Duration{`"N":3`: {0, 0}}, `{"N":2,"Text":""} {"N":3,"Text":""} `},
		{"before its turn", do(func() {}), map[string][]time.Duration{`"N":2`: {time.Minute}}, `{"N":3,"Text":""} `},
	} {
		t.Run(c.name, func(t *testing.T) {
			onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
				r.delays = func(p lcc.Packet) []time.Duration {
					for part, delays := range c.delays {
						if strings.Contains(string(p.Data), part) {
							return delays
						}
					}
					return []time.Duration{0}
				}
				w := newWorld(t, r.start().Node)
				w.serve(server, "bob", receiveIdly(ping), reply, c.busy, receive(noise, from("ann")), receive(noise, from("ann")))
				pause := sleep(time.Millisecond)
				h := w.start(send("bob", ping, 1), receive(pong, from("bob")), send("bob", noise, 2), pause, send("bob", noise, 3))
				r.pass(2 * time.Millisecond)
				machines, err := w.node.Inspect(t.Context(), h.Conversation(), "bob")
				if err != nil {
					t.Fatal(err)
				}
				got := ""
				for _, mail := range machines[0].Unread {
					got += string(mail.Args) + " "
				}
				if got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
				r.pass(time.Hour)
				r.wantClean()
			})
		})
	}
}
