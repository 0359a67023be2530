package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// partsOutlive is how much longer than their head the parts of an expiring snapshot are kept, as they are written first.
const partsOutlive = time.Hour

// A plan is the writes of one change.
type plan struct {
	at     place
	before version
	after  links
	head   streams.Write
	// named are the parts and the entry that the head is the first to name.
	named []streams.Write
	// sweep is set if the head names no part that it did not write, and others may be stored.
	sweep bool
	err   error
}

// Commit waits for the server once, or twice if some change has parts or a new entry.
func (m *machines) Commit(ctx context.Context, changes []backend.Change) []backend.Result {
	results := make([]backend.Result, len(changes))
	h, err := m.homeToWrite(ctx)
	if err != nil {
		for i := range results {
			results[i].Err = err
		}
		return results
	}
	plans, partSize := make([]plan, len(changes)), m.partSize()
	for i := range changes {
		plans[i] = m.plan(h, &changes[i], partSize)
	}
	m.storeNamed(ctx, plans)
	m.storeHeads(ctx, plans)
	var waste []garbage
	for i := range plans {
		p := &plans[i]
		switch {
		case p.err == nil:
			results[i].Revision = version{p.head.Seq, m.user.ID(), p.after}.revision()
		case errors.Is(p.err, streams.ErrHomeLost):
			results[i].Err = backend.ErrConflict
		default:
			results[i].Err = p.err
		}
		if p.err != nil && p.head.Unsure {
			m.leftStrays.Store(true)
		}
		if g := p.garbage(); !g.isEmpty() {
			waste = append(waste, g)
		}
	}
	m.collect(h, waste)
	return results
}

func (m *machines) plan(h *streams.Home, c *backend.Change, partSize int) plan {
	before, err := parseRevision(c.Revision)
	if err != nil {
		return plan{err: err}
	}
	p := plan{at: m.place(h, c.Conversation), before: before}
	writeID := m.user.newWriteID()
	add := func(subject string, header nats.Header, data []byte) {
		p.named = append(p.named, streams.Write{Msg: nats.Msg{Subject: subject, Header: header, Data: data}, Home: h})
	}

	body := c.Snapshot
	if len(body) > partSize {
		var header nats.Header
		if c.Keep > 0 {
			header = nats.Header{jetstream.MsgTTLHeader: streams.Lifetime(max(c.Keep, c.Keep+partsOutlive))}
		}
		p.after.snapshot = writeID
		for part := range slices.Chunk(body, partSize) {
			add(p.at.part(snapshotPart(writeID, p.after.parts)), header, part)
			p.after.parts++
		}
		body = nil
	}

	if !c.ClearJournal && c.Keep <= 0 {
		p.after.journal = before.journal
	}
	p.after.changedHands = before.changedHands || before.seq != 0 && before.writer != m.user.ID()
	mayHaveStrays := p.after.changedHands || m.leftStrays.Load()
	p.sweep = p.after.journal == "" && (before.hasParts() || c.State == backend.Ended && before.entry != "" && mayHaveStrays)
	for part := range slices.Chunk(frames.JoinFields(c.Append), partSize) {
		name := journalPart(writeID, len(p.named))
		add(p.at.part(name), nats.Header{previousHeader: {p.after.journal}}, part)
		p.after.journal = name
	}

	if isListed(c.State) {
		p.after.listed = stateNames[c.State]
		p.after.entry = before.entry
		// An inherited entry may not have been written yet.
		if before.listed != p.after.listed || before.entry == inheritedEntry {
			p.after.entry = writeID
			p.named = append(p.named, entryWrite(h, p.at.entry(p.after.listed, writeID), c.Conversation, before.seq))
		}
	}

	header := headHeaders(c, writeID, before.seq, p.after)
	p.head = streams.Write{Msg: nats.Msg{Subject: p.at.head(), Header: header, Data: body}, Home: h, Replaces: before.seq, IDHeader: headHeader}
	return p
}

func (m *machines) storeNamed(ctx context.Context, plans []plan) {
	var writes []streams.Write
	for i := range plans {
		writes = append(writes, plans[i].named...)
	}
	// Each write keeps its own error.
	_ = m.client.Store(ctx, "commit", writes)
	for i := range plans {
		p := &plans[i]
		writes = writes[copy(p.named, writes):]
		for _, w := range p.named {
			if w.Seq == 0 {
				p.err = w.Err
			}
		}
	}
}

func (m *machines) storeHeads(ctx context.Context, plans []plan) {
	writes := make([]streams.Write, 0, len(plans))
	for i := range plans {
		if plans[i].err == nil {
			writes = append(writes, plans[i].head)
		}
	}
	// Each write keeps its own error.
	_ = m.client.Store(ctx, "commit", writes)
	for i := range plans {
		if p := &plans[i]; p.err == nil {
			p.head = writes[0]
			p.err = p.head.Err
			writes = writes[1:]
		}
	}
}

// garbage returns what nothing names any more, now that the plan has been carried out or has failed.
func (p *plan) garbage() garbage {
	g := garbage{at: p.at}
	if p.err != nil {
		// A head that may have been stored may also have been built on, by a commit that names the same parts.
		if !p.head.Unsure && !errors.Is(p.err, streams.ErrHomeLost) {
			for _, w := range p.named {
				g.subjects = append(g.subjects, w.Msg.Subject)
			}
		}
		return g
	}
	if p.sweep {
		g.partsBelow = p.head.Seq
		for _, w := range p.named {
			g.partsBelow = min(g.partsBelow, w.Seq)
		}
	} else {
		for i := range p.before.parts {
			g.subjects = append(g.subjects, p.at.part(snapshotPart(p.before.snapshot, i)))
		}
	}
	if p.before.entry != "" && p.before.entry != p.after.entry {
		g.subjects = append(g.subjects, p.at.entry(p.before.listed, p.before.entry))
	}
	return g
}
