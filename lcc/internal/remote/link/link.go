// Package link keeps the numbers of what an agent has sent to each peer, and received from it.
package link

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A Link is what an agent knows of its dealings with one peer. Its sequence numbers put
// packets in order and drop repeats, and its window keeps a sender near its receiver.
type Link struct {
	wire.Peer
	Unread int // messages of the peer that are in the mailbox

	// A volatile network sends nothing twice, so there an agent must find out for itself when a packet or a peer is lost.
	promised    int64 // items that the peer is known to have sent
	silence     int   // ticks since it was heard
	gap         int   // ticks for which promised items have been missing
	lastMessage int64 // the number of the last message that it was sent
	receipt     int64 // the items that it has been asked to confirm
}

const (
	// HalfWindow is in bytes, with each message counting as lightestMessage at least.
	HalfWindow      = 256 << 10
	lightestMessage = 2 << 10
	// Window is the most messages that are on their way.
	Window = 2 * HalfWindow / lightestMessage
	// MaxGap is further ahead than a sender that keeps to its window can be.
	MaxGap = 8 * Window
)

// Blocked reports whether the agent must wait for the peer to catch up.
func (l *Link) Blocked() bool { return l.Load >= HalfWindow && l.Acked < l.Asked }

// CountMessage says that the last item to be sent is a message of some size.
func (l *Link) CountMessage(size int) {
	l.lastMessage = l.Sent
	l.Load += max(size, lightestMessage)
}

// AskIfDue reports whether the messages that are about to go must ask for an ack, and notes it if so.
func (l *Link) AskIfDue() bool {
	due := l.Load >= HalfWindow && l.Acked >= l.Asked
	if due {
		l.Asked = l.Sent
		l.Load = 0
	}
	return due
}

// Check returns an error if an envelope's numbers cannot be right. The
// items that it says were sent may be far ahead only while other packets are queued.
func (l *Link) Check(e *wire.Envelope, queued bool) error {
	switch {
	case e.Seq > l.Received+MaxGap || e.Sent > l.Received+MaxGap && !queued || e.Ack > l.Sent:
		return fmt.Errorf("its numbers are far from the %d items received and %d sent", l.Received, l.Sent)
	case e.Seq != 0 && e.Seq <= l.Received && e.Seq+e.Items()-1 > l.Received:
		return errors.New("it overlaps an earlier packet")
	}
	return nil
}

// A Place says where an envelope stands among those of its link.
type Place uint8

const (
	// Next is for one whose turn has come, or that has no items.
	Next Place = iota
	// Early is for one that must wait for others.
	Early
	// Repeat is for one that has been received before.
	Repeat
)

// Hear notes that an envelope has come, and returns its place.
func (l *Link) Hear(e *wire.Envelope) Place {
	l.Heard = true
	l.silence = 0
	switch {
	case e.Seq > l.Received+1:
		l.promised = max(l.promised, e.Seq)
		return Early
	case e.Seq == 0 || e.Seq == l.Received+1:
		return Next
	}
	return Repeat
}

// Receive counts the next envelope, and reports whether that changes what is stored of
// the link. With owesNotice the peer is one that must tell the agent of its end.
func (l *Link) Receive(e *wire.Envelope, owesNotice bool) (changed bool) {
	before := l.Peer
	if e.Seq != 0 {
		l.Received += e.Items()
		l.gap = 0
	}
	l.End = cmp.Or(e.End, l.End)
	if e.Report != nil && (l.Report == nil || l.Report.Number < e.Report.Number) {
		l.Report = e.Report
	}
	l.Acked = max(l.Acked, e.Ack)
	l.promised = max(l.promised, e.Sent)
	if !e.Closed || l.Closed {
		return l.Peer != before
	}
	l.Closed = !owesNotice
	if owesNotice { // which should have come first, and may yet
		l.promised = max(l.promised, l.Received+1)
	}
	if owesNotice && l.receipt == 0 { // only the notice can say whether the last message was taken
		l.Acked = l.Sent
	}
	return true
}

// lostTicks is the ticks of silence that an agent puts up with, and twice those of a gap.
const lostTicks = 6

// Tick counts one unit of a volatile node's patience. A peer is not silent while a packet of its own is queued.
func (l *Link) Tick(queued bool) (probe, lost bool) {
	l.silence++
	if queued {
		l.silence = 0
	} else if l.promised > l.Received {
		l.gap++
	}
	lost = l.silence > lostTicks || l.gap > lostTicks/2
	return !lost && (l.silence > 1 || l.Blocked() || l.AwaitsReceipt()), lost
}

// AskForReceipt reports whether the peer must be asked if its last message has come, and notes it if so.
func (l *Link) AskForReceipt() bool {
	due := l.lastMessage > l.Acked
	if due {
		l.receipt = l.lastMessage
	}
	return due
}

// AwaitsReceipt reports whether the peer has been asked that, and has not said yes.
func (l *Link) AwaitsReceipt() bool { return l.receipt > l.Acked }
