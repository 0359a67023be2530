package approval

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen expenses.lcc

import (
	"context"
	"errors"

	"github.com/lccgen/lccgen/lcc"
)

// ErrAccountClosed is the one error of [Payments] that another attempt cannot mend.
var ErrAccountClosed = errors.New("the account is closed")

// Payments is the service that moves the money.
type Payments interface {
	// Send pays once for each key. Given a key again, it returns the first receipt.
	Send(ctx context.Context, key string, amount int64) (receipt string, err error)
	// Annotate sets the note of a payment.
	Annotate(ctx context.Context, receipt, note string) error
}

// A Bank plays the role bank.
type Bank struct {
	BankHooks
	Payments Payments
}

// Transfer passes the call key on, so that a call which is repeated pays only once.
func (b Bank) Transfer(ctx context.Context, amount int64) (receipt string, err error) {
	receipt, err = b.Payments.Send(ctx, lcc.Info(ctx).CallKey(), amount)
	if errors.Is(err, ErrAccountClosed) {
		return "", lcc.Permanent(err) // no other attempt would do better
	}
	return receipt, err
}

// Record notes who approved a payment.
func (b Bank) Record(ctx context.Context, receipt, by string) error {
	return b.Payments.Annotate(ctx, receipt, "approved by "+by)
}

// A Claim plays the role claim in one conversation. It keeps the comments in state that survives a restart.
type Claim struct {
	ClaimHooks
	lcc.Stored[struct{ Comments []string }]
}

// OnComment adds a comment to the stored state.
func (c *Claim) OnComment(_ context.Context, _ lcc.ID, msg Comment) error {
	c.State.Comments = append(c.State.Comments, msg.Text)
	return nil
}

// StartWorker makes this process run claims, under the id desk, and pay them, under the id bank.
func StartWorker(ctx context.Context, node *lcc.Node, payments Payments) error {
	newClaim := func(context.Context) (ClaimHandler, error) { return new(Claim), nil }
	if _, err := HostClaimFunc(ctx, node, "desk", newClaim); err != nil {
		return err
	}
	_, err := ServeBank(ctx, node, "bank", Bank{Payments: payments})
	return err
}
