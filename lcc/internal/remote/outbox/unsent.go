package outbox

import (
	"bytes"
	"slices"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/group"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// Unsent holds what a durable session has committed, while that is being published.
type Unsent struct{ list []sending } // oldest first

type sending struct {
	sealed []wire.Outgoing
	round  *group.Round[backend.Packet, error]
}

// Publish empties an outbox, as [Outbox.MoveTo] does, and begins to publish its packets. It reports whether there were any.
func (u *Unsent) Publish(by *group.Group[backend.Packet, error], o *Outbox, pattern backend.Packet, gone func(agent int) bool) bool {
	sealed := slices.Clone(o.Sealed())
	for i := range sealed {
		sealed[i].Body = bytes.Clone(sealed[i].Body)
	}
	var b Batch
	o.MoveTo(&b, pattern, gone)
	if len(b.Packets) == 0 {
		return false
	}
	round, _ := by.Start(b.Packets...)
	u.list = append(u.list, sending{sealed, round})
	return true
}

// Any reports whether something was unsent at the last call of DropSent, or has been added since.
func (u *Unsent) Any() bool { return len(u.list) > 0 }

// Before returns the envelopes that are unsent, oldest first, and then some others.
func (u *Unsent) Before(others []wire.Outgoing) (all []wire.Outgoing) {
	if len(u.list) == 0 {
		return others
	}
	for _, each := range u.list {
		all = append(all, each.sealed...)
	}
	return append(all, others...)
}

// DropSent forgets what has been published. It stops at what could not be, and returns that error.
func (u *Unsent) DropSent() error {
	for len(u.list) > 0 && u.list[0].round.IsDone() {
		if err := u.list[0].round.Wait(); err != nil {
			return err
		}
		u.list = slices.Delete(u.list, 0, 1)
	}
	return nil
}

// Wait returns when all has been published, or something could not be.
func (u *Unsent) Wait() error {
	if u.Any() {
		u.Newest().Wait()
	}
	return u.DropSent()
}

// Newest returns the call that publishes the last of it. All others have returned before that one does.
func (u *Unsent) Newest() *group.Round[backend.Packet, error] { return u.list[len(u.list)-1].round }
