package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/journal"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// restore fills an empty record from a snapshot. The machine is built when it is needed.
func (r *record) restore(data []byte, state backend.State, entries *wire.Journal) error {
	stored, err := wire.ParseSnapshot(data)
	if err != nil {
		return err
	}
	// What a tombstone says of late packets holds in any version of the protocol.
	written := stored.Fingerprint
	if err := stored.TakeOver(r.session.endpoint.protocol, r.session.now); err != nil {
		// But one that is not stored as ended has work left, such as its OnEnd, which only its own version can do.
		// That work may also be just a new conversation with the same id, which waits in its journal.
		isOver := stored.End != nil && stored.Peers == nil && (state == backend.Ended || stored.End.Owed != wire.OwedAlways && r.holdsOpeningAfter(stored.Began))
		if !isOver || !r.session.callers.Empty() {
			return err
		}
		stored.Machine, r.foreign = nil, err
		if stored.Opening == nil {
			stored.Role = anyRole(r.session.endpoint.protocol) // this version may lack its own
		}
	}
	for _, held := range stored.Early {
		a, err := inbound.Read(held.From, held.Envelope, cmp.Or(held.Stored, stored.Moved, 1), held.Version.Headers())
		if err != nil {
			return err
		}
		r.early = append(r.early, a)
	}
	if stored.Began == 0 {
		return nil
	}
	if err := r.restoreOpening(stored); err != nil {
		return err
	}
	r.dirty = stored.Fingerprint != written && stored.End == nil // or a timeout that is new would begin again at each load
	r.digest = maphash.Bytes(digestSeed, stored.Machine)
	r.values, r.made, r.over = stored.Machine, stored.Machine != nil, stored.Over
	r.moved, r.alarm, r.keys.Wakes = stored.Moved, stored.Alarm, stored.Wakes
	r.unversioned = stored.Unversioned
	r.keys.SetCount(stored.Calls)
	r.excused, r.order.fence, r.wasAsking = stored.Excused, stored.Until, stored.Asking
	r.reports.number, r.reports.at, r.reports.due = stored.Reports, stored.ReportedAt, stored.Unreported
	r.outbox.Restore(stored.Outbox)
	if stored.Opening == nil && anyOpens(stored.Outbox) {
		return errors.New("its outbox is malformed")
	}
	r.keys.TakenOutside = stored.TakenOutside
	r.keys.Taken = stored.TakenOutside
	r.savedResting = stored.Resting != ""
	r.savedUnreadable = stored.Unreadable.Packets
	saved := machine.Saved{Lanes: stored.Lanes, Tasks: stored.Tasks, Engaged: r.keys.Taken > 0, Ended: stored.End != nil, Err: stored.Failure(r.session.name, r.session.endpoint.agent)}
	if end := stored.End; end != nil {
		r.shared.RecordEnd(r.self, end.Error != nil)
		r.end.notified, r.end.owed, r.end.due = true, end.Owed, end.Owed == wire.OwedAlways
		r.end.cause = end.Cause
	}
	if err := r.restoreLinks(stored); err != nil {
		return err
	}
	saved.Mail, err = r.log.Restore(entries, stored, r.restoreMessage)
	if err != nil {
		return err
	}
	if len(saved.Mail) > 0 {
		r.order.unseen = r.began
	}
	for _, peer := range stored.Peers {
		saved.Engaged = saved.Engaged || peer.Sent+peer.Taken > 0
	}
	if stored.Submitted {
		// The limits on time count from its first turn, however long it has waited for a process.
		r.submitted = true
		r.excused = r.session.now
		r.noteProgress()
		r.admitNoLater(r.began)
	}
	return r.machine.Restore(saved)
}

func (r *record) holdsOpeningAfter(began wire.Instant) bool {
	return slices.ContainsFunc(r.journaled, func(a *inbound.Packet) bool { return a.Opening != nil && a.Began > began })
}

