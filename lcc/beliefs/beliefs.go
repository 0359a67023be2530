// Package beliefs keeps what an agent believes, and what it thinks others know.
//
// A [Store] answers every goal of the FIPA inform protocol, so embedding one
// beside a role's hooks makes a whole handler:
//
//	type sender struct {
//		*beliefs.Store[lcc.Term]
//		inform.SenderHooks
//	}
//
// A store draws no conclusions: to it, a proposition and its negation are unrelated.
package beliefs

import (
	"context"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/lcc"
)

// A Store holds one agent's beliefs. P is [lcc.Term], or the type of proposition
// that the protocol was generated with. Propositions are copied in and out with
// [lcc.DeepCopy], and compared one by one with [lcc.Equal], so a look-up takes
// time in proportion to their number.
//
// The zero Store is empty and ready to use. It is safe for concurrent use, and
// must not be copied. Its methods never return an error.
type Store[P any] struct {
	mu     sync.RWMutex
	own    set[P]
	knows  map[lcc.ID]set[P]
	unsure map[lcc.ID]set[P]
}

// New returns a store that believes the given propositions.
func New[P any](propositions ...P) *Store[P] {
	s := new(Store[P])
	s.Add(propositions...)
	return s
}

// Add believes the propositions. One that is already believed keeps its place.
func (s *Store[P]) Add(propositions ...P) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range propositions {
		s.own = s.own.with(p)
	}
}

// Retract stops believing p, and reports whether it was believed.
func (s *Store[P]) Retract(p P) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.own)
	s.own = s.own.without(p)
	return len(s.own) < before
}

// List returns what is believed, oldest first.
func (s *Store[P]) List() []P {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return lcc.DeepCopy([]P(s.own))
}

// NoteUnsure records that agent is unsure whether p holds, and so does not know it.
func (s *Store[P]) NoteUnsure(agent lcc.ID, p P) {
	s.mu.Lock()
	defer s.mu.Unlock()
	remove(s.knows, agent, p)
	s.unsure = insert(s.unsure, agent, p)
}

// Forget drops the note that agent knows or is unsure of p, so that it may be informed again.
func (s *Store[P]) Forget(agent lcc.ID, p P) {
	s.mu.Lock()
	defer s.mu.Unlock()
	remove(s.knows, agent, p)
	remove(s.unsure, agent, p)
}

// Believes reports whether p is believed.
func (s *Store[P]) Believes(_ context.Context, p P) (bool, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.own.has(p), nil
}

// ThinksKnows reports whether agent is noted as knowing p.
func (s *Store[P]) ThinksKnows(_ context.Context, agent lcc.ID, p P) (bool, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.knows[agent].has(p), nil
}

// ThinksUnsure reports whether agent is noted as being unsure whether p holds.
func (s *Store[P]) ThinksUnsure(_ context.Context, agent lcc.ID, p P) (bool, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.unsure[agent].has(p), nil
}

// NoteKnows records that agent knows p, and so is not unsure of it.
func (s *Store[P]) NoteKnows(_ context.Context, agent lcc.ID, p P) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	remove(s.unsure, agent, p)
	s.knows = insert(s.knows, agent, p)
	return nil
}

// Adopt believes p, of which another agent has informed this one.
func (s *Store[P]) Adopt(_ context.Context, p P) error {
	s.Add(p)
	return nil
}

// A set is a slice because a proposition need not be usable as a map key.
type set[P any] []P

func (s set[P]) has(p P) bool {
	return slices.ContainsFunc(s, func(q P) bool { return lcc.Equal(p, q) })
}

func (s set[P]) with(p P) set[P] {
	if s.has(p) {
		return s
	}
	return append(s, lcc.DeepCopy(p))
}

func (s set[P]) without(p P) set[P] {
	return slices.DeleteFunc(s, func(q P) bool { return lcc.Equal(p, q) })
}

func insert[P any](notes map[lcc.ID]set[P], agent lcc.ID, p P) map[lcc.ID]set[P] {
	if notes == nil {
		notes = make(map[lcc.ID]set[P])
	}
	notes[agent] = notes[agent].with(p)
	return notes
}

func remove[P any](notes map[lcc.ID]set[P], agent lcc.ID, p P) {
	if rest := notes[agent].without(p); len(rest) > 0 {
		notes[agent] = rest
	} else {
		delete(notes, agent)
	}
}
