package remote

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/callers"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/outbox"
	"github.com/lccgen/lccgen/lcc/internal/remote/ownership"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// These functions give a durable session its record, and make this process the machine's owner.

// An ownedError says that another process owns the machine.
type ownedError struct {
	owner  backend.MemberID
	stored *wire.Snapshot
}

func (e *ownedError) Error() string { return "another process owns the machine" }

// errNotYet says that a turn should be tried again in a moment.
var errNotYet = errors.New("too soon")

func (d *durable) acquire(s *session) error {
	if err := s.awaitSentIfDone(); err != nil {
		return err
	}
	if err := d.ensureRecord(s); err != nil {
		return err
	}
	// A conversation is not stored while the agent cannot publish. The outboxes of
	// ever more starters would otherwise fill the store, and then no receiver could make room.
	starts := s.record.opening == nil && len(s.pending) == 0 && slices.ContainsFunc(s.callers.Applicants, (*callers.Caller).Waits)
	if starts && d.endpoint.node.store.Full() != nil && d.messages.IsCalling() {
		return errNotYet
	}
	s.storage.working.Store(true)
	if conversation := s.name; s.record.opening == nil && len(s.pending) > 0 {
		s.storage.firstStep = time.AfterFunc(firstStepTime, func() { d.flush(d.endpoint.ctx, conversation) })
	}
	return nil
}

// firstStepTime is how long the first step of a served machine may take before its packet is shown in
// the journal. Until then no other process can find the machine. Doing so at once would cost every machine a commit.
const firstStepTime = 100 * time.Millisecond

// endWork undoes what acquire has done for a handler that blocks.
func (c *storage) endWork() {
	c.working.Store(false)
	if c.firstStep != nil {
		c.firstStep.Stop()
		c.firstStep = nil
	}
}

// ensureRecord loads the machine, unless that is needless.
func (d *durable) ensureRecord(s *session) error {
	c, e := s.storage, d.endpoint
	c.fresh = false
	if e.node.closing.Load() {
		return rules.ErrNodeClosed
	}
	if s.record != nil && s.record.opening != nil && !d.mustLoad(s) {
		return nil
	}
	if d.surelyNew(s) {
		c.machine.Assume()
		c.fresh = true
		s.startAfresh()
		return nil
	}
	c.changes = d.search.Changes()
	err := c.machine.Load(s.record != nil && !s.callers.Attaching(), func(stored *ownership.Loaded) error { return d.replaceRecord(s, stored) })
	s.now = e.node.now()
	c.fresh = err == nil
	return err
}

// mustLoad reports whether a turn would rely on the record in memory with no commit to prove it right.
func (d *durable) mustLoad(s *session) bool {
	if r := s.record; r.dirty || r.stepped || r.end.due { // a handler has called Goexit in mid-turn
		return false
	}
	// Such a session would otherwise never learn that another process has taken its machine over.
	staysInMemory := s.callers.First() != nil || !d.endpoint.serves(s.record.role) || s.record.machine.NeedsMemory()
	quiet := len(s.pending) == 0 && s.storage.lingerEnd == 0
	return len(s.callers.Applicants) > 0 || quiet && (s.asked&requestLook != 0 && staysInMemory || s.asked&requestTakeOver != 0)
}

// surelyNew reports whether the machine cannot be in the store or in another process, which spares a load and a claim.
// That is so for an id that has just been made up, and for the one packet that can begin a machine, when it is new.
func (d *durable) surelyNew(s *session) bool {
	if s.record != nil || s.storage.used || s.callers.First() != nil {
		return false
	}
	s.storage.used = true
	if len(s.pending) == 0 {
		return len(s.callers.Applicants) == 1 && s.callers.Applicants[0].Config.Conversation == ""
	}
	a := s.pending[0]
	if !a.First || a.Seq != 1 || a.Opening == nil || len(s.callers.Applicants) > 0 || s.now.Since(a.Stored) > inbound.HoldTime {
		return false
	}
	o, err := d.endpoint.readOpening(a.Opening)
	if err != nil {
		return false
	}
	self := o.Number(d.endpoint.agent)
	return a.From == o.StarterID() && o.HearsOnly(self, o.Starter) && d.endpoint.joins(o.RoleOf[self])
}

