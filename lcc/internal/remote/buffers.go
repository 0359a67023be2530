package remote

import (
	"sync"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A short conversation would spend a third of its time allocating, so the memory of turns,
// of arrivals and of records is used again.

// buffers is the scratch space of one turn, so that a session that waits holds none.
type buffers struct {
	message []byte // the message that is being sent
	text    []byte // the bodies in the outbox, and then the data of packets
	packets []backend.Packet
	drafts  []*draft // blank ones
}

var (
	spareBuffers  = sync.Pool{New: func() any { return new(buffers) }}
	spareArrivals = sync.Pool{New: func() any { return new(arrival) }}
)

// The most room that is worth keeping in an empty buffer.
const (
	keptText     = 64 << 10
	keptArrivals = 64
)

func emptied(text []byte) []byte {
	if cap(text) > keptText {
		return nil
	}
	return text[:0]
}

func (b *buffers) blankDraft() *draft {
	last := len(b.drafts) - 1
	if last < 0 {
		return new(draft)
	}
	blank := b.drafts[last]
	b.drafts = b.drafts[:last]
	return blank
}

// recycleDraft takes back a draft that has been sealed.
func (b *buffers) recycleDraft(d *draft) {
	*d = draft{Envelope: wire.Envelope{Messages: emptied(d.Messages)}}
	b.drafts = append(b.drafts, d)
}

// returnBuffers ends a turn. An outbox that has not been published still refers to the text.
func (s *session) returnBuffers() {
	b := s.buffers
	s.buffers = nil
	if s.record == nil || len(s.outbox) == 0 {
		b.message = emptied(b.message)
		b.text = emptied(b.text)
		spareBuffers.Put(b)
	}
}

// recycle ends the use of an arrival that has been taken in and settled.
func (a *arrival) recycle() {
	if !a.Probe { // which another goroutine may be answering
		*a = arrival{}
		spareArrivals.Put(a)
	}
}

// startAfresh gives the session an empty record, for a snapshot of the given revision.
func (s *session) startAfresh(revision uint64) {
	r, ok := s.spareRecords.Get().(*record)
	if !ok {
		r = new(record)
	}
	r.owner = s
	r.revision = revision
	s.record = r
}

// recycleRecord keeps the memory of a record whose session has been removed.
func (s *session) recycleRecord() {
	r := s.record
	s.record = nil
	if r == nil || r.opening == nil || !r.ended() {
		return
	}
	r.machine.Release(r.isStarter) // whose result has yet to be read
	*r = record{machine: r.machine, spec: r.spec, shared: r.shared, drafted: r.drafted[:0], outbox: r.outbox[:0]}
	s.spareRecords.Put(r)
}
