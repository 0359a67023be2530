// Package closed remembers the conversations that have closed, so that a late packet does not begin one again.
package closed

import (
	"hash/maphash"

	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A Set knows when the conversations of the last sessions to close began. A busy endpoint has
// millions, so they are kept by a hash of their ids, which the garbage collector need not read.
type Set struct {
	young, old map[idHash]wire.Instant
	latest     wire.Instant // spares most new conversations the search
}

type idHash [2]uint64

var hashSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashOf(conversation []byte) idHash {
	return idHash{maphash.Bytes(hashSeeds[0], conversation), maphash.Bytes(hashSeeds[1], conversation)}
}

// Add remembers a conversation until the second call of Age from now.
func (s *Set) Add(conversation string, began wire.Instant) {
	if s.young == nil {
		s.young = make(map[idHash]wire.Instant)
	}
	s.young[hashOf([]byte(conversation))] = began
	s.latest = max(s.latest, began)
}

// Holds reports whether a conversation has closed or, with orLater, a later one of the same id.
func (s *Set) Holds(conversation []byte, began wire.Instant, orLater bool) bool {
	if began > s.latest {
		return false
	}
	e := hashOf(conversation)
	known := max(s.young[e], s.old[e])
	return began == known || orLater && began < known
}

// Age forgets the conversations that were there at its last call.
func (s *Set) Age() { s.young, s.old = nil, s.young }

// Empty reports whether nothing is remembered.
func (s *Set) Empty() bool { return s.young == nil && s.old == nil }
