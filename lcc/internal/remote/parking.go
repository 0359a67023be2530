package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// An offer is something that a process can do in a role.
type offer string

const (
	running offer = "runs"  // a machine that exists
	joining offer = "joins" // a conversation, with a new machine
	// joiningItself is joining, by code that has the very fingerprint and does not merely follow it.
	joiningItself offer = "joins itself"
)

// kindOf names what a process must offer in order to take a machine on.
func kindOf(fingerprint, role string, job offer) string {
	return fingerprint + " " + role + " " + string(job)
}

// passOnOrPark deals with a machine that this process cannot run. It goes to a process that can, and else is parked
// with its mail. A parked machine costs nothing until a packet comes for it, or what the processes offer changes.
func (d *durable) passOnOrPark(s *session, unable *unableError, wasOwned bool) error {
	m, e := s.storage.machine, d.endpoint
	status := m.Status()
	stored, cause := wire.SkimSnapshot(status.Snapshot), unable.cause
	began, starter := stored.Began, wire.StarterOf(stored.Opening)
	for _, a := range s.pending {
		if stored.Began == 0 && starter == "" {
			began, starter = a.Began, wire.StarterOf(a.Opening)
		}
	}
	var other backend.MemberID
	full := errors.Is(cause, rules.ErrTooManyConversations) && unable.trouble == nil
	kinds := unable.kinds
	// The version that has stored the machine can run it too, if that is not this one.
	isOld := stored.Began != 0 && stored.End == nil && stored.Fingerprint != e.protocol.Fingerprint
	if kinds == nil && !stored.CanBeTakenOver(e.protocol) || kinds != nil && isOld {
		kinds = append(kinds, kindOf(stored.Fingerprint, stored.Role, running))
	}
	for _, kind := range kinds {
		other = cmp.Or(other, d.store.Member.Find(kind))
	}
	mail := slices.DeleteFunc(inbound.Unsettled(s.pending), func(a *inbound.Packet) bool { return a.Timer != 0 || a.Resume })
	passOn := other != "" && (!wasOwned || !status.Exists)
	needsProcess := !passOn && status.State != backend.Parked && (status.State != backend.Ended || len(s.pending) > 0)
	otherVersion := errors.Is(cause, rules.ErrOtherVersion)
	// A node that is stopping offers none of its versions, so that proves nothing against the machine.
	stopping := cause == rules.ErrClosed || otherVersion && e.node.live.Draining()
	newlyParked := needsProcess && other == "" && !stopping
	if newlyParked && otherVersion && d.awaitsOffer(s) {
		return errNotYet
	}
	if needsProcess && !newlyParked {
		if err := m.Release(e.node.store.Open(e.protocol.Name, e.agent), mail); err != nil {
			return err
		}
	}
	// Mail for a role that has never been served is the starter's to give up on.
	if newlyParked && starter != e.agent && starter != "" && stored.End == nil && (stored.Began != 0 || unable.trouble != nil) {
		// The report says that a wake could move the machine, and its timer keeps any limit on idleness away.
		report := &wire.Report{Number: stored.Reports + 1, State: rules.Asking, Moved: s.now, Until: jsontext.MaxCount}
		if err := e.send(s.name, began, starter, wire.Envelope{Report: report}); err != nil {
			return err
		}
	}
	if newlyParked && unable.trouble != nil && unable.trouble.Background && stored.Until > s.now {
		// A parked machine sets no further timers, so this is the one that it waits for.
		if err := d.storeTimer(s.name, began, stored.Until); err != nil {
			return err
		}
	}
	if full {
		// Nothing else would tell the machine that there is room again.
		if err := d.storeTimer(s.name, began, s.now.Add(e.node.tick())); err != nil {
			return err
		}
	}
	if newlyParked || !passOn && slices.ContainsFunc(mail, (*inbound.Packet).Unsettled) {
		var trouble *wire.Trouble
		if newlyParked {
			trouble = cmp.Or(unable.trouble, new(wire.Trouble))
			trouble.Began = began
			trouble.Since = s.now
			trouble.Error = wire.StoreError(cause)
		}
		if err := m.Park(trouble, mail); err != nil {
			return err
		}
	}
	forwarded := passOn && slices.ContainsFunc(s.pending, (*inbound.Packet).Unsettled)
	if other != "" && !forwarded {
		if err := e.send(s.name, began, e.agent, wire.Envelope{Timer: began}); err != nil {
			return err
		}
	}
	if passOn {
		d.forward(s, other)
	}
	for _, a := range s.pending {
		a.Done()
	}
	s.pending = nil
	parked := fmt.Errorf("%w: %w", rules.ErrParked, cause)
	if newlyParked {
		e.complain("lcc: a machine is parked", s.name, "", parked)
	}
	if newlyParked && unable.trouble == nil && d.search.Changes() != s.storage.changes {
		d.search.Changed() // the search that followed the change may have come too soon to find the machine
	}
	if newlyParked && errors.Is(cause, errFirstUnreadable) {
		d.appeal()
	}
	if other == "" {
		s.callers.Fail(parked)
	} else {
		s.callers.Fail(cause)
	}
	s.vacate()
	return nil
}

// awaitsOffer reports whether it is too soon to say that no process has a machine's version. A program serves its versions one after
// another, may submit before it serves, and its offer takes a moment to reach the others. Old mail does not wait, or a backlog would crawl.
func (d *durable) awaitsOffer(s *session) bool {
	since := s.used
	for _, a := range s.pending {
		since = min(since, cmp.Or(a.Stored, since))
	}
	return s.callers.Empty() && s.now.Since(max(since, d.joined)) < inbound.HoldTime
}

var errFirstUnreadable = fmt.Errorf("%w: its first message cannot be read", rules.ErrBadPacket)

// appeal has the other members look at the parked machines, when nothing says which of them could read one. It
// changes this member's offer, since that starts their searches. Those cost much, so it does that once in a tick at most.
func (d *durable) appeal() {
	if d.appealing.Swap(true) {
		return
	}
	time.AfterFunc(d.endpoint.node.tick(), func() {
		d.appealing.Store(false)
		d.appeals.Add(1)
		if d.endpoint.isOpen() {
			d.servicesChanged()
		}
	})
}
