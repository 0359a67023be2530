package frames

import (
	"maps"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
)

const (
	// firstHeader marks a frame whose packets have never been published before.
	firstHeader = "Lcc-First"
	// markerHeader marks an empty message that an agent sends to itself, to find its place in the stream.
	markerHeader = "Lcc-Marker"
)

// IsFirst reports whether the sender of a message says that its packets have never been published before.
func IsFirst(header nats.Header) bool { return header.Get(firstHeader) != "" }

// MarkRepeated prepares a message for being published again.
func MarkRepeated(msg *nats.Msg) {
	if IsFirst(msg.Header) {
		msg.Header = maps.Clone(msg.Header)
		msg.Header.Del(firstHeader)
	}
}

// Marker returns a marker for an agent.
func Marker(root string, e backend.Endpoint) nats.Msg {
	msg := Pair{e.Protocol, e.Agent, e.Agent}.message(root, nil)
	setHeader(&msg, markerHeader, "1")
	return msg
}

// IsMarker reports whether a message is a marker, and so holds no packet.
func IsMarker(header nats.Header, data []byte) bool {
	return len(data) == 0 && header.Get(markerHeader) != ""
}