// anyRole returns the name of a role that an agent can be cast in.
func anyRole(p *machine.Protocol) string {
	return p.Roles[slices.IndexFunc(p.Roles, func(role machine.RoleSpec) bool { return !role.IsAlias() })].Name
}

func (r *record) restoreOpening(stored *wire.Snapshot) (err error) {
	role := wire.RoleNamed(r.session.endpoint.protocol, stored.Role)
	if role < 0 || r.session.endpoint.protocol.Roles[role].IsAlias() {
		return fmt.Errorf("the protocol has no role %q", stored.Role)
	}
	c := &wire.Opening{Limits: rules.DefaultLimits}
	if stored.Opening == nil && stored.End != nil {
		// A tombstone keeps no cast, so the agent stands alone.
		c.Cast, _ = r.session.endpoint.protocol.Cast(role, r.session.endpoint.agent, nil)
	} else if c, err = r.session.endpoint.readOpening(stored.Opening); err != nil {
		return err
	}
	parent, cfg := context.Background(), r.session.endpoint.node.config
	if first := r.session.callers.First(); first != nil {
		parent, cfg = first.Ctx, first.Config
	} else if service := r.session.endpoint.service(role); service != nil {
		parent = context.WithoutCancel(service.Ctx)
	}
	r.begin(c, stored.Began, parent, cfg, stored.Headers)
	if r.role != role {
		return fmt.Errorf("its cast does not have the agent as %s", stored.Role)
	}
	if stored.End != nil {
		r.isStarter = stored.End.Starter
	}
	return nil
}

func (r *record) restoreLinks(stored *wire.Snapshot) error {
	for id, peer := range stored.Peers {
		agent := r.opening.Number(id)
		switch {
		case agent < 0 || peer == nil || !slices.Contains([]wire.End{"", wire.EndFinished, wire.EndFailed, wire.EndCancelled}, peer.End):
			return fmt.Errorf("the peer %q is not in the cast, or has an unknown end", string(id))
		case peer.End != "":
			r.recordPeerEnd(agent, peer.End != wire.EndFinished)
		}
		if err := r.opening.CheckReport(peer.Report); err != nil {
			return err
		}
		r.links.To(agent).Peer = *peer
		r.keys.Taken += peer.Taken
	}
	return nil
}

func (r *record) restoreMessage(kept wire.Unread) (machine.AnyEnvelope, error) {
	from := wire.FromOutside
	if kept.From != "" {
		from = r.opening.Number(kept.From)
		if from < 0 {
			return nil, errors.New("it has a message from an agent that is not in the cast")
		}
		r.links.To(from).Unread++
	}
	text := jsontext.Scan(kept.Message)
	return r.scanMail(&text, from, wire.Mailbox, nil)
}

func anyOpens(outbox []wire.Outgoing) bool {
	return slices.ContainsFunc(outbox, func(o wire.Outgoing) bool { return o.Opens })
}

var digestSeed = maphash.MakeSeed()

// noteChanges finds out whether the steps of this turn did anything. A machine that is
// loaded runs its state again to learn what it waits for, and that is no change.
func (r *record) noteChanges() {
	changed := r.stepped
	r.variables, r.variablesErr = nil, nil
	r.wasAsking = r.wasAsking && !r.stepped
	if !r.volatile && r.stepped && !r.ended() {
		r.variables, r.variablesErr = wire.Variables(r.machine.Visit, false)
		digest := maphash.Bytes(digestSeed, r.variables)
		changed = r.dirty || r.outbox.HasMessages() || digest != r.digest
		r.digest = digest
	}
	r.stepped = false
	if changed {
		r.noteProgress()
	} else {
		r.keys.SetCount(r.callsBefore) // as whoever loads the snapshot will have it
	}
}

func (r *record) journalUse() journal.Use {
	if !r.isLive() {
		return r.log.Use(0)
	}
	return r.log.Use(r.machine.Status().Unread)
}

