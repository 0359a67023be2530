package lcc_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// pageSize is small, so that a node which reads only the first page of a listing is found out.
const pageSize = 2

var stateNames = []string{
	backend.Brief: "brief", backend.Waiting: "waiting", backend.Active: "active", backend.Parked: "parked", backend.Ended: "ended",
}

type snapshotKey struct {
	Protocol     string
	Agent        lcc.ID
	Conversation string
}

// A snapshot is a stored machine.
type snapshot struct {
	data     []byte
	journal  [][]byte
	revision uint64
	state    backend.State
	reason   string
	writer   *member
	expires  time.Time
}

func (s snapshot) owner() backend.MemberID {
	if s.writer == nil || !s.writer.live() || s.state == backend.Parked {
		return ""
	}
	return s.writer.id
}

func (s snapshot) revisionName() backend.Revision {
	if s.revision == 0 {
		return ""
	}
	return backend.Revision(strconv.FormatUint(s.revision, 10))
}

func (r *fakeNetwork) stored(key snapshotKey) snapshot {
	s := r.snapshots[key]
	if s.expires.IsZero() || time.Now().Before(s.expires) {
		return s
	}
	return snapshot{}
}

// A member is one process's access to the machines of one agent.
type member struct {
	process *process
	at      address
	id      backend.MemberID
	changed func()
	offer   []string
	left    bool
}

func (p wiring) Join(protocol string, agent lcc.ID, changed func()) (backend.Member, error) {
	r, at := p.r, address{protocol, agent}
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.dead {
		return nil, errCrashed
	}
	m := &member{process: p.process, at: at, changed: changed, id: backend.MemberID(fmt.Sprint(p.name, ".", len(p.members)))}
	p.members = append(p.members, m)
	r.members[at] = append(r.members[at], m)
	r.endpoints[at] = true
	p.tracef("joins %s as %s", string(agent), m.id)
	m.tellOthers()
	return m, nil
}

// Open returns a member that has never been live, so its commits make no owner.
func (p wiring) Open(protocol string, agent lcc.ID) backend.Machines {
	return &member{process: p.process, at: address{protocol, agent}, left: true}
}

func (p wiring) Endpoints(ctx context.Context, agent lcc.ID) (endpoints []backend.Endpoint, _ error) {
	err := p.call(ctx, func() error {
		for at := range p.r.endpoints {
			if agent == "" || agent == at.agent {
				endpoints = append(endpoints, backend.Endpoint{Protocol: at.protocol, Agent: at.agent})
			}
		}
		return nil
	})
	return endpoints, err
}

func (m *member) ID() backend.MemberID { return m.id }
func (m *member) live() bool           { return !m.left && !m.process.lapsed }

func (m *member) key(conversation string) snapshotKey {
	return snapshotKey{m.at.protocol, m.at.agent, conversation}
}

// tell calls changed, as soon as the process can be reached.
func (m *member) tell() {
	switch p := m.process; {
	case m.left || p.dead || p.r.over:
	case p.outage != nil:
		p.outage.backlog = append(p.outage.backlog, m.changed)
	default:
		go m.changed()
	}
}

func (m *member) tellOthers() {
	for _, other := range m.process.r.members[m.at] {
		if other != m {
			other.tell()
		}
	}
}

// announce makes a change that the other members are told of, as soon as the process can reach them.
func (m *member) announce(change func()) {
	p := m.process
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	switch {
	case p.dead:
	case p.outage != nil:
		p.outage.backlog = append(p.outage.backlog, func() { m.announce(change) })
	default:
		change()
		m.tellOthers()
	}
}

func (m *member) Offer(kinds []string) {
	kinds = slices.Clone(kinds)
	m.announce(func() {
		m.process.tracef("offers for %s: %q", string(m.at.agent), kinds)
		m.offer = kinds
	})
}

func (m *member) Find(kind string) backend.MemberID {
	r := m.process.r
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range r.members[m.at] {
		if other != m && other.live() && slices.Contains(other.offer, kind) {
			return other.id
		}
	}
	return ""
}

func (m *member) Leave() {
	p := m.process
	p.r.locked(func() {
		if p.listenerFor(m.at, m) != nil {
			p.r.t.Errorf("%s leaves while it listens", m.id)
		}
	})
	m.announce(func() {
		p.tracef("leaves %s", string(m.at.agent))
		m.left = true
	})
}

