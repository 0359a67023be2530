package stored

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

// SignalBody returns the envelope by which an agent signals its own machine.
func SignalBody(signal driver.Signal) *wire.Envelope {
	body := &wire.Envelope{Cancel: signal == driver.Cancel, Resume: signal == driver.Resume}
	if signal == driver.Wake {
		body.Wake = driver.UniqueID()
	}
	return body
}

// signal asks a machine's owner to act. But there may never be a process that can read a parked opening, so that is cancelled here.
func (o *Operator) signal(ctx context.Context, r *machineRecord, signal driver.Signal) error {
	for signal == driver.Cancel && r.isParkedOpening() {
		err := o.cancelOpening(ctx, r)
		if !errors.Is(err, backend.ErrConflict) {
			return err
		}
		r, err = o.load(ctx, r.at)
		if err != nil || r == nil {
			return err
		}
	}
	return o.Network.Publish(ctx, []backend.Packet{r.at.packet(r.began, SignalBody(signal))})
}

// isParkedOpening reports whether the machine is parked before any handler has been called for it.
func (r *machineRecord) isParkedOpening() bool {
	trouble := r.trouble()
	called := trouble != nil && (trouble.Method != "" || len(trouble.Answers) > 0)
	return r.state == backend.Parked && r.snapshot.Began == 0 && r.opening != nil && !called
}

// cancelOpening replaces a machine with a tombstone, which keeps later packets from beginning it again.
func (o *Operator) cancelOpening(ctx context.Context, r *machineRecord) error {
	tombstone := wire.Snapshot{
		Fingerprint: r.version.Writer(), Began: r.began, Moved: wire.InstantOf(o.Clock()), Role: wire.RoleIn(r.opening, r.at.Agent),
		End: &wire.Ending{Error: wire.StoreError(context.Canceled)},
	}
	text, err := tombstone.Text()
	if err != nil {
		return err
	}
	change := backend.Change{
		Conversation: r.at.conversation, Revision: r.revision, State: backend.Ended, Snapshot: text, ClearJournal: true, Keep: rules.DefaultAge,
	}
	if err := o.Store.Open(r.at.Protocol, r.at.Agent).Commit(ctx, []backend.Change{change})[0].Err; err != nil {
		return err
	}
	if err := o.Network.Publish(ctx, r.failureNotices()); err != nil {
		return fmt.Errorf("%q has ended, but its peers may not have been told: %w", string(r.at.Agent), err)
	}
	return nil
}

// failureNotices returns the packets that tell the starter, and all who have written to the machine, that it has failed without a word.
func (r *machineRecord) failureNotices() (notices []backend.Packet) {
	peers := []value.ID{wire.StarterOf(r.opening)}
	for _, packet := range r.held {
		peers = append(peers, packet.from)
	}
	slices.Sort(peers)
	notice := r.at.packet(r.began, &wire.Envelope{Seq: 1, End: wire.EndFailed})
	for _, peer := range slices.Compact(peers) {
		if peer != r.at.Agent && wire.RoleIn(r.opening, peer) != "" {
			notice.To = peer
			notices = append(notices, notice)
		}
	}
	return notices
}
