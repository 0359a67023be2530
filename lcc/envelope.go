package lcc

// An Envelope is a message on its way. It is written once, by Send, and then
// moves from list to list until it is taken and used again.
type Envelope[M any] struct {
	Kind Kind
	// Role is the sender's role in the cast.
	Role Role

	sentAs, sentTo Role
	from, to       int32
	arrival        uint64
	next           *Envelope[M]

	// Body holds the message in its field for Kind.
	Body M
}

// An envelopeQueue is a list of envelopes, oldest first.
type envelopeQueue[M any] struct{ head, tail *Envelope[M] }

func (q *envelopeQueue[M]) empty() bool { return q.head == nil }

func (q *envelopeQueue[M]) push(e *Envelope[M]) {
	e.next = nil
	if q.head == nil {
		q.head = e
	} else {
		q.tail.next = e
	}
	q.tail = e
}

// pop removes the oldest envelope, and returns nil if there is none.
func (q *envelopeQueue[M]) pop() *Envelope[M] {
	e := q.head
	if e != nil {
		q.head = e.next
	}
	return e
}

func (q *envelopeQueue[M]) holdsFrom(agent int) bool {
	for e := q.head; e != nil; e = e.next {
		if int(e.from) == agent {
			return true
		}
	}
	return false
}

// An envelopeStock holds blank envelopes.
type envelopeStock[M any] struct {
	top  *Envelope[M]
	size int
}

func (s *envelopeStock[M]) get() *Envelope[M] {
	e := s.top
	if e == nil {
		return new(Envelope[M])
	}
	s.top = e.next
	s.size--
	return e
}

// put takes an envelope back, and lets go of what its message refers to.
func (s *envelopeStock[M]) put(e *Envelope[M]) {
	var blank M
	e.Body = blank
	s.putBlank(e)
}

func (s *envelopeStock[M]) putBlank(e *Envelope[M]) {
	e.next, s.top = s.top, e
	s.size++
}

// trim drops the envelopes beyond a size.
func (s *envelopeStock[M]) trim(size int) {
	for s.size > size {
		s.get()
	}
}

// level moves envelopes between s and a reserve, to bring s to a size.
func (s *envelopeStock[M]) level(size int, reserve *envelopeStock[M]) {
	for s.size > size {
		reserve.putBlank(s.get())
	}
	for s.size < size && reserve.size > 0 {
		s.putBlank(reserve.get())
	}
}
