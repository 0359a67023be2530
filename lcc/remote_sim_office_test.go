package lcc_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
)

// A shakyOffice has handlers that fail at random, and keeps what must be true of their calls whatever happens.
type shakyOffice struct {
	mu        sync.Mutex
	random    *rand.Rand
	failRate  float64
	transfers map[string]map[string]bool // by conversation, the keys of the calls
	counts    map[string]map[string]int  // by conversation, how often each comment had been counted at its end
}

func (o *shakyOffice) mayFail() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.random.Float64() < o.failRate {
		return errBlip
	}
	return nil
}

type shakyClaim struct {
	expenses.ClaimHooks
	lcc.Stored[map[string]int]
	office *shakyOffice
}

func (c *shakyClaim) OnComment(_ context.Context, _ lcc.ID, msg expenses.Comment) error {
	c.State[msg.Text]++
	return c.office.mayFail()
}

func (c *shakyClaim) OnEnd(ctx context.Context, _ expenses.ClaimResult, _ error) {
	c.office.mu.Lock()
	defer c.office.mu.Unlock()
	c.office.counts[lcc.Info(ctx).Conversation] = maps.Clone(c.State)
}

type shakyBank struct {
	expenses.BankHooks
	office *shakyOffice
}

func (b shakyBank) Transfer(ctx context.Context, _ int64) (string, error) {
	info := lcc.Info(ctx)
	b.office.mu.Lock()
	b.office.transfers[info.Conversation][info.CallKey()] = true
	b.office.mu.Unlock()
	return info.Conversation, b.office.mayFail()
}

func (b shakyBank) Record(context.Context, string, string) error { return b.office.mayFail() }

// Claims are submitted, commented on and approved while handlers fail and processes stop, die and are cut off.
func TestSimulatedFaultsInAnOffice(t *testing.T) {
	for seed := range uint64(max(*simSeeds/5, 1)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) { simulateOffice(t, r, seed) })
		})
	}
}

func simulateOffice(t *testing.T, r *fakeNetwork, seed uint64) {
	const claims, comments = 3, 4
	random := rand.New(rand.NewPCG(seed, 1))
	o := &shakyOffice{random: rand.New(rand.NewPCG(seed, 2)), failRate: 0.4, transfers: map[string]map[string]bool{}, counts: map[string]map[string]int{}}
	delays := rand.New(rand.NewPCG(seed, 3))
	r.latency = func() time.Duration { return time.Duration(delays.IntN(20)) * time.Millisecond }
	r.delays = func(lcc.Packet) []time.Duration { return make([]time.Duration, 1+delays.IntN(8)/7) }
	start := func() *process {
		p := r.start(lcc.WithRetry(lcc.Retry{Times: 2}))
		_, hosted := expenses.HostClaimFunc(t.Context(), p.Node, "desk", func(context.Context) (expenses.ClaimHandler, error) {
			c := &shakyClaim{office: o}
			c.State = make(map[string]int)
			return c, nil
		})
		_, served := expenses.ServeBank(t.Context(), p.Node, "bank", shakyBank{office: o})
		wantError(t, errors.Join(hosted, served), nil)
		return p
	}
	for i := range claims {
		o.transfers[fmt.Sprint(i)] = make(map[string]bool)
	}
	processes, client := []*process{start(), start()}, r.start()

	var clients sync.WaitGroup
	for id := range o.transfers {
		clients.Go(func() { playClient(t, client.Node, id, comments) })
	}
	for range 6 {
		time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
		i := random.IntN(len(processes))
		switch p := processes[i]; random.IntN(4) {
		case 0:
			p.crash()
		case 1:
			wantError(t, p.Close(), nil)
		case 2:
			wantError(t, p.Shutdown(t.Context()), nil)
		case 3:
			p.cutOff(false)
			time.Sleep(time.Duration(random.IntN(8000)) * time.Millisecond)
			p.reconnect()
			continue
		}
		processes[i] = start()
	}
	clients.Wait()

	want := make(map[string]int)
	for i := range comments {
		want[fmt.Sprint(i)] = 1
	}
	r.pass(time.Minute) // in which a process that was cut off finds out which machines it has lost
	r.wantClean()
	for id, keys := range o.transfers {
		if len(keys) != 1 || !maps.Equal(o.counts[id], want) {
			t.Errorf("claim %s has made transfers with the keys %v, and has counted %v", id, keys, o.counts[id])
		}
	}
}

// playClient sends each message twice, and resumes the claim until it is paid.
func playClient(t *testing.T, node *lcc.Node, id string, comments int) {
	ctx := t.Context()
	if _, err := expenses.SubmitClaim(ctx, node, "desk", atBank, 42, lcc.WithConversation(id)); err != nil {
		t.Errorf("claim %s: %v", id, err)
	}
	for i := range 2 * comments {
		text := fmt.Sprint(i % comments)
		if err := expenses.SendComment(ctx, node, id, "desk", text, lcc.WithIdempotencyKey(text)); err != nil {
			t.Errorf("claim %s: %v", id, err)
		}
		time.Sleep(300 * time.Millisecond)
	}
	if err := expenses.SendApprove(ctx, node, id, "desk", "boss"); err != nil {
		t.Errorf("claim %s: %v", id, err)
	}
	for range 100 {
		minute, cancel := context.WithTimeout(ctx, time.Minute)
		result, err := expenses.AwaitClaim(minute, node, id, "desk")
		cancel()
		if receipt, _ := result.Receipt(); receipt == id && err == nil {
			return
		}
		if !errors.Is(err, lcc.ErrParked) && !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("claim %s has ended with %+v, %v", id, result, err)
			return
		}
		time.Sleep(5 * time.Second)
		if err := node.Resume(ctx, id); err != nil && !errors.Is(err, lcc.ErrOver) {
			t.Errorf("claim %s: %v", id, err)
		}
	}
	machines, err := node.Inspect(ctx, id)
	t.Errorf("claim %s has not ended: %+v, %v", id, machines, err)
}
