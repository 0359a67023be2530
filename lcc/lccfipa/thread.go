package lccfipa

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/internal/gateway"
	"github.com/lccgen/lccgen/lcc/machine"
)

const (
	// nameParameter, on the wire X-lcc-message, tells apart the messages of a protocol that have one performative.
	nameParameter = "lcc-message"
	// labelSeparator stands between the id of a thread and the number of a message, in its reply-with.
	labelSeparator = "-"
)

// A thread is what one local and one foreign agent say to each other in one conversation.
// say.go has the one direction, and hear.go the other.
type thread struct {
	*Platform
	link  *gateway.Link
	key   threadKey
	id    string
	token string

	mu       sync.Mutex
	said     int                           // how many messages it has labelled
	opener   string                        // the performative of the first message, if the local agent sent that
	heard    map[machine.Kind]*acl.Message // the latest of each kind
	answered *acl.Message                  // what the next message answers; blank until one is heard
	left     bool                          // the peer has given up or is out of reach, and needs no last word
	dialect  dialect

	theirCancel *acl.Message // that is yet to be answered
	ourCancel   string       // its label
	bid         bid

	overdue *time.Timer // ends the link when the peer's reply-by has been missed
	silence *time.Timer // ends a subscription whose cancel is not answered
	missed  *time.Timer // ends the link when no message has followed one that was refused
}

// A bid is what has become of a call for proposals. A bidder that has proposed takes no other call until it has its verdict.
type bid struct {
	called    bool         // the bidder has been sent a call, and has not answered
	proposal  *acl.Message // that has no verdict yet
	rejection *acl.Message // that waits for a proposal, since a bidder ignores a verdict that does not answer its own
	dismissed bool         // it has been rejected
}

func (p *Platform) newThread(link *gateway.Link, conversation, token string) *thread {
	return &thread{
		Platform: p, link: link, key: threadKey{fold(string(link.Local)), fold(string(link.Foreign)), conversation},
		id: "R" + rand.Text(), token: token, heard: map[machine.Kind]*acl.Message{}, answered: new(acl.Message),
		dialect: newDialect(&p.config, link.Headers),
	}
}

// reply begins a message that answers another, which may be blank. The thread must be locked.
func (t *thread) reply(to *acl.Message, act string) *acl.Message {
	m := t.newReply(string(t.link.Local), cmp.Or(to.Sender.Name, string(t.link.Foreign)), to, act)
	m.Protocol, m.ConversationID, m.Language, m.Ontology = t.token, t.key.conversation, t.dialect.language, t.dialect.ontology
	t.said++
	m.ReplyWith = t.id + labelSeparator + strconv.Itoa(t.said)
	return m
}

// isNew reports whether no message has passed yet. The thread must be locked.
func (t *thread) isNew() bool { return t.said == 0 && len(t.heard) == 0 }

// addresses reports whether an agent is the peer, or one that the peer has asked to have its replies.
func (t *thread) addresses(matches func(name string) bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return matches(string(t.link.Foreign)) || matches(t.answered.Sender.Name) || slices.ContainsFunc(t.answered.ReplyTo, func(a acl.Agent) bool { return matches(a.Name) })
}

// leave ends every wait for a peer that will say no more. The thread must be locked.
func (t *thread) leave(cause error) {
	t.left = true
	t.link.Fail(cause)
}

// after calls f with the thread locked.
func (t *thread) after(d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		f()
	})
}

func stop(timers ...*time.Timer) {
	for _, timer := range timers {
		if timer != nil {
			timer.Stop()
		}
	}
}

func isNamedAsAct(m gateway.MessageSpec) bool {
	name, _, _ := strings.Cut(m.Name, "/")
	return strings.ReplaceAll(name, "_", "-") == m.Act
}

// withAct returns the messages that have a performative.
func withAct(specs []gateway.MessageSpec, act string) []gateway.MessageSpec {
	return slices.DeleteFunc(slices.Clone(specs), func(m gateway.MessageSpec) bool { return m.Act != act })
}

// parameter returns a user-defined parameter, whatever the case of its name.
func parameter(m *acl.Message, name string) string {
	for key, value := range m.Extra {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
