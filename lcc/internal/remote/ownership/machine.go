// Package ownership loads, claims and commits the stored machines of one endpoint.
//
// A stored machine belongs to the process that last committed it, for as long as that one lives. Any other
// that is given one of its packets forwards it. A machine with no owner goes to the first that can run it.
package ownership

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/group"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/journal"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A Store is one member's access to its machines. The commits that wait together are made in one call.
type Store struct {
	// Member must be set before the store is used.
	Member backend.Member

	ctx     context.Context
	maxSize int
	commits group.Group[backend.Change, []backend.Result]
	loading atomic.Int32 // machines that wait for a load
}

// stopTime is how long a commit may take once its node is stopping.
const stopTime = 2 * time.Second

// NewStore is given the most bytes in a snapshot, and a context whose end stops the node. Commits outlast that, so that what
// handlers have done by then is kept. But when one of them takes longer than stopTime, the store is taken to be away.
func NewStore(ctx context.Context, maxSize int) *Store {
	s := &Store{ctx: ctx, maxSize: maxSize}
	lasting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	s.commits.Call = func(changes []backend.Change) []backend.Result {
		returned := make(chan struct{})
		defer close(returned)
		defer context.AfterFunc(ctx, func() {
			select {
			case <-returned:
			case <-time.After(stopTime):
				giveUp()
			}
		})()
		return s.Member.Commit(lasting, changes)
	}
	return s
}

// Machine returns that of a conversation, of which nothing is known yet.
func (s *Store) Machine(conversation string) *Machine {
	return &Machine{store: s, conversation: conversation, locked: make(chan struct{}, 1)}
}

// A Machine is what this process knows of one machine as the store holds it. Its methods are safe for
// concurrent use, since packets move to the journal beside the turns of its session.
type Machine struct {
	store        *Store
	conversation string
	// locked is a channel and no mutex since it is held during I/O, and testing/synctest must see that as a wait.
	locked chan struct{}

	owned       bool // this process is the owner, or no other can know of the machine yet
	revision    backend.Revision
	state       backend.State
	reason      string
	snapshot    []byte
	hasJournal  bool
	held        []*inbound.Packet // in the journal, and not finished
	shown       []*inbound.Packet // of which the journal has copies
	spent       int               // finished packets in the journal, and those copies
	troubles    int               // in the journal, of which only the last counts
	trouble     *wire.Trouble     // that one
	lastTrouble []byte            // its entry, if this process has written it
}

func (m *Machine) lock()   { m.locked <- struct{}{} }
func (m *Machine) unlock() { <-m.locked }

// A Status describes a machine as it was last loaded or committed.
type Status struct {
	Exists   bool
	State    backend.State
	Reason   string
	Snapshot []byte
	Holds    bool // the journal has packets that have yet to have their effects
}

// Status waits for a commit that is under way.
func (m *Machine) Status() Status {
	m.lock()
	defer m.unlock()
	return m.status()
}

func (m *Machine) status() Status {
	return Status{m.revision != "", m.state, m.reason, m.snapshot, len(m.held) > 0}
}

// Assume makes this process the owner of a machine that cannot be in the store, or in another process.
func (m *Machine) Assume() {
	m.lock()
	defer m.unlock()
	m.owned = true
}

// Disown keeps packets out of the journal until the machine has been loaded again.
func (m *Machine) Disown() (wasOwned bool) {
	m.lock()
	defer m.unlock()
	wasOwned, m.owned = m.owned, false
	return wasOwned
}

// Loaded is a machine that has just been loaded.
type Loaded struct {
	backend.Record
	Owned   bool
	Journal wire.Journal
	Held    []*inbound.Packet // those of the journal
	Err     error             // why the journal cannot be read
}

