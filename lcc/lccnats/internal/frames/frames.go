// Package frames puts packets into NATS messages, and takes them out again. It does no I/O.
//
// NATS charges by the message, so the packets of one Publish from one agent to another share
// a message, which is called a frame.
package frames

import (
	"bytes"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/value"
)

const (
	// separator stands between the envelopes of a frame. JSON cannot hold it.
	separator = 0x1e
	// MaxPackets is the most packets in a frame.
	MaxPackets = 64
	// MaxSharedBytes is the most bytes in a frame of several packets.
	MaxSharedBytes = 64 << 10
)

// Split returns the envelopes of a frame. Any beyond the limit stay with the last, which is then malformed.
func Split(data []byte) [][]byte {
	between := []byte{separator}
	return bytes.SplitN(data, between, min(bytes.Count(data, between)+1, MaxPackets))
}

// A Pair is the way from one agent to another.
type Pair struct {
	Protocol string
	From, To value.ID
}

// Packet returns the packet that brings data this way.
func (p Pair) Packet(data []byte) backend.Packet {
	return backend.Packet{Protocol: p.Protocol, From: p.From, To: p.To, Data: data}
}

// message returns the NATS message that takes data this way, under the root of durable or of volatile mail.
func (p Pair) message(root string, data []byte) nats.Msg {
	from := names.Token(p.From)
	msg := nats.Msg{Subject: names.Route(root, p.Protocol, p.To) + from, Data: data}
	if names.IsDigest(from) {
		msg.Header = nats.Header{names.FromHeader: {names.Escape(string(p.From))}}
	}
	return msg
}

// A frameKey is what the packets of a frame have in common.
type frameKey struct {
	Pair
	first   bool
	version string
}

// A Frame holds packets that travel together.
type Frame struct {
	frameKey
	data    []byte
	packets int
	// headers holds the values of conversationHeader, which take headerBytes in a message.
	headers     []string
	headerBytes int
}

// Message returns the frame as a NATS message, whose headers keep it within largest bytes if they can.
func (f *Frame) Message(root string, largest int) nats.Msg {
	msg := f.Pair.message(root, f.data)
	if f.first {
		setHeader(&msg, firstHeader, "1")
	}
	attachValues(&msg, f.version, f.headers, largest)
	return msg
}

func setHeader(msg *nats.Msg, name string, values ...string) {
	if msg.Header == nil {
		msg.Header = nats.Header{}
	}
	msg.Header[name] = values
}

// takes reports whether the frame stays within room bytes with another packet.
func (f *Frame) takes(dataBytes, headerBytes, room int) bool {
	headerBytes += f.headerBytes
	return f.packets < MaxPackets && headerBytes <= maxSharedHeaders && len(f.data)+dataBytes+headerBytes < room
}

// A Framer puts packets into frames, and keeps its memory from one use to the next.
type Framer struct {
	frames  []Frame
	filling map[frameKey]int // an index of frames
}

var spareFramers sync.Pool

// NewFramer returns an empty framer, which the caller must release.
func NewFramer() *Framer {
	f, found := spareFramers.Get().(*Framer)
	if !found {
		f = &Framer{filling: map[frameKey]int{}}
	}
	return f
}

// Add copies a packet into a frame, which it shares only if that stays within room bytes.
func (f *Framer) Add(p *backend.Packet, first bool, room int) {
	key := frameKey{Pair{p.Protocol, p.From, p.To}, first, p.Headers[backend.VersionHeader]}
	headers := encodeHeaders(p.Headers)
	headerBytes := 0
	if headers != "" {
		headerBytes = len(headers) + headerOverhead
	}
	i, found := f.filling[key]
	if found && f.frames[i].takes(len(p.Data), headerBytes, room) {
		f.frames[i].data = append(f.frames[i].data, separator)
	} else {
		i = f.open(key)
	}
	f.frames[i].data = append(f.frames[i].data, p.Data...)
	if headers != "" {
		f.frames[i].headers = append(f.frames[i].headers, headerValue(f.frames[i].packets, headers))
		f.frames[i].headerBytes += headerBytes
	}
	f.frames[i].packets++
}

func (f *Framer) open(key frameKey) int {
	i := len(f.frames)
	var spare []byte
	if i < cap(f.frames) {
		spare = f.frames[:i+1][i].data[:0]
	}
	f.frames = append(f.frames, Frame{frameKey: key, data: spare})
	f.filling[key] = i
	return i
}

// Frames returns the frames in the order in which they were begun.
func (f *Framer) Frames() []Frame { return f.frames }

// Release ends the use of the framer and of its frames.
func (f *Framer) Release() {
	for i := range f.frames {
		if cap(f.frames[i].data) > 2*MaxSharedBytes {
			f.frames[i].data = nil
		}
	}
	f.frames = f.frames[:0]
	clear(f.filling)
	spareFramers.Put(f)
}
