package lcc_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
)

// A slowBank calls during in each method, once that has been counted.
type slowBank struct {
	bank
	during func(ctx context.Context, method string) error
}

func (b slowBank) Transfer(ctx context.Context, amount int64) (string, error) {
	receipt, _ := b.bank.Transfer(ctx, amount)
	return receipt, b.during(ctx, "Transfer")
}

func (b slowBank) Record(ctx context.Context, _, _ string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	b.called(ctx, "Record")
	return b.during(ctx, "Record")
}

func (b slowBank) OnEnd(ctx context.Context, _ expenses.BankResult, _ error) {
	b.called(ctx, "OnEnd")
	_ = b.during(ctx, "OnEnd")
}

// slowDown replaces the bank's process, and gets it as far as its first call.
func (f *firm) slowDown(during func(ctx context.Context, method string) error) {
	f.check(f.bank.Close())
	f.bank = f.r.start()
	_, err := expenses.ServeBank(f.Context(), f.bank.Node, "bank", slowBank{bank{office: f.office}, during})
	f.check(err)
	f.submit(f.client.Node, "c")
	f.check(f.approve(f.client.Node, "c"))
}

func TestCloseRepeatsNoCallThatHasSucceeded(t *testing.T) {
	for _, c := range []struct {
		slow     string
		takes    time.Duration
		obeys    bool // its context
		parked   bool // before a process serves the bank again
		wantRuns int  // of Record
	}{
		{"Transfer", 500 * time.Millisecond, false, false, 1},
		{"Transfer", time.Minute, false, false, 1},
		{"Transfer", time.Minute, false, true, 1},
		{"Record", 500 * time.Millisecond, false, false, 1},
		{"Record", time.Minute, true, false, 2},
		{"OnEnd", 500 * time.Millisecond, false, false, 1},
		{"OnEnd", time.Minute, false, false, 1},
	} {
		t.Run(fmt.Sprint(c.slow, " ", c.takes, " ", c.obeys, " ", c.parked), func(t *testing.T) {
			inFirm(t, func(f *firm) {
				f.slowDown(func(ctx context.Context, method string) error {
					switch {
					case method != c.slow:
					case c.obeys:
						<-ctx.Done()
						return ctx.Err()
					default:
						time.Sleep(c.takes)
					}
					return nil
				})
				f.r.pass(c.takes / 10)
				f.check(f.bank.Close())
				if got := f.inspect(f.client.Node, "c", "bank"); got.Status == lcc.Retrying || got.Error != "" {
					f.Errorf("nothing is wrong with the bank, but it is %+v", got)
				}
				next := f.r.start()
				if c.parked {
					// This process gets the agent's mail, but has no handler for the role.
					_, err := expenses.HostClaim(f.Context(), next.Node, "bank", claimant{office: f.office})
					f.check(err)
					f.r.pass(time.Minute)
					if got := f.inspect(f.client.Node, "c", "bank").Status; got != lcc.Parked {
						f.Errorf("the bank is %v", got)
					}
				}
				_, err := expenses.ServeBank(f.Context(), next.Node, "bank", slowBank{bank{office: f.office}, func(context.Context, string) error { return nil }})
				f.check(err)
				f.wantPaid(f.client.Node, "c")
				f.r.pass(time.Minute)
				f.wantCalls("Transfer", 1)
				f.wantCalls("Record", c.wantRuns)
				f.wantCalls("OnEnd", 1)
			})
		})
	}
}

func TestAGoalThatSaidNoDuringACloseIsAskedAgain(t *testing.T) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		m, first := newMarket(t), r.start()
		var ready atomic.Bool
		m.idle = func() bool {
			time.Sleep(time.Minute)
			return !ready.Load()
		}
		m.serve(first, bidders...)
		_, err := m.start(t.Context(), r.start(), "c")
		wantError(t, err, nil)
		r.pass(time.Second)
		wantError(t, first.Close(), nil)
		ready.Store(true)
		m.serve(r.start(), bidders...)
		r.pass(10 * time.Minute)
		m.wantCompleted("c")
		r.wantClean()
	})
}

func TestCloseDoesNotWaitOutAnOutageToStoreAnswers(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.slowDown(func(context.Context, string) error {
			time.Sleep(time.Second)
			return nil
		})
		f.bank.cutOff(false)
		began := time.Now()
		f.check(f.bank.Close())
		if took := time.Since(began); took > 4*time.Second {
			f.Errorf("Close took %v", took)
		}
		f.serveBank(f.r.start().Node)
		_, err := expenses.AwaitClaim(f.Context(), f.client.Node, "c", "desk")
		f.check(err)
	})
}

// A program may exit once it has its result, so only that waits until the last message is in the network.
func TestAFullNetworkHoldsBackAResultButNoOnEnd(t *testing.T) {
	for _, closes := range []bool{false, true} {
		onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
			sender, receiver := newWorld(t, r.start().Node), newWorld(t, r.start().Node)
			steps := []step{receiveIdly(ping), sleep(time.Second), reply}
			receiver.serve(server, "bob", steps...)
			sender.cast[server].Many = []lcc.ID{"bob"}
			h := sender.start(send("bob", ping, 1), sleep(time.Second), send("bob", noise, 2))
			r.setFull(true)
			r.pass(time.Minute)
			sender.ended("ann", nil)
			receiver.ended("bob", nil)
			select {
			case <-h.Done():
				t.Error("the result has come before the last message was stored")
			default:
			}
			next := newWorld(t, r.start().Node)
			if closes {
				wantError(t, receiver.node.Close(), nil)
				next.serve(server, "bob", steps...)
			}
			r.setFull(false)
			sender.want(sender.wait(h), nil)
			r.wantClean()
			sender.ended("ann", nil)
			receiver.ended("bob", nil)
			next.ended("bob")
		})
	}
}