func (m *member) Load(ctx context.Context, conversation string) (backend.Record, error) {
	var record backend.Record
	err := m.process.call(ctx, func() error {
		s := m.process.r.stored(m.key(conversation))
		record = backend.Record{Revision: s.revisionName(), Owner: s.owner(), State: s.state, Reason: s.reason, Snapshot: slices.Clone(s.data)}
		if m.id == "" {
			record.Owner = ""
		}
		if record.Owner == "" || record.Owner == m.id {
			for _, entry := range s.journal {
				record.Journal = append(record.Journal, slices.Clone(entry))
			}
		}
		if m.process.r.trace != nil {
			m.process.tracef("loads %s/%s: revision %q, %s, owner %q", string(m.at.agent), conversation, record.Revision, stateNames[s.state], record.Owner)
		}
		return nil
	})
	if err != nil {
		return backend.Record{}, err
	}
	return record, nil
}

func (m *member) Commit(ctx context.Context, changes []backend.Change) []backend.Result {
	p := m.process
	results := make([]backend.Result, len(changes))
	err := p.call(ctx, func() error {
		seen := make(map[string]bool)
		for i, change := range changes {
			if seen[change.Conversation] {
				p.r.t.Errorf("one commit has two changes of %v", m.key(change.Conversation))
			}
			seen[change.Conversation] = true
			if !p.survives() {
				return errCrashed
			}
			results[i] = m.apply(change)
		}
		if !p.survives() {
			return errCrashed
		}
		return nil
	})
	if err != nil {
		for i := range results {
			results[i] = backend.Result{Err: err}
		}
	}
	return results
}

func (m *member) apply(change backend.Change) backend.Result {
	r, key := m.process.r, m.key(change.Conversation)
	old := r.stored(key)
	if old.revisionName() != change.Revision {
		m.process.tracef("conflicts on %s/%s: revision %q is not %q", string(key.Agent), key.Conversation, change.Revision, old.revisionName())
		return backend.Result{Err: backend.ErrConflict}
	}
	r.saves++
	r.revision++
	s := snapshot{data: slices.Clone(change.Snapshot), revision: r.revision, state: change.State, reason: change.Reason, writer: m}
	if !change.ClearJournal {
		s.journal = old.journal
	}
	largest := len(change.Snapshot)
	for _, entry := range change.Append {
		s.journal = append(s.journal, slices.Clone(entry))
		largest = max(largest, len(entry))
	}
	if largest > mostSnapshotBytes || len(change.Reason) > 1024 {
		r.t.Errorf("%v has a snapshot or an entry of %d bytes, and a reason of %d", key, largest, len(change.Reason))
	}
	if change.Keep > 0 {
		s.expires = time.Now().Add(change.Keep)
		if s.state != backend.Brief && s.state != backend.Ended || len(s.journal) > 0 {
			r.t.Errorf("%v is to expire, but is %s and has %d entries in its journal", key, stateNames[s.state], len(s.journal))
		}
	}
	r.snapshots[key] = s
	r.endpoints[m.at] = true
	if r.onCommit != nil {
		r.onCommit(key, s)
	}
	if r.trace != nil {
		m.process.tracef("commits %s/%s: revision %d, %s %s, journal %d, keep %v: %s",
			string(key.Agent), key.Conversation, s.revision, stateNames[s.state], s.reason, len(s.journal), change.Keep, s.data)
	}
	return backend.Result{Revision: s.revisionName()}
}

func (m *member) List(ctx context.Context, state backend.State, cursor string) ([]backend.Entry, string, error) {
	r := m.process.r
	if state == backend.Brief || state == backend.Ended {
		r.t.Errorf("%s lists the machines that are %s", m.id, stateNames[state])
	}
	var page []backend.Entry
	err := m.process.call(ctx, func() error {
		for key, s := range r.snapshots {
			if s.state == state && key == m.key(key.Conversation) && key.Conversation > cursor {
				page = append(page, backend.Entry{Conversation: key.Conversation, Owner: s.owner(), Reason: s.reason})
			}
		}
		if r.trace != nil && page != nil {
			m.process.tracef("lists %s machines of %s after %q: %v", stateNames[state], string(m.at.agent), cursor, page)
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	slices.SortFunc(page, func(a, b backend.Entry) int { return strings.Compare(a.Conversation, b.Conversation) })
	// Pages grow with the listing, since each costs a pass over the whole store.
	size := max(pageSize, len(page)/4)
	if len(page) <= size {
		return page, "", nil
	}
	return page[:size], page[size-1].Conversation, nil
}
