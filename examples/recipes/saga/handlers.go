package saga

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen trip.lcc

import (
	"context"

	"github.com/lccgen/lccgen/lcc"
)

// A Supplier is the service of an airline, a hotel or the like.
type Supplier interface {
	// Book reports false if it has no room. Given the same key again, it books nothing more and returns the same answer.
	Book(ctx context.Context, key, trip string) (booking string, ok bool, err error)
	// Cancel does nothing if the booking is cancelled already.
	Cancel(ctx context.Context, booking string) error
}

// A Provider plays the role provider for one supplier. The planner needs no handler but [PlannerHooks].
type Provider struct {
	ProviderHooks
	Supplier Supplier
}

// Reserve passes the call key on, so that a call which is repeated after a crash books only once.
func (p Provider) Reserve(ctx context.Context, trip string) (booking string, ok bool, err error) {
	return p.Supplier.Book(ctx, lcc.Info(ctx).CallKey(), trip)
}

// Release undoes Reserve.
func (p Provider) Release(ctx context.Context, booking string) error {
	return p.Supplier.Cancel(ctx, booking)
}
