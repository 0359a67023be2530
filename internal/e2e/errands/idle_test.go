package errands_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/lccgen/lccgen/internal/e2e/bakery"
	"github.com/lccgen/lccgen/internal/e2e/quorum"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
)

type customer struct {
	bakery.CustomerHooks
	polite bool
}

func (c customer) Polite(context.Context) (bool, error) { return c.polite, nil }

type door struct {
	bakery.DoorHooks
	ended chan error
}

func (d door) OnEnd(_ context.Context, _ bakery.DoorResult, err error) { d.ended <- err }

// An oven says when it has been asked in vain.
type oven struct {
	bakery.OvenHooks
	brown *atomic.Bool
	asked chan struct{}
}

func newOven(brown bool) oven {
	o := oven{brown: new(atomic.Bool), asked: make(chan struct{}, 1)}
	o.brown.Store(brown)
	return o
}

func (o oven) Brown(context.Context, int64) (bool, error) {
	if o.brown.Load() {
		return true, nil
	}
	select {
	case o.asked <- struct{}{}:
	default:
	}
	return false, nil
}

var bakeryCast = bakery.Cast{Door: "door", Oven: "oven"}

func visit(ctx context.Context, node *lcc.Node, polite bool) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := bakery.RunCustomer(ctx, node, "customer", customer{polite: polite}, bakeryCast, lcc.WithConversation("visit"))
		done <- err
	}()
	return done
}

func TestAnIdleAgentThatAsksIsNoDeadlock(t *testing.T) {
	onEveryNode(t, func(s site) {
		d, o := door{ended: make(chan error, 1)}, newOven(false)
		must(bakery.ServeDoor(s.ctx, s.remote, "door", d))
		must(bakery.ServeOven(s.ctx, s.remote, "oven", o))
		done := visit(s.ctx, s.near, true)
		<-o.asked
		o.brown.Store(true)
		s.remote.Wake("visit", "oven")
		if err := errors.Join(<-done, <-d.ended, s.near.Shutdown(s.ctx)); err != nil {
			s.Error(err)
		}
	})
}

func TestAnAgentWithAnEndingIsNotIdleOnceItHasSpoken(t *testing.T) {
	onEveryNode(t, func(s site) {
		d := door{ended: make(chan error, 1)}
		must(bakery.ServeDoor(s.ctx, s.remote, "door", d))
		must(bakery.ServeOven(s.ctx, s.remote, "oven", newOven(true)))
		if err := <-visit(s.ctx, s.near, false); err != nil {
			s.Fatal(err)
		}
		if err := <-d.ended; !errors.Is(err, lcc.ErrPeerEnded) {
			s.Errorf("the door ended with %v, want the end of its peer", err)
		}
	})
}

func TestASnapshotRemembersThatAnAgentHasSpoken(t *testing.T) {
	t.Parallel()
	onEveryDurableNetwork(t, replaceTheDoorAfterItHasSpoken)
}

func replaceTheDoorAfterItHasSpoken(t *testing.T, open newNode) {
	ctx := t.Context()
	near := must(open())
	first := must(open())
	defer near.Close()
	d, o := door{ended: make(chan error, 1)}, newOven(false)
	must(bakery.ServeDoor(ctx, first, "door", door{ended: make(chan error, 1)}))
	must(bakery.ServeOven(ctx, near, "oven", o))
	done := visit(ctx, near, false)
	<-o.asked
	first.Close()

	second := must(open(quiet))
	defer second.Close()
	must(bakery.ServeDoor(ctx, second, "door", d))
	o.brown.Store(true)
	near.Wake("visit", "oven")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	if err := <-d.ended; !errors.Is(err, lcc.ErrPeerEnded) {
		t.Errorf("the door ended with %v, want the end of its peer", err)
	}
}

type writer struct{ quorum.PrimaryHooks }

func (writer) More(_ context.Context, n int64) (bool, error) {
	return n < testutil.Size[int64](60, 300), nil
}

func TestStaleMessagesDoNotFillAMailbox(t *testing.T) {
	onEveryNode(t, func(s site) {
		cast := quorum.Cast{Replica: []lcc.ID{"a", "b", "c"}}
		for _, id := range cast.Replica {
			must(quorum.ServeReplica(s.ctx, s.remote, id, quorum.ReplicaHooks{}))
		}
		if _, err := quorum.RunPrimary(s.ctx, s.near, "primary", writer{}, cast); err != nil {
			s.Error(err)
		}
	}, lcc.WithLimits(lcc.Limits{Mailbox: testutil.Size(80, 400)}))
}
