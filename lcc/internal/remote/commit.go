package remote

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/ownership"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// commit also saves a record that has not changed, if packets are to be settled on its
// word: that is how this process would learn that it has lost the machine to another.
func (d *durable) commit(s *session) error {
	r, c := s.record, s.storage
	c.endWork()
	if d.endpoint.node.halted.Load() {
		return rules.ErrNodeClosed
	}
	r.dirty = r.outbox.Seal() || r.dirty
	if r.dirty || len(s.taken) > c.lingering && !c.fresh && !r.done() {
		if !c.ended {
			s.nameCauses()
		}
		if err := d.save(s, s.stateAfterStep); err != nil {
			return err
		}
	}
	r.announcing = false
	r.calling.answers.Committed()
	if r.opening == nil || c.ended && !r.end.repeated {
		return nil
	}
	err := d.sendOutbox(s)
	s.now = d.endpoint.node.now()
	return err
}

// nameCauses notes in an ended record which packet's return means that its OnEnd or its outbox is still due.
func (s *session) nameCauses() {
	r := s.record
	r.end.cause = ""
	if !r.ended() {
		return
	}
	var last *inbound.Packet
	var key string
	if n := len(s.taken); n > 0 {
		last = s.taken[n-1]
		key = r.packetKey(last)
	}
	if r.end.due && !r.end.called {
		// Naming the packet spares a save after OnEnd, but leaves no proof of it for a later caller.
		first := s.callers.First()
		attachable := r.isStarter && (first == nil || first.Announced || !r.finished)
		r.end.owed = wire.OwedAlways
		if last != nil && last.Seq != 0 && last.Refusal == nil && !attachable {
			r.end.owed = key
		}
	}
	if r.done() && len(r.outbox.Sealed()) > 0 && key != r.end.owed {
		r.end.cause = key
	}
}

// wouldBeRedelivered reports whether the last packet that was taken in would bring another process to the machine after a crash.
func (s *session) wouldBeRedelivered() bool {
	last := len(s.taken) - 1
	return last >= 0 && s.taken[last].Unsettled() && s.taken[last].Refusal == nil
}

// stateAfterStep returns the cheapest state in which a crash would leave nothing undone.
func (s *session) stateAfterStep(stored ownership.Status) backend.State {
	r, c := s.record, s.storage
	covered := s.wouldBeRedelivered()
	switch {
	case r.opening == nil && !stored.Holds:
		return backend.Brief
	case stored.Holds || c.unsent.Any():
		return backend.Active
	case r.done() && r.end.owed != wire.OwedAlways && (covered || len(r.outbox.Sealed()) == 0 || c.ended):
		return backend.Ended
	case !covered || stored.State == backend.Active || stored.State == backend.Parked:
		return backend.Active
	case stored.State == backend.Waiting:
		return backend.Waiting
	}
	return backend.Brief
}

// save commits the record, in the state that choose returns.
func (d *durable) save(s *session, choose func(ownership.Status) backend.State) error {
	r := s.record
	setback := r.calling.calls.Setback()
	err := s.storage.machine.Save(ownership.Step{
		Use: r.journalUse(), Unreadable: r.unreadable, InTrouble: setback != nil && setback.Call.Background && !r.ended(),
		State: choose, Fill: func(change *backend.Change) error { return d.fill(s, change) },
	})
	if err == nil {
		r.dirty = false
		r.savedResting = r.opening != nil && r.activity() != rules.Busy
		r.savedUnreadable = len(r.unreadable)
		s.storage.fresh = true
	}
	return err
}

// fill completes a change whose state has been chosen.
func (d *durable) fill(s *session, change *backend.Change) error {
	r, c, n := s.record, s.storage, d.endpoint.node
	if err := r.store(change, n.store.MaxSnapshot()); err != nil {
		// The step cannot be kept, so the machine fails where it was last saved.
		if c.unsavable {
			return err
		}
		c.unsavable = true
		d.endpoint.mu.Lock()
		defer d.endpoint.mu.Unlock()
		s.stop = cmp.Or(s.stop, err)
		return errRedo
	}
	age := cmp.Or(n.config.Limits.Age, rules.DefaultAge)
	switch {
	case r.opening == nil && change.State == backend.Brief:
		change.Keep = age
	case change.State == backend.Ended:
		change.Keep = n.config.Retention
		if c.ended || !r.over && r.peers.AwaitsStrangers() {
			change.Keep = max(change.Keep, cmp.Or(r.config.Limits.Age, age)-s.now.Since(r.began))
		}
	}
	return nil
}

// errRedo asks for the turn to be taken again from the last snapshot.
var errRedo = errors.New("redo")

// sendOutbox follows a commit, and waits until that is published. But a full network must not keep a machine from its timers, so
// then the machine goes on. It stays active, with what is unsent in its snapshots, and the windows of its links bound how much that is.
func (d *durable) sendOutbox(s *session) error {
	r, unsent := s.record, &s.storage.unsent
	wasBehind := unsent.Any()
	added := unsent.Publish(&d.messages, &r.outbox, r.pattern(), r.peers.Gone)
	err := d.awaitSent(s, wasBehind)
	if added && unsent.Any() {
		round := unsent.Newest()
		go func() {
			round.Wait()
			d.endpoint.mu.Lock()
			defer d.endpoint.mu.Unlock()
			s.request(0)
		}()
	}
	return err
}

// fullTime is how long a turn waits before it asks whether the network is full.
const fullTime = 100 * time.Millisecond

// awaitSent returns when all is published, or when the network is full and the machine is stored as active.
func (d *durable) awaitSent(s *session, waited bool) error {
	c := s.storage
	for ; ; waited = true {
		if err := c.unsent.DropSent(); err != nil || !c.unsent.Any() {
			return err
		}
		if waited && d.endpoint.node.store.Full() != nil && !c.ended {
			break
		}
		c.unsent.Newest().WaitFor(fullTime)
	}
	if c.machine.Status().State == backend.Active {
		return nil
	}
	return d.save(s, func(ownership.Status) backend.State { return backend.Active })
}

// awaitSentIfDone keeps a record whose part is over, and which is therefore about to be dropped, until all is published.
func (s *session) awaitSentIfDone() error {
	if s.record == nil || !s.record.done() {
		return nil
	}
	return s.storage.unsent.Wait()
}

// ended keeps the result from the callers while messages are unsent, since their program may exit
// once it has that, and nobody else may ever run the agent. A mere notice of the end holds no result back.
func (d *durable) ended(s *session) (ready bool, _, err error) {
	r, unsent := s.record, &s.storage.unsent
	// Settling the packet that stands for OnEnd is proof enough of the call, unless that must wait for the network.
	proof := r.end.owed == wire.OwedAlways || r.end.owed != "" && r.end.called && unsent.Any()
	if r.end.called || proof {
		r.end.owed = ""
	}
	if proof {
		err = d.save(s, s.stateAfterStep)
	}
	if err == nil && s.callers.First() != nil && slices.ContainsFunc(unsent.Before(nil), wire.Outgoing.HasMessages) {
		err = unsent.Wait()
	}
	return true, nil, err
}
