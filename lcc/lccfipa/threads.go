package lccfipa

import (
	"strings"
	"sync"

	"github.com/lccgen/lccgen/lcc/acl"
)

// threads finds the thread that a message is for. It is safe for concurrent use.
type threads struct {
	mu     sync.Mutex
	latest map[threadKey]*thread // a peer may use a conversation id again
	byID   map[string]*thread
}

// A threadKey holds its names in lower case.
type threadKey struct{ local, foreign, conversation string }

func (ts *threads) add(t *thread) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.latest[t.key], ts.byID[t.id] = t, t
}

func (ts *threads) remove(t *thread) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.latest[t.key] == t {
		delete(ts.latest, t.key)
	}
	delete(ts.byID, t.id)
}

// find returns the thread in which a local agent sent what m answers, and the latest that has m's conversation id. Either may be nil.
func (ts *threads) find(local string, m *acl.Message) (answered, latest *thread) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	id, _, _ := strings.Cut(m.InReplyTo, labelSeparator)
	if t := ts.byID[id]; t != nil && t.key.local == fold(local) {
		answered = t
	}
	return answered, ts.latest[threadKey{fold(local), fold(m.Sender.Name), m.ConversationID}]
}

// between returns the threads that a foreign agent has open with some local ones.
func (ts *threads) between(locals []acl.Agent, foreign acl.Agent) (open []*thread) {
	isLocal := map[string]bool{}
	for _, local := range locals {
		isLocal[fold(local.Name)] = true
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.byID {
		if t.key.foreign == fold(foreign.Name) && isLocal[t.key.local] && !t.link.Closed() {
			open = append(open, t)
		}
	}
	return open
}
