// Package live counts the conversations and the callers of a node.
package live

import (
	"sync"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/internal/rules"
)

// A Set counts what a node is busy with, for its limit and for Shutdown.
type Set struct {
	draining atomic.Bool // Shutdown or Close has been called

	mu       sync.Mutex
	emptied  sync.Cond
	sessions map[string]int // by conversation
	callers  int            // Runs and handles that have no result yet
}

// NewSet returns an empty set.
func NewSet() *Set {
	l := &Set{sessions: make(map[string]int)}
	l.emptied.L = &l.mu
	return l
}

// Drain lets no further conversation enter. It reports whether this is its first call.
func (l *Set) Drain() bool { return !l.draining.Swap(true) }

// Draining reports whether Drain has been called.
func (l *Set) Draining() bool { return l.draining.Load() }

// Enter counts a session as live. With first it must be the first of its conversation.
func (l *Set) Enter(conversation string, limits *rules.Limits, first bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch sessions := l.sessions[conversation]; {
	case l.draining.Load() && (sessions == 0 || first):
		return rules.ErrClosed
	case sessions > 0 && first:
		return rules.Duplicate(conversation)
	case sessions == 0:
		if err := rules.CheckConversations(limits, len(l.sessions)); err != nil {
			return err
		}
	}
	l.sessions[conversation]++
	return nil
}

// Leave undoes one Enter.
func (l *Set) Leave(conversation string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if others := l.sessions[conversation] - 1; others > 0 {
		l.sessions[conversation] = others
		return
	}
	delete(l.sessions, conversation)
	l.emptied.Broadcast()
}

// AddCallers changes the count of callers.
func (l *Set) AddCallers(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.callers += n
	l.emptied.Broadcast()
}

// Conversations counts those that have a session.
func (l *Set) Conversations() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.sessions)
}

// Wait returns once there is no caller and, if asked, no session either.
func (l *Set) Wait(forSessions bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.callers > 0 || forSessions && len(l.sessions) > 0 {
		l.emptied.Wait()
	}
}
