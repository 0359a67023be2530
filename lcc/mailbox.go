package lcc

// A mailbox holds unread messages in one queue for each kind, so a receive
// never looks at kinds that it does not want. Most messages find it empty and
// are taken at once, and those skip the queues.
type mailbox[M any] struct {
	size     int
	only     *Envelope[M]
	queues   []envelopeQueue[M] // by kind
	arrivals uint64

	cursors []cursor[M] // of the walk: one for each queue that it has not used up
	current int         // index into cursors
}

type cursor[M any] struct{ previous, at *Envelope[M] }

// discard drops all messages.
func (b *mailbox[M]) discard() {
	if b.size > 0 {
		*b = mailbox[M]{}
	}
}

func (b *mailbox[M]) put(e *Envelope[M]) {
	if b.size++; b.size == 1 {
		b.only = e
		return
	}
	b.file(e)
}

func (b *mailbox[M]) file(e *Envelope[M]) {
	if first := b.only; first != nil {
		// A walk may be at it, if a handler feeds its own machine by hand.
		b.only, b.cursors, b.current = nil, append(b.cursors[:0], cursor[M]{at: first}), 0
		b.file(first)
	}
	for int(e.Kind) >= len(b.queues) {
		b.queues = append(b.queues, envelopeQueue[M]{})
	}
	b.arrivals++
	e.arrival = b.arrivals
	b.queues[e.Kind].push(e)
}

// walk starts a walk over the queued messages of some kinds, or of all if none is
// given.
func (b *mailbox[M]) walk(kinds []Kind) *Envelope[M] {
	b.cursors = b.cursors[:0]
	for _, kind := range kinds {
		if int(kind) < len(b.queues) {
			b.include(b.queues[kind].head)
		}
	}
	if len(kinds) == 0 {
		for _, q := range b.queues {
			b.include(q.head)
		}
	}
	return b.pick()
}

func (b *mailbox[M]) include(head *Envelope[M]) {
	if head != nil {
		b.cursors = append(b.cursors, cursor[M]{at: head})
	}
}

func (b *mailbox[M]) next() *Envelope[M] {
	if b.only != nil {
		return nil
	}
	cur := &b.cursors[b.current]
	if cur.previous, cur.at = cur.at, cur.at.next; cur.at == nil {
		last := len(b.cursors) - 1
		*cur, b.cursors = b.cursors[last], b.cursors[:last]
	}
	return b.pick()
}

// pick makes the oldest message under a cursor the current one.
func (b *mailbox[M]) pick() (oldest *Envelope[M]) {
	for i, cur := range b.cursors {
		if oldest == nil || cur.at.arrival < oldest.arrival {
			oldest, b.current = cur.at, i
		}
	}
	return oldest
}

// take removes the current message and ends the walk.
func (b *mailbox[M]) take() *Envelope[M] {
	b.size--
	if e := b.only; e != nil {
		b.only = nil
		return e
	}
	previous, e := b.cursors[b.current].previous, b.cursors[b.current].at
	q := &b.queues[e.Kind]
	if previous == nil {
		q.head = e.next
	} else {
		previous.next = e.next
	}
	if e.next == nil {
		q.tail = previous
	}
	return e
}
