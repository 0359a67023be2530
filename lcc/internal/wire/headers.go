package wire

import (
	"maps"

	"github.com/lccgen/lccgen/lcc/backend"
)

// Two protocols may have conversations with the same chosen id, so the call keys of such a conversation
// name its protocol. Those that the first release began must keep the keys that they had, and its
// envelopes do not say which release wrote them. So the starter says it in a header.
const keysHeader = ":keys"

// Headers are those of a conversation as they travel and are stored.
type Headers map[string]string

// NewHeaders returns the headers of a new conversation.
func NewHeaders(users map[string]string, chosenID bool) Headers {
	if !chosenID {
		return users
	}
	return keysOnly.With(users)
}

// keysOnly is shared by most conversations that have any header.
var keysOnly = Headers{keysHeader: "2"}

// KeysNameProtocol reports whether call keys do.
func (h Headers) KeysNameProtocol() bool { return h[keysHeader] != "" }

// Version returns what the headers of a packet say of its writer.
func (h Headers) Version() Version { return Version(h[backend.VersionHeader]) }

// With returns the headers of both. It makes no new map if either is empty.
func (h Headers) With(other Headers) Headers {
	if len(h) == 0 {
		return other
	}
	if len(other) > 0 {
		h = maps.Clone(h)
		maps.Copy(h, other)
	}
	return h
}

// WithoutOpening returns those of the headers that a packet with no opening has.
func (h Headers) WithoutOpening() Headers {
	if len(h) == 1 && h.Version() != "" {
		return h
	}
	return h.Version().Headers()
}

// Users returns the headers that the application has set, or nil. The map must not be changed.
func (h Headers) Users() map[string]string {
	own := 0
	for _, name := range ownHeaders {
		if _, has := h[name]; has {
			own++
		}
	}
	switch own {
	case len(h):
		return nil
	case 0:
		return h
	}
	users := maps.Clone(h)
	for _, name := range ownHeaders {
		delete(users, name)
	}
	return users
}

var ownHeaders = [...]string{keysHeader, backend.VersionHeader}
