package ownership

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// These methods leave the snapshot as it is. They add packets to the journal, or say what keeps the machine from going on.

// Hold moves those of some packets that are unsettled to the journal.
func (m *Machine) Hold(packets []*inbound.Packet) error {
	m.lock()
	defer m.unlock()
	packets = inbound.Unsettled(packets)
	if len(packets) == 0 {
		return nil
	}
	return m.hold(backend.Active, nil, packets)
}

// HoldIfOwned is Hold for a caller beside the turns, which cannot know if the machine is this process's. It reports whether it moved any.
func (m *Machine) HoldIfOwned(packets []*inbound.Packet) bool {
	m.lock()
	defer m.unlock()
	packets = inbound.Unsettled(packets)
	return len(packets) > 0 && m.owned && m.hold(backend.Active, nil, packets) == nil
}

// Show copies unsettled packets to the journal, for those who inspect the machine. They stay unsettled, so the step that takes them costs no
// more for it. It does nothing unless a turn is working, since only what is left of that turn would remove the copies, and it ignores an error.
func (m *Machine) Show(packets []*inbound.Packet, working *atomic.Bool) {
	m.lock()
	defer m.unlock()
	packets = slices.DeleteFunc(inbound.Unsettled(packets), func(p *inbound.Packet) bool { return slices.Contains(m.shown, p) })
	entries, err := heldEntries(packets)
	if err != nil || len(entries) == 0 || !m.owned || m.state == backend.Ended || !working.Load() {
		return
	}
	change := backend.Change{State: m.state, Reason: m.reason, Snapshot: m.snapshot, Append: entries}
	if m.state == backend.Waiting {
		change.State = backend.Active
	}
	if m.write(change) == nil {
		m.shown = append(m.shown, packets...)
		m.spent += len(packets)
	}
}

// NoteTrouble puts a failed attempt on record. It ignores an error, since the commit of the step will meet the same.
func (m *Machine) NoteTrouble(trouble *wire.Trouble, starter bool) {
	m.lock()
	defer m.unlock()
	if m.owned && m.canBeRepeated(starter) {
		_ = m.hold(backend.Active, trouble, nil)
	}
}

// Suspend stores the answers of a step that is being given up, with the packets that it needs in order to be taken again.
func (m *Machine) Suspend(trouble *wire.Trouble, starter bool, packets []*inbound.Packet) error {
	m.lock()
	defer m.unlock()
	if !m.canBeRepeated(starter) {
		return nil
	}
	return m.hold(backend.Active, trouble, inbound.Unsettled(packets))
}

// canBeRepeated reports whether another process could take the present step. Nobody knows the id of a starter that has never been saved.
func (m *Machine) canBeRepeated(starter bool) bool {
	return m.state != backend.Ended && (len(m.snapshot) > 0 || !starter)
}

// Park parks the machine with some packets. With no new trouble, the last one stands. One that is not about a call takes over its answers.
func (m *Machine) Park(trouble *wire.Trouble, packets []*inbound.Packet) error {
	m.lock()
	defer m.unlock()
	if trouble != nil && trouble.Method == "" && m.trouble != nil && m.reason != "" {
		trouble.Wakes = m.trouble.Wakes
		trouble.Answers = m.trouble.Answers
	}
	return m.hold(backend.Parked, trouble, packets)
}

// Release leaves the machine, with some packets, to the next process. It commits to machines that make no owner.
func (m *Machine) Release(to backend.Machines, packets []*inbound.Packet) (err error) {
	m.lock()
	defer m.unlock()
	change := backend.Change{Conversation: m.conversation, Revision: m.revision, State: backend.Active, Reason: m.reason, Snapshot: m.snapshot}
	change.Append, err = heldEntries(packets)
	if err != nil {
		return err
	}
	if err := to.Commit(m.store.ctx, []backend.Change{change})[0].Err; err != nil {
		return err
	}
	for _, p := range packets {
		p.Done()
	}
	return nil
}

const (
	// maxReason is the most bytes in the reason that goes with a trouble.
	maxReason = 1024
	// mostTroubles keeps the journal of a machine that fails again and again from growing.
	mostTroubles = 4
)

// hold needs the lock.
func (m *Machine) hold(state backend.State, trouble *wire.Trouble, packets []*inbound.Packet) error {
	change := backend.Change{State: state, Reason: m.reason, Snapshot: m.snapshot}
	if trouble != nil && m.troubles >= mostTroubles {
		if err := m.dropTroubles(&change); err != nil {
			return err
		}
	}
	entries, err := heldEntries(packets)
	if err != nil {
		return err
	}
	change.Append = append(change.Append, entries...)
	if trouble != nil {
		m.lastTrouble, err = troubleEntry(trouble, m.store.maxSize)
		if err != nil {
			return err
		}
		change.Append = append(change.Append, m.lastTrouble)
		reason := cmp.Or(trouble.Error.Text, "an error with no text")
		change.Reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")
	}
	if err := m.write(change); err != nil {
		return err
	}
	if trouble != nil {
		m.troubles++
		m.trouble = trouble
	}
	m.held = append(m.held, packets...)
	for _, p := range packets {
		p.Done()
	}
	return nil
}

// dropTroubles makes a change write the journal afresh, without its troubles.
func (m *Machine) dropTroubles(change *backend.Change) error {
	stored, err := m.store.Member.Load(m.store.ctx, m.conversation)
	if err != nil {
		return err
	}
	if stored.Revision != m.revision {
		return backend.ErrConflict
	}
	change.ClearJournal = true
	change.Append = slices.DeleteFunc(stored.Journal, func(entry []byte) bool {
		read, _ := wire.ReadJournal([][]byte{entry})
		return read.Troubles > 0
	})
	return nil
}

// troubleEntry leaves out the answers if they are too large. Their calls then run again, as after a crash.
func troubleEntry(trouble *wire.Trouble, maxSize int) ([]byte, error) {
	text, err := (&wire.Entry{Trouble: trouble}).Text()
	if len(text) <= maxSize {
		return text, err
	}
	trouble.Answers = nil
	return (&wire.Entry{Trouble: trouble}).Text()
}

func heldEntries(packets []*inbound.Packet) (entries [][]byte, _ error) {
	for _, p := range packets {
		text, err := (&wire.Entry{Held: &wire.Held{From: p.From, Stored: p.Stored, Headers: p.Headers, Envelope: p.Data}}).Text()
		if err != nil {
			return nil, err
		}
		entries = append(entries, text)
	}
	return entries, nil
}

// readJournal also returns the packets that the journal holds.
func readJournal(entries [][]byte) (journal wire.Journal, held []*inbound.Packet, err error) {
	journal, err = wire.ReadJournal(entries)
	if err != nil {
		return journal, nil, err
	}
	for _, h := range journal.Held {
		p, err := inbound.Read(h.From, h.Envelope, h.Stored, h.Headers)
		if err != nil {
			return journal, nil, fmt.Errorf("its journal: %w", err)
		}
		held = append(held, p)
	}
	return journal, held, nil
}