// Load gives the stored machine to replace, which must not use m. No packet moves to the journal
// meanwhile. With ifChanged it does not call replace if this process owns the machine as it is stored.
func (m *Machine) Load(ifChanged bool, replace func(*Loaded) error) error {
	m.store.loading.Add(1)
	m.lock()
	defer m.unlock()
	stored, err := m.store.Member.Load(m.store.ctx, m.conversation)
	m.store.loading.Add(-1)
	if err != nil || ifChanged && m.owned && stored.Revision == m.revision {
		return err
	}
	l := &Loaded{Record: stored, Owned: stored.Owner == m.store.Member.ID()}
	l.Journal, l.Held, l.Err = readJournal(stored.Journal)
	m.owned = l.Owned
	m.revision, m.state, m.reason, m.snapshot = stored.Revision, stored.State, stored.Reason, stored.Snapshot
	m.hasJournal = len(stored.Journal) > 0
	m.held = slices.Clone(l.Held)
	m.shown = nil
	m.spent = 0
	m.troubles = l.Journal.Troubles
	m.trouble = l.Journal.Trouble
	return replace(l)
}

// Claim makes this process the owner, unless it is. With keepTrouble the last trouble still
// counts. A machine that has ended, or that has nothing stored, is then kept for some time.
func (m *Machine) Claim(keepTrouble bool, keep time.Duration) error {
	m.lock()
	defer m.unlock()
	if m.owned {
		return nil
	}
	change := backend.Change{State: m.state, Snapshot: m.snapshot}
	if keepTrouble {
		change.Reason = m.reason
	}
	switch {
	case m.state == backend.Parked:
		change.State = backend.Active
	case m.state == backend.Ended || len(m.snapshot) == 0 && !m.hasJournal:
		change.Keep = keep
	}
	return m.write(change)
}

// A Step is what [Machine.Save] commits. Its functions must not use the machine.
type Step struct {
	// Use is that of the journal's mail and keys.
	Use journal.Use
	// Unreadable holds packets that the journal must keep.
	Unreadable []*inbound.Packet
	// InTrouble is set while the call that the last trouble is about is being repeated in the background.
	InTrouble bool
	// State chooses the state in which the machine is stored.
	State func(Status) backend.State
	// Fill sets the snapshot and Keep, and appends the entries for mail and keys.
	Fill func(*backend.Change) error
}

// Save commits a new snapshot, and writes the journal afresh if that is mostly of no more use.
func (m *Machine) Save(step Step) (err error) {
	m.lock()
	defer m.unlock()
	m.dropFinished()
	change := backend.Change{State: step.State(m.status())}
	held := slices.DeleteFunc(slices.Clone(step.Unreadable), func(p *inbound.Packet) bool { return slices.Contains(m.held, p) })
	if len(held) > 0 {
		change.State = backend.Active
	}
	m.held = append(m.held, held...)
	if m.isStale(step.Use) || m.hasJournal && change.State == backend.Ended {
		change.ClearJournal = true
		held = m.held
		m.shown = nil
		m.spent = 0
	}
	change.Append, err = heldEntries(held)
	if err != nil {
		return err
	}
	if err := step.Fill(&change); err != nil {
		return err
	}
	if step.InTrouble && m.lastTrouble != nil && change.Keep == 0 {
		change.Reason = m.reason
		change.State = backend.Active
		if change.ClearJournal {
			change.Append = append(change.Append, m.lastTrouble)
		}
	}
	return m.write(change)
}

// NeedsTidying reports whether a Save would write the journal afresh.
func (m *Machine) NeedsTidying(use journal.Use) bool {
	m.lock()
	defer m.unlock()
	m.dropFinished()
	return m.isStale(use)
}

func (m *Machine) dropFinished() {
	before := len(m.held)
	m.held = slices.DeleteFunc(m.held, func(p *inbound.Packet) bool { return p.Finished })
	m.spent += before - len(m.held)
}

func (m *Machine) isStale(use journal.Use) bool {
	return m.hasJournal && use.Spent+m.spent+m.troubles >= use.Live+len(m.held)
}

// write commits a change on top of what is known to be stored. It needs the lock.
func (m *Machine) write(change backend.Change) error {
	change.Conversation, change.Revision = m.conversation, m.revision
	results, i := m.store.commits.Do(change)
	if err := results[i].Err; err != nil {
		m.owned = false
		return err
	}
	m.revision, m.state, m.reason, m.snapshot = results[i].Revision, change.State, change.Reason, change.Snapshot
	if change.ClearJournal {
		m.troubles = 0
	}
	m.owned = change.State != backend.Parked
	m.hasJournal = m.hasJournal && !change.ClearJournal || len(change.Append) > 0
	return nil
}
