package callers

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/remotetest"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A host notes what its one caller asks of it.
type host struct {
	left      int
	cancelled atomic.Bool
}

func (h *host) Cancel(*Caller, error) { h.cancelled.Store(true) }
func (h *host) Left()                 { h.left++ }
func (*host) Wake(string)             {}
func (*host) Full() error             { return nil }

// apply returns a list in which the caller of a Start is the one applicant.
func apply(ctx context.Context, t *testing.T, conversation string, durable bool) (*List, *Caller, *host) {
	request := driver.Request{Ctx: ctx, Config: &driver.Config{Conversation: conversation}, Build: func(*machine.Core) (machine.Logic, error) { return nil, nil }}
	c, err := New(request, true, durable)
	if err != nil {
		t.Fatal(err)
	}
	h := new(host)
	c.Host = h
	c.Opening = remotetest.Opening(t)
	return &List{Applicants: []*Caller{c}}, c, h
}

func admit(l *List) { l.Admit(l.TakeApplicants()[0]) }

func TestWhatACallerIsTold(t *testing.T) {
	reason := errors.New("reason")
	resolve := func(l *List) { l.Resolve(nil, func(machine.Logic) error { return nil }, nil, nil) }
	turnAway := func(l *List) { l.TurnAway(reason) }
	fail := func(l *List) { l.Fail(reason) }
	for _, c := range []struct {
		name              string
		steps             []func(*List)
		refusal, wantLast error
	}{
		{"turned away", []func(*List){turnAway}, reason, reason},
		{"its result", []func(*List){admit, resolve}, nil, nil},
		{"failed after a commit", []func(*List){admit, (*List).Confirm, fail}, nil, reason},
		{"undone before a commit", []func(*List){admit, (*List).Undo, turnAway}, reason, reason},
		{"undone after a commit", []func(*List){admit, (*List).Confirm, (*List).Undo, turnAway, resolve}, nil, nil},
	} {
		l, caller, h := apply(t.Context(), t, "c", true)
		for _, step := range c.steps {
			step(l)
		}
		_, refusal := caller.AwaitHandle(t.Context())
		_, last := caller.Wait(t.Context())
		if !errors.Is(refusal, c.refusal) || !errors.Is(last, c.wantLast) || h.left != 1 || !l.Empty() {
			t.Errorf("%s: got %v and then %v, and it left %d times", c.name, refusal, last, h.left)
		}
	}
}

func TestAContextCancelsUnlessTheConversationCanBeFoundAgain(t *testing.T) {
	for _, c := range []struct {
		conversation  string
		durable, want bool
	}{{"c", true, false}, {"", true, true}, {"c", false, true}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			l, caller, h := apply(ctx, t, c.conversation, c.durable)
			admit(l)
			cancel()
			_, err := caller.AwaitOutcome(ctx)
			synctest.Wait()
			if err != nil || h.cancelled.Load() != c.want || l.Awaited() {
				t.Errorf("%+v: got %v; cancelled is %t, and awaited %t", c, err, h.cancelled.Load(), l.Awaited())
			}
		})
	}
}
