package frames

import (
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
)

const (
	reasonHeader = "Lcc-Reason"
	sizeHeader   = "Lcc-Size"

	// RejectedData keeps a few large messages from pushing out all the others.
	RejectedData = 64 << 10
	// MaxReason is how many characters of a reason are kept.
	MaxReason = 300
)

// Rejection returns the copy of a packet that is set aside for an operator.
func Rejection(prefix names.Prefix, p backend.Packet, reason error, maxPacket int) nats.Msg {
	return nats.Msg{
		Subject: names.Route(prefix.Rejected(), p.Protocol, p.To) + names.Token(p.From),
		Header: nats.Header{
			// A reason may quote the sender's bytes, and a header is one line.
			reasonHeader: {fmt.Sprintf("%.*q", MaxReason, fmt.Sprint(reason))},
			sizeHeader:   {strconv.Itoa(len(p.Data))},
		},
		Data: p.Data[:max(0, min(len(p.Data), RejectedData, maxPacket))],
	}
}

// ReadRejection returns why a packet was set aside, and its size. It takes whatever it finds,
// since agents in any language write these messages.
func ReadRejection(header nats.Header, data []byte) (reason string, size int) {
	reason, err := strconv.Unquote(header.Get(reasonHeader))
	if err != nil {
		reason = header.Get(reasonHeader)
	}
	size, _ = strconv.Atoi(header.Get(sizeHeader))
	return reason, max(size, len(data))
}