// strayTime is how long a packet waits for the machine that an earlier one should have begun. That may be
// in its first step in another process, which stores it within a little more than twice inbound.HoldTime.
const strayTime = 3 * inbound.HoldTime

// awaitsOpening reports whether the session has only packets that cannot begin a machine, and it is too soon to store those.
func (d *durable) awaitsOpening(s *session) bool {
	if len(s.callers.Applicants) > 0 || s.now.Since(s.used) >= strayTime {
		return false
	}
	// Old packets that are delivered together need not come in their order.
	justCame := s.now.Since(s.used) < groupSpan
	stray := false
	for _, a := range s.pending {
		if a.Opening != nil && (a.Seq == 1 || a.Seq == 0 && a.Over == "") {
			return false
		}
		stray = stray || (a.Seq > 1 || a.Over != "") && (s.now.Since(a.Stored) < strayTime || justCame)
	}
	return stray
}

// replaceRecord makes the session's record what the store holds.
func (d *durable) replaceRecord(s *session, stored *ownership.Loaded) error {
	c := s.storage
	s.forget()
	// The packets that have been moved to the journal come back from there.
	s.pending = inbound.Unsettled(s.pending)
	s.now = d.endpoint.node.now()
	c.lingering, c.lingerEnd = 0, 0
	c.unsent = outbox.Unsent{}
	// Callers may read the result of a machine that has ended, whoever owns it.
	if stored.Owner != "" && !stored.Owned && (stored.State != backend.Ended || len(s.pending) > 0) {
		return &ownedError{stored.Owner, wire.SkimSnapshot(stored.Snapshot)}
	}
	if stored.Revision == "" && d.awaitsOpening(s) {
		return errNotYet
	}
	if stored.Revision == "" && s.callers.First() != nil {
		s.callers.Fail(fmt.Errorf("%w: it is no longer in the store", rules.ErrBadSnapshot))
	}
	s.startAfresh()
	s.record.journaled = stored.Held
	s.pending = slices.Concat(stored.Held, s.pending)
	// A packet that is taken in ahead of an earlier one would be applied with that, however late it was stored.
	inbound.SortByStored(s.pending)
	err := stored.Err
	if err == nil && len(stored.Snapshot) > 0 {
		err = s.record.restore(stored.Snapshot, stored.State, &stored.Journal)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", rules.ErrBadSnapshot, err)
	}
	// The first release stored packets that wait for an opening just as it did a tombstone.
	c.ended = stored.State == backend.Ended && s.record.opening != nil
	if stored.Reason != "" {
		s.record.afterTrouble(stored.Journal.Trouble, stored.State == backend.Parked)
	}
	return nil
}

// afterTrouble prepares a record that was parked, retrying or suspended when it was loaded.
func (r *record) afterTrouble(trouble *wire.Trouble, parked bool) {
	r.reports.number++ // the starter may have been sent a report in its name
	if trouble != nil && (trouble.Method != "" || len(trouble.Answers) > 0) {
		r.calling.trouble = trouble
		r.calling.answers.Replay(trouble.Answers)
		r.calling.parked = parked && trouble.Method != ""
		r.keys.Wakes = max(r.keys.Wakes, trouble.Wakes)
	}
	if r.opening != nil {
		// The time in which it could not go on does not count.
		r.moved, r.alarm, r.dirty = r.session.now, 0, true
		r.reports.at, r.reports.due = 0, true
	}
}

func (d *durable) claim(s *session) error {
	m, n := s.storage.machine, d.endpoint.node
	// A first step that has to be announced is committed before any handler is called.
	if s.record.announcing && !m.Status().Exists {
		return nil
	}
	// The trouble is kept so that its answers stay valid until the step is committed.
	err := m.Claim(s.record.calling.trouble != nil, max(n.config.Retention, rules.DefaultAge))
	s.now = n.now()
	return err
}
