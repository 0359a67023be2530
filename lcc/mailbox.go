package lcc

// An Envelope is a message in a mailbox.
type Envelope[M any] struct {
	Kind Kind
	// Role is the sender's role in the cast.
	Role Role

	sentAs, sentTo Role
	from, to       int32

	// Body holds the message in its field for Kind.
	Body M
}

// A mailbox holds unread messages in one chain for each kind, so a receive
// never looks at kinds that it does not want. Links are positions in slots
// plus one; zero is the end of a chain.
type mailbox[M any] struct {
	slots    []slot[M]
	chains   []chain // by kind
	free     int32
	size     int
	arrivals uint64

	cursors []cursor // of the walk: one for each chain that it has not used up
	current int      // index into cursors
}

type slot[M any] struct {
	next     int32
	arrival  uint64
	envelope Envelope[M]
}

type chain struct{ head, tail int32 }

type cursor struct{ previous, at int32 }

// keptBuffer is the capacity above which a buffer is not worth reusing.
const keptBuffer = 1024

// emptied returns s with no elements, to be used again if it is small.
func emptied[T any](s []T) []T {
	if cap(s) > keptBuffer {
		return nil
	}
	clear(s)
	return s[:0]
}

// discard drops all messages.
func (b *mailbox[M]) discard() {
	if b.size > 0 || cap(b.slots) > keptBuffer {
		b.slots, b.free, b.size = emptied(b.slots), 0, 0
		clear(b.chains)
	}
}

func (b *mailbox[M]) put(e *Envelope[M]) {
	at := b.free
	if at == 0 {
		b.slots = append(b.slots, slot[M]{})
		at = int32(len(b.slots))
	}
	s := &b.slots[at-1]
	b.free = s.next
	b.arrivals++
	b.size++
	s.next, s.arrival, s.envelope = 0, b.arrivals, *e

	for int(e.Kind) >= len(b.chains) {
		b.chains = append(b.chains, chain{})
	}
	ch := &b.chains[e.Kind]
	if ch.tail == 0 {
		ch.head = at
	} else {
		b.slots[ch.tail-1].next = at
	}
	ch.tail = at
}

// oldest starts a walk over the messages of some kinds, or of all if none is
// given.
func (b *mailbox[M]) oldest(kinds []Kind) *Envelope[M] {
	b.cursors = b.cursors[:0]
	for _, kind := range kinds {
		if int(kind) < len(b.chains) {
			b.include(b.chains[kind])
		}
	}
	if len(kinds) == 0 {
		for _, ch := range b.chains {
			b.include(ch)
		}
	}
	return b.pick()
}

func (b *mailbox[M]) include(ch chain) {
	if ch.head != 0 {
		b.cursors = append(b.cursors, cursor{at: ch.head})
	}
}

func (b *mailbox[M]) next() *Envelope[M] {
	cur := &b.cursors[b.current]
	*cur = cursor{previous: cur.at, at: b.slots[cur.at-1].next}
	if cur.at == 0 {
		last := len(b.cursors) - 1
		*cur, b.cursors = b.cursors[last], b.cursors[:last]
	}
	return b.pick()
}

// pick makes the oldest message under a cursor the current one.
func (b *mailbox[M]) pick() *Envelope[M] {
	var oldest *slot[M]
	for i, cur := range b.cursors {
		if s := &b.slots[cur.at-1]; oldest == nil || s.arrival < oldest.arrival {
			oldest, b.current = s, i
		}
	}
	if oldest == nil {
		return nil
	}
	return &oldest.envelope
}

// take removes the current message, ends the walk and returns the sender.
func (b *mailbox[M]) take() int {
	cur := b.cursors[b.current]
	s := &b.slots[cur.at-1]
	ch := &b.chains[s.envelope.Kind]
	if cur.previous == 0 {
		ch.head = s.next
	} else {
		b.slots[cur.previous-1].next = s.next
	}
	if s.next == 0 {
		ch.tail = cur.previous
	}
	var none M
	s.envelope.Body = none
	s.next, b.free = b.free, cur.at
	b.size--
	return int(s.envelope.from)
}
