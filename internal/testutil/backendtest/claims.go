package backendtest

import (
	"context"
	"errors"
	"fmt"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
)

// The agents of an expense claim.
const (
	deskID lcc.ID = "desk"
	bankID lcc.ID = "bank"
)

// A bank's Transfer is a function, so that each test can have its own.
type bank struct {
	expenses.BankHooks
	transfer func(ctx context.Context, amount int64) (string, error)
}

func (b bank) Transfer(ctx context.Context, amount int64) (string, error) {
	return b.transfer(ctx, amount)
}

func (bank) Record(context.Context, string, string) error { return nil }

func pay(_ context.Context, amount int64) (string, error) { return receiptFor(amount), nil }

func receiptFor(amount int64) string { return fmt.Sprint(amount, " sent") }

// A claim stores its comments, and tells the test of them when it ends.
type claim struct {
	expenses.ClaimHooks
	lcc.Stored[notes]
	ended chan<- []string
}

type notes struct{ Comments []string }

func (c *claim) OnComment(_ context.Context, _ lcc.ID, msg expenses.Comment) error {
	c.State.Comments = append(c.State.Comments, msg.Text)
	return nil
}

func (c *claim) OnEnd(context.Context, expenses.ClaimResult, error) { c.ended <- c.State.Comments }

// A worker is a node that hosts the desk and serves the bank.
type worker struct {
	*lcc.Node
	// ended has the comments of each claim that ends here.
	ended chan []string
}

func (s site) startWorker(transfer func(context.Context, int64) (string, error), opts ...lcc.Option) worker {
	s.Helper()
	w := worker{s.newNode(opts...), make(chan []string, 1<<10)}
	s.ok(expenses.HostClaimFunc(s.ctx, w.Node, deskID, func(context.Context) (expenses.ClaimHandler, error) { return &claim{ended: w.ended}, nil }))
	s.ok(expenses.ServeBank(s.ctx, w.Node, bankID, bank{transfer: transfer}))
	return w
}

// A client is a node with no handlers, as a web server has.
type client struct {
	site
	node *lcc.Node
}

func (s site) newClient(opts ...lcc.Option) client { return client{s, s.newNode(opts...)} }

func (c client) submit(id string, amount int64, opts ...lcc.Option) error {
	_, err := expenses.SubmitClaim(c.ctx, c.node, deskID, expenses.Cast{Bank: bankID}, amount, append(opts, lcc.WithConversation(id))...)
	return err
}

func (c client) comment(id, text string, opts ...lcc.Option) error {
	return expenses.SendComment(c.ctx, c.node, id, deskID, text, opts...)
}

func (c client) approve(id string, opts ...lcc.Option) error {
	return expenses.SendApprove(c.ctx, c.node, id, deskID, "finance", opts...)
}

func (c client) wantReceipt(id, want string) {
	c.Helper()
	result, err := expenses.AwaitClaim(c.ctx, c.node, id, deskID)
	got, _ := result.Receipt()
	if err != nil || got != want {
		c.Fatalf("%s: got the receipt %q and %v, want %q", id, got, err, want)
	}
}

// awaitMachine returns the machine of an agent once it is as the test needs it.
func (c client) awaitMachine(id string, agent lcc.ID, what string, holds func(lcc.MachineInfo) bool) (info lcc.MachineInfo) {
	c.Helper()
	Eventually(c, fmt.Sprint(agent, " in ", id, " ", what), func() bool {
		machines, err := c.node.Inspect(c.ctx, id, agent)
		if errors.Is(err, lcc.ErrNotFound) {
			return false
		}
		c.check(err)
		info = machines[0]
		return holds(info)
	})
	return info
}

func (c client) awaitStatus(id string, agent lcc.ID, status lcc.Status) lcc.MachineInfo {
	c.Helper()
	return c.awaitMachine(id, agent, "is "+status.String(), func(info lcc.MachineInfo) bool { return info.Status == status })
}

// list returns the conversations on all pages, and the number of those.
func (c client) list(filter lcc.Filter) (conversations []string, pages int) {
	c.Helper()
	for {
		page, err := c.node.List(c.ctx, filter)
		c.check(err)
		pages++
		for _, m := range page.Machines {
			conversations = append(conversations, m.Conversation)
		}
		if page.Next == "" {
			return conversations, pages
		}
		filter.Cursor = page.Next
	}
}
