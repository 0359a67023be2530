package lcc

// A desk is the scratch space of one turn, so that a seat that waits holds none.
type desk[M any] struct {
	blanks                       envelopeStock[M]
	message, variables, snapshot []byte
	text                         []byte // the bodies in the outbox, and then the data of packets
	packets                      []Packet
	drafts                       []*draft // blank ones
}

// keptText is the most bytes of a buffer that are worth keeping for another turn.
const keptText = 64 << 10

func emptiedText(text []byte) []byte {
	if cap(text) > keptText {
		return nil
	}
	return text[:0]
}

func popOrNew[T any](blanks *[]*T) *T {
	last := len(*blanks) - 1
	if last < 0 {
		return new(T)
	}
	blank := (*blanks)[last]
	*blanks = (*blanks)[:last]
	return blank
}

// discard takes back a draft that has been sealed.
func (d *desk[M]) discard(sealed *draft) {
	*sealed = draft{letter: letter{messages: emptiedText(sealed.messages)}}
	d.drafts = append(d.drafts, sealed)
}

// takeDesk gives the record a desk, unless it has one.
func (s *seat[M]) takeDesk() {
	if s.desk == nil {
		if s.desk, _ = s.spareDesks.Get().(*desk[M]); s.desk == nil {
			s.desk = new(desk[M])
		}
		s.core.blanks = s.desk.blanks
	}
}

func (s *seat[M]) leaveDesk() {
	if d := s.desk; d != nil {
		d.blanks, s.core.blanks, s.desk = s.core.blanks, envelopeStock[M]{}, nil
		d.message, d.text = emptiedText(d.message), emptiedText(d.text)
		d.variables, d.snapshot, s.variables = emptiedText(d.variables), emptiedText(d.snapshot), nil
		s.spareDesks.Put(d)
	}
}

// startAfresh gives the seat an empty record, for a snapshot of the given revision.
func (s *seat[M]) startAfresh(revision uint64) {
	if s.record, _ = s.spareRecords.Get().(*record[M]); s.record == nil {
		s.record = new(record[M])
	}
	s.revision = revision
	s.takeDesk()
}

// recycleRecord keeps the memory of a record whose seat has been removed.
func (s *seat[M]) recycleRecord() {
	r := s.record
	if s.record = nil; r == nil || r.charter == nil || !r.ended() || len(r.links) > keptRoom {
		return
	}
	c := &r.core
	if !r.leads { // the starter's result has yet to be read
		c.spareMachine()
	}
	for _, l := range r.links {
		if l != nil {
			*l, r.spareLinks = link{}, append(r.spareLinks, l)
		}
	}
	clear(r.links)
	stage, lanes, spare := r.stage, c.lanes, c.spare
	*r = record[M]{links: r.links[:0], spareLinks: r.spareLinks, drafted: r.drafted[:0], outbox: emptied(r.outbox)}
	r.stage, c.lanes, c.spare = stage, lanes, spare
	s.spareRecords.Put(r)
}