// store writes the snapshot of a change, and its entries for mail and keys.
func (r *record) store(change *backend.Change, maxSize int) (err error) {
	inline := r.log.Final()
	switch {
	case change.ClearJournal && r.isLive():
		r.log.Clear(r.machine.Save().Mail)
	case change.ClearJournal:
		r.log.Clear(nil)
	}
	if r.isLive() {
		inline, err = r.log.Spill(change, r.opening.Cast)
	}
	if err != nil {
		return err
	}
	change.Snapshot, err = r.snapshot(inline)
	if len(change.Snapshot) > maxSize {
		return fmt.Errorf("%w: the machine and its output take %d bytes, and the limit is %d", rules.ErrSnapshotSize, len(change.Snapshot), maxSize)
	}
	return err
}

// snapshot returns the record as it is stored.
func (r *record) snapshot(mail wire.Entry) ([]byte, error) {
	stored := &wire.Snapshot{Fingerprint: r.session.endpoint.protocol.Fingerprint, Mailbox: mail.Mailbox, Taken: mail.Taken, Keys: mail.Keys}
	for _, a := range r.early {
		stored.Early = append(stored.Early, wire.Early{From: a.From, Stored: a.Stored, Version: wire.Headers(a.Headers).Version(), Envelope: a.Data})
	}
	if r.opening != nil {
		if err := r.storeMachine(stored); err != nil {
			return nil, err
		}
		r.storeConversation(stored)
	}
	return stored.Text()
}

func (r *record) storeMachine(stored *wire.Snapshot) (err error) {
	switch {
	case r.variables != nil && !r.ended():
		stored.Machine, err = r.variables, r.variablesErr
	case r.logic != nil:
		stored.Machine, err = wire.Variables(r.machine.Visit, r.ended())
	default:
		stored.Machine = r.values
	}
	r.variables = nil
	if r.ended() {
		stored.End = &wire.Ending{Starter: r.isStarter, Owed: r.end.owed, Cause: r.end.cause}
		if failure := r.machine.Status().Err; failure != nil {
			stored.End.Error = wire.StoreError(failure)
		}
		return err
	}
	stored.Calls, stored.Wakes, stored.Lanes = r.keys.Count(), r.keys.Wakes, r.machine.Lanes()
	stored.Until, stored.Asking = r.order.fence, r.wasAsking || r.activity().IsAsking()
	stored.Tasks = r.machine.Tasks()
	stored.TakenOutside = r.keys.TakenOutside
	if r.logic != nil || r.values == nil {
		stored.States = r.machine.States()
	}
	if activity := r.activity(); activity != rules.Busy {
		stored.Resting = driver.StatusWhen(activity).String()
		stored.AsksHandler = r.machine.AsksHandler()
	}
	if len(r.unreadable) > 0 {
		stored.Unreadable = wire.Unreadable{Packets: len(r.unreadable), Reason: wire.StoreError(r.whyUnreadable()).Text}
	}
	return err
}

func (r *record) storeConversation(stored *wire.Snapshot) {
	stored.Began, stored.Role = r.began, r.opening.Spec(r.self).Name
	stored.Over, stored.Outbox = r.over, r.session.storage.unsent.Before(r.outbox.Sealed())
	done := r.done()
	if !done || anyOpens(stored.Outbox) {
		stored.Opening = r.opening.Text
	}
	stored.Headers = r.headers
	stored.Unversioned = r.unversioned
	stored.Moved = r.moved
	if done {
		return
	}
	stored.Alarm, stored.Excused = r.alarm, r.excused
	if !r.isStarter {
		stored.Reports, stored.ReportedAt, stored.Unreported = r.reports.number, r.reports.at, r.reports.due
	}
	stored.Peers = make(map[value.ID]*wire.Peer)
	for agent, id := range r.opening.IDs {
		ended, failed := r.shared.EndOf(agent)
		if r.links.Of(agent) == nil && (!ended || agent == r.self) {
			continue
		}
		peer := &r.links.To(agent).Peer
		switch {
		case peer.End != "":
		case failed:
			peer.End = wire.EndFailed
		case ended:
			peer.End = wire.EndFinished
		}
		stored.Peers[id] = peer
	}
}
