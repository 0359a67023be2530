package gateway

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Link is the tie between a local and a foreign agent in one conversation. It is safe for concurrent use.
type Link struct {
	Local, Foreign value.ID
	Conversation   string // empty if the foreign agent began it
	Token          string // of the protocol
	// Accepts lists the messages that the foreign agent's role can send to the local one's.
	Accepts []MessageSpec

	cast   *machine.Cast
	header machine.Header // of the foreign agent's messages
	limits *rules.Limits

	mu      sync.Mutex
	wake    func() // nil until the conversation is live
	offered []machine.AnyEnvelope
	failure error
	closed  bool
}

// ErrLinkClosed is returned by [Link.Offer] when the local agent has ended.
var ErrLinkClosed = errors.New("the conversation is over")

func newLink(cast *machine.Cast, local, foreign int, limits *rules.Limits) *Link {
	p := cast.Protocol
	kinds := slices.DeleteFunc(slices.Clone(cast.Spec(foreign).Sends), func(kind machine.Kind) bool {
		return p.NewEnvelope(cast.RoleOf[local], kind) == nil
	})
	return &Link{
		Local: cast.IDs[local], Foreign: cast.IDs[foreign], Token: cmp.Or(p.Token, p.Name), Accepts: describe(p, kinds...),
		cast: cast, limits: limits,
		header: machine.Header{Role: cast.RoleOf[foreign], SentAs: machine.UnknownRole, SentTo: machine.AnyRole, From: machine.PeerOf(foreign), To: machine.PeerOf(local)},
	}
}

// Offer gives the local agent a message of the foreign one, whose fields are set by fill.
func (l *Link) Offer(kind machine.Kind, fill func([]machine.Field) error) error {
	envelope := l.cast.Protocol.NewEnvelope(l.cast.RoleOf[l.header.To.Agent()], kind)
	*envelope.Head() = l.header
	envelope.Head().Kind = kind
	if err := fill(machine.Fields(envelope)); err != nil {
		return err
	}
	return l.update(func() error {
		if rules.Overfull(l.limits, len(l.offered)+1) {
			return rules.MailboxFull(l.limits, l.Local)
		}
		l.offered = append(l.offered, envelope)
		return nil
	})
}

// Fail says that the foreign agent is gone.
func (l *Link) Fail(cause error) {
	l.update(func() error {
		l.failure = cause
		return nil
	})
}

// update changes the link and wakes its proxy.
func (l *Link) update(change func() error) error {
	l.mu.Lock()
	err, wake := ErrLinkClosed, l.wake
	if !l.closed {
		err = change()
	}
	l.mu.Unlock()
	if err == nil && wake != nil {
		wake()
	}
	return err
}

func (l *Link) attach(wake func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wake = wake
}

// take returns the messages that have been offered, and why the foreign agent is gone if it is.
func (l *Link) take() ([]machine.AnyEnvelope, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	offered := l.offered
	l.offered = nil
	return offered, l.failure
}

func (l *Link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.offered = nil
}
