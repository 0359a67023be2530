// Package inbound holds the packets that an endpoint has received, until each is settled.
package inbound

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Packet is one that has been received. A delivery is settled once, by whichever of Done, Retry, Reject and Forward comes first.
type Packet struct {
	wire.Envelope
	From    value.ID
	Data    []byte
	Stored  wire.Instant // on a volatile network, when it came
	Headers map[string]string
	First   bool // see [backend.Packet.First]

	delivery backend.Delivery // nil for a packet from a snapshot or a journal
	// settled is atomic since a delivery may be moved to the journal while its session is in a turn.
	settled atomic.Bool

	// Only the session's turns use these.
	Refusal  error // why it is to be set aside
	Finished bool  // it has had all its effects
}

var spares = sync.Pool{New: func() any { return new(Packet) }}

// Receive parses a delivery to an agent. After an error the packet is good only for rejecting it.
func Receive(d backend.Delivery, agent value.ID, maxSize int, now func() time.Time) (*Packet, error) {
	packet := d.Packet()
	p := spares.Get().(*Packet)
	p.From, p.Data, p.First, p.delivery = packet.From, packet.Data, packet.First, d
	if packet.Headers != nil && driver.CheckHeaders(wire.Headers(packet.Headers).Users()) == nil {
		p.Headers = packet.Headers
	}
	if packet.Stored.IsZero() {
		packet.Stored = now()
	}
	p.Stored = wire.InstantOf(packet.Stored)
	if len(p.Data) > maxSize {
		return p, fmt.Errorf("it has %d bytes, and the limit is %d", len(p.Data), maxSize)
	}
	err := p.Parse(p.Data)
	if err == nil && p.ToSelf() && (p.From != agent || p.Seq != 0) {
		err = errors.New("a timer, a wake, a cancel, a resume or an outside message must come alone, and from the agent itself")
	}
	return p, err
}

// Read parses a packet that no delivery stands behind, such as one that a snapshot or a journal has held.
func Read(from value.ID, data []byte, stored wire.Instant, headers map[string]string) (*Packet, error) {
	p := &Packet{From: from, Data: data, Stored: stored, Headers: headers}
	return p, p.Parse(data)
}

// Copy returns the packet without its delivery, and with data of its own.
func (p *Packet) Copy() *Packet {
	c, _ := Read(p.From, bytes.Clone(p.Data), p.Stored, p.Headers) // it has been parsed before
	return c
}

// Recycle ends the use of a packet that has been settled.
func (p *Packet) Recycle() {
	*p = Packet{}
	spares.Put(p)
}

// Delivered reports whether the packet has come from the network.
func (p *Packet) Delivered() bool { return p.delivery != nil }

// Unsettled reports whether the network would deliver the packet again after a crash.
func (p *Packet) Unsettled() bool { return p.delivery != nil && !p.settled.Load() }

// Settled is the opposite.
func (p *Packet) Settled() bool { return !p.Unsettled() }

// settle reports whether the caller is the one to settle the delivery.
func (p *Packet) settle() bool { return p.delivery != nil && !p.settled.Swap(true) }

// Done is [backend.Delivery.Done].
func (p *Packet) Done() {
	if p.settle() {
		p.delivery.Done()
	}
}

// Retry is [backend.Delivery.Retry].
func (p *Packet) Retry(after time.Duration) {
	if p.settle() {
		p.delivery.Retry(after)
	}
}

// Reject is [backend.Delivery.Reject].
func (p *Packet) Reject(reason error) {
	if p.settle() {
		p.delivery.Reject(reason)
	}
}

// Forward is [backend.Member.Forward].
func (p *Packet) Forward(by backend.Member, to backend.MemberID) {
	if p.settle() {
		by.Forward(p.delivery, to)
	}
}

// Unsettled returns a new list of the packets that are unsettled.
func Unsettled(lists ...[]*Packet) []*Packet {
	return slices.DeleteFunc(slices.Concat(lists...), (*Packet).Settled)
}

// SortByStored puts packets in the order in which they were stored.
func SortByStored(packets []*Packet) {
	slices.SortStableFunc(packets, func(a, b *Packet) int { return cmp.Compare(a.Stored, b.Stored) })
}
