package names

import (
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/value"
)

// FromHeader spells out a sender that the subject does not.
const FromHeader = "Lcc-From"

// Sender returns the agent that the subject of a message on a route names.
func Sender(route, subject string, header nats.Header) (value.ID, error) {
	from, onRoute := strings.CutPrefix(subject, route)
	escaped := from
	if IsDigest(from) {
		escaped = header.Get(FromHeader)
	}
	id, err := Unescape(escaped)
	if !onRoute || err != nil || Token(id) != from {
		return "", fmt.Errorf("the subject %q names no sender", subject)
	}
	if IsStoredCopy(header) {
		return "", fmt.Errorf("the message on %q is a reply from JetStream", subject)
	}
	return value.ID(id), nil
}

// IsStoredCopy reports whether a message is one that JetStream has looked up. NATS does not check
// permissions on reply subjects, so a client can have a stored message of its own sent to any subject.
func IsStoredCopy(header nats.Header) bool { return header.Get(nats.JSStream) != "" }
