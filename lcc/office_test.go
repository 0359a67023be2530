package lcc_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
)

// An office plays both roles of the protocol expenses, and keeps a log of the handlers' calls.
type office struct {
	*testing.T

	mu       sync.Mutex
	calls    map[string][]string // the keys, by method
	comments []string
	// record, if set, is what the bank's last goal does.
	record func(attempt int) error
}

func newOffice(t *testing.T) *office { return &office{T: t, calls: make(map[string][]string)} }

var atBank = expenses.Cast{Bank: "bank"}

// called notes a call, and returns how often its method has been called.
func (o *office) called(ctx context.Context, method string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls[method] = append(o.calls[method], lcc.Info(ctx).CallKey())
	return len(o.calls[method])
}

// wantCalls checks that a method has been called n times, always with the same key.
func (o *office) wantCalls(method string, n int) {
	o.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if keys := o.calls[method]; len(keys) != n || len(slices.Compact(slices.Clone(keys))) > 1 {
		o.Errorf("%s was called with the keys %q, want %d that are the same", method, keys, n)
	}
}

func (o *office) setRecord(record func(attempt int) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.record = record
}

type claimant struct {
	expenses.ClaimHooks
	*office
}

func (c claimant) OnComment(_ context.Context, _ lcc.ID, msg expenses.Comment) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.comments = append(c.comments, msg.Text)
	return nil
}

type bank struct {
	expenses.BankHooks
	*office
}

func (b bank) Transfer(ctx context.Context, amount int64) (string, error) {
	return fmt.Sprintf("receipt %d for %d", b.called(ctx, "Transfer"), amount), nil
}

func (b bank) Record(ctx context.Context, _, _ string) error {
	attempt := b.called(ctx, "Record")
	b.mu.Lock()
	record := b.record
	b.mu.Unlock()
	if record == nil {
		return nil
	}
	return record(attempt)
}

func (o *office) check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *office) host(node *lcc.Node) {
	o.Helper()
	_, err := expenses.HostClaim(o.Context(), node, "desk", claimant{office: o})
	o.check(err)
}

func (o *office) serveBank(node *lcc.Node, opts ...lcc.Option) {
	o.Helper()
	_, err := expenses.ServeBank(o.Context(), node, "bank", bank{office: o}, opts...)
	o.check(err)
}

func (o *office) submit(node *lcc.Node, id string, opts ...lcc.Option) {
	o.Helper()
	got, err := expenses.SubmitClaim(o.Context(), node, "desk", atBank, 42, append(opts, lcc.WithConversation(id))...)
	if got != id || err != nil {
		o.Fatalf("Submit returned %q, %v", got, err)
	}
	synctest.Wait()
}

func (o *office) approve(node *lcc.Node, id string, opts ...lcc.Option) error {
	defer synctest.Wait()
	return expenses.SendApprove(o.Context(), node, id, "desk", "boss", opts...)
}

func (o *office) wantPaid(node *lcc.Node, id string) {
	o.Helper()
	result, err := expenses.AwaitClaim(o.Context(), node, id, "desk")
	if receipt, _ := result.Receipt(); receipt != "receipt 1 for 42" || err != nil {
		o.Errorf("the claim ended with %+v, %v", result, err)
	}
}

// inspect returns the machine of one agent.
func (o *office) inspect(node *lcc.Node, id string, agent lcc.ID) lcc.MachineInfo {
	o.Helper()
	machines, err := node.Inspect(o.Context(), id, agent)
	o.check(err)
	return machines[0]
}

// inOffice runs a test on every kind of node, with both roles available.
func inOffice(t *testing.T, on func(*testing.T, func(*world)), test func(*office, *lcc.Node), bankOptions ...lcc.Option) {
	on(t, func(w *world) {
		o := newOffice(w.T)
		o.host(w.node)
		o.serveBank(w.node, bankOptions...)
		test(o, w.node)
	})
}
