// Package outbox turns what an agent has to say in one conversation into packets, and keeps them until they are published.
package outbox

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/link"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// An Outbox gathers all that a turn has for one peer in one envelope, as far as that fits in a packet.
type Outbox struct {
	opening *wire.Opening
	links   *link.Table
	head    wire.Head
	room    int // for the messages in one packet

	mem      *buffers // nil while it is empty, so that a session that waits holds none
	restored bool     // some of what is sealed is from a snapshot, and may have been published before
	written  int      // bytes of messages
}

// A Draft is an envelope that is being written.
type Draft struct {
	wire.Envelope
	Opens bool // it needs the opening, unless its receiver is known to have that
}

type buffers struct {
	drafts  []*Draft // by agent
	drafted []int    // the agents that have one
	blanks  []*Draft
	sealed  []wire.Outgoing
	bodies  []byte // the memory of what is sealed
	message []byte // the one that is being written
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// emptied keeps the memory of a buffer, unless that has grown large.
func emptied(text []byte) []byte {
	if cap(text) > 64<<10 {
		return nil
	}
	return text[:0]
}

// envelopeOverhead is room for the keys and numbers that follow an envelope's head.
const envelopeOverhead = 204

// Begin empties the outbox for a conversation.
func (o *Outbox) Begin(conversation string, began wire.Instant, opening *wire.Opening, links *link.Table, maxPacket int) {
	head := wire.NewHead(o.head, conversation, began)
	*o = Outbox{opening: opening, links: links, head: head, room: maxPacket - len(head) - len(opening.Text) - envelopeOverhead}
}

func (o *Outbox) takeBuffers() {
	if o.mem == nil {
		o.mem = spareBuffers.Get().(*buffers)
		o.mem.drafts = slices.Grow(o.mem.drafts[:0], len(o.opening.IDs))[:len(o.opening.IDs)]
	}
}

// returnBuffers does nothing if the outbox, which has no drafts, is not empty.
func (o *Outbox) returnBuffers() {
	if o.mem != nil && len(o.mem.sealed) == 0 {
		o.mem.bodies = emptied(o.mem.bodies)
		o.mem.message = emptied(o.mem.message)
		spareBuffers.Put(o.mem)
		o.mem = nil
	}
}

// To returns the draft for a peer.
func (o *Outbox) To(agent int) *Draft {
	o.takeBuffers()
	if o.mem.drafts[agent] == nil {
		o.links.To(agent) // a peer that is written to counts as involved
		if len(o.mem.blanks) == 0 {
			o.mem.blanks = append(o.mem.blanks, new(Draft))
		}
		last := len(o.mem.blanks) - 1
		o.mem.drafts[agent] = o.mem.blanks[last]
		o.mem.blanks = o.mem.blanks[:last]
		o.mem.drafted = append(o.mem.drafted, agent)
	}
	return o.mem.drafts[agent]
}

// ItemTo numbers the next item for a peer, and returns the draft that is to hold it.
func (o *Outbox) ItemTo(agent int) *Draft {
	l, d := o.links.To(agent), o.To(agent)
	l.Sent++
	d.Seq = cmp.Or(d.Seq, l.Sent)
	d.Opens = d.Opens || l.Sent == 1
	return d
}

// Add writes a message to the draft for its receiver, or only checks it if the receiver is gone.
// It reports whether the machine should pause, so that what it has written goes out.
func (o *Outbox) Add(mail machine.AnyEnvelope, gone bool) (pause bool, _ error) {
	o.takeBuffers()
	text, err := wire.AppendMessage(append(o.mem.message[:0], '['), o.opening.Cast, mail)
	o.mem.message = text
	switch {
	case err != nil:
		return false, err
	case len(text) > o.room:
		return false, fmt.Errorf("%w: %s takes %d bytes as JSON, and a packet has room for %d",
			rules.ErrMessageSize, o.opening.Protocol.Messages[mail.Head().Kind], len(text), o.room)
	case gone:
		return false, nil
	}
	to := mail.Head().To.Agent()
	if d := o.mem.drafts[to]; d != nil && len(d.Messages)+len(text) > o.room {
		o.seal(to)
	}
	d, l := o.ItemTo(to), o.links.To(to)
	if len(d.Messages) > 0 {
		text[0] = ','
	}
	d.Messages = append(d.Messages, text...)
	l.CountMessage(len(text))
	o.written += len(text)
	return o.written > link.HalfWindow/2 || l.Blocked(), nil
}

// HasMessages reports whether any has been added since the last Seal.
func (o *Outbox) HasMessages() bool { return o.written > 0 }

// Seal finishes all drafts, and reports whether there were any.
func (o *Outbox) Seal() bool {
	if o.mem == nil || len(o.mem.drafted) == 0 {
		o.returnBuffers()
		return false
	}
	for _, agent := range o.mem.drafted {
		o.seal(agent)
	}
	o.mem.drafted = o.mem.drafted[:0]
	o.written = 0
	return true
}

func (o *Outbox) seal(agent int) {
	l, d := o.links.Of(agent), o.mem.drafts[agent]
	if d == nil {
		return
	}
	var rest wire.Envelope
	if len(d.Messages) > 0 {
		d.Messages = append(d.Messages, ']')
		d.Ask = l.AskIfDue() || d.Ask
		if d.Report != nil && len(d.Messages)+len(d.Report.Append(nil)) > o.room {
			// The report is true only once the messages have been taken in, which its counts say.
			rest.Report, d.Report = d.Report, nil
			if d.End != "" {
				rest.Seq, rest.End, d.End = l.Sent, d.End, ""
			}
		}
	}
	o.pack(agent, d.Opens && !l.Heard && agent != o.opening.Starter, &d.Envelope)
	if rest.Report != nil {
		o.pack(agent, false, &rest)
	}
	*d = Draft{Envelope: wire.Envelope{Messages: emptied(d.Messages)}}
	o.mem.blanks = append(o.mem.blanks, d)
	o.mem.drafts[agent] = nil
}

// pack adds an envelope to those that are sealed. A broadcast is kept once.
func (o *Outbox) pack(agent int, opens bool, e *wire.Envelope) {
	start := len(o.mem.bodies)
	o.mem.bodies = e.AppendBody(o.mem.bodies)
	to, body := o.opening.IDs[agent:agent+1:agent+1], o.mem.bodies[start:]
	if n := len(o.mem.sealed); n > 0 && o.mem.sealed[n-1].Opens == opens && bytes.Equal(o.mem.sealed[n-1].Body, body) {
		o.mem.sealed[n-1].To = append(o.mem.sealed[n-1].To, to...)
		o.mem.bodies = o.mem.bodies[:start]
		return
	}
	o.mem.sealed = append(o.mem.sealed, wire.Outgoing{To: to, Opens: opens, Body: body})
}

// Sealed returns the envelopes that wait to be published. They are valid until the outbox is emptied.
func (o *Outbox) Sealed() []wire.Outgoing {
	if o.mem == nil {
		return nil
	}
	return o.mem.sealed
}

// Restore gives an empty outbox the envelopes of a snapshot.
func (o *Outbox) Restore(sealed []wire.Outgoing) {
	if len(sealed) > 0 {
		o.takeBuffers()
		o.mem.sealed = append(o.mem.sealed, sealed...)
		o.restored = true
	}
}

func (o *Outbox) hasJoined(agent int) bool {
	return agent == o.opening.Starter || agent >= 0 && o.links.Of(agent) != nil && o.links.Of(agent).Heard
}

// MoveTo empties an outbox that has no drafts into a batch. Each packet is like the pattern, but only one with the opening
// has the conversation's headers. What may have been published before is not sent again to a peer that is gone, the starter apart.
func (o *Outbox) MoveTo(b *Batch, pattern backend.Packet, gone func(agent int) bool) {
	if o.mem == nil {
		return
	}
	bare := wire.Headers(pattern.Headers).WithoutOpening()
	for _, out := range o.mem.sealed {
		packet, opening := pattern, o.opening.Text
		if !out.Opens {
			packet.Headers = bare
			opening = nil
		}
		start := len(b.text)
		b.text = o.head.Enclose(b.text, opening, out.Body)
		packet.Data = slices.Clip(b.text[start:])
		for _, to := range out.To {
			if o.restored {
				if agent := o.opening.Number(to); agent >= 0 && agent != o.opening.Starter && gone(agent) {
					continue
				}
			}
			packet.To = to
			b.Packets = append(b.Packets, packet)
			if b.Terse && !out.Opens && o.hasJoined(o.opening.Number(to)) {
				b.Packets[len(b.Packets)-1].Headers = nil
			}
		}
	}
	o.mem.sealed = slices.Delete(o.mem.sealed, 0, len(o.mem.sealed))
	o.restored = false
	o.returnBuffers()
}

// A Batch is packets together with the memory of their data.
type Batch struct {
	// Terse leaves the version out of packets for agents that are known to be in the conversation.
	Terse bool

	Packets []backend.Packet
	text    []byte
}

// Emptied returns a batch that has only the memory of b, unless that has grown large.
func (b *Batch) Emptied() Batch {
	if cap(b.text) > 1<<20 {
		return Batch{}
	}
	clear(b.Packets)
	return Batch{Packets: b.Packets[:0], text: b.text[:0]}
}
