package machine

// An Outbox holds what a machine that is driven by hand has sent. Envelopes that have been collected,
// or that a driver has carried another way, stay behind the end of the slice to be written again.
type Outbox struct {
	envelopes []AnyEnvelope
	head      int
}

// keptEnvelopes is the most collected envelopes that an outbox keeps.
const keptEnvelopes = 64

// blankEnvelope returns the envelope just behind the end of an outbox, for the next message.
func blankEnvelope[B any](o *Outbox) *Envelope[B] {
	n := len(o.envelopes)
	if n < cap(o.envelopes) {
		if e, ok := o.envelopes[:n+1][n].(*Envelope[B]); ok {
			return e
		}
	}
	e := new(Envelope[B])
	o.envelopes = append(o.envelopes, e)[:n]
	return e
}

// NextSent is [Outbox.Next] for the machine's outbox.
func (c *Core) NextSent() AnyEnvelope { return c.outbox.Next() }

// Len returns the number of messages in the outbox.
func (o *Outbox) Len() int { return len(o.envelopes) - o.head }

// Next takes the oldest message, or returns nil. It is valid until the next step.
func (o *Outbox) Next() AnyEnvelope {
	if o.head < len(o.envelopes) {
		o.head++
		return o.envelopes[o.head-1]
	}
	o.envelopes = o.envelopes[:0]
	o.head = 0
	if cap(o.envelopes) > keptEnvelopes {
		o.envelopes = nil
	}
	return nil
}
