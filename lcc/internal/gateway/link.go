package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Link is the tie between a local and a foreign agent in one conversation. It is safe for concurrent use.
type Link struct {
	Local, Foreign value.ID
	Conversation   string // empty if the foreign agent began it
	Token          string // of the protocol
	Headers        map[string]string
	// Accepts lists the messages that the foreign agent may send, and Sends those of the local one.
	Accepts, Sends []MessageSpec

	cast   *machine.Cast
	header machine.Header // of the foreign agent's messages
	limits rules.Limits

	mu      sync.Mutex
	wake    func() // nil until the conversation is live
	offered []machine.AnyEnvelope
	room    chan struct{} // nil unless offered is full; closed when it no longer is, or the link closes
	failure error
	closed  bool // it takes no more
}

// ErrLinkClosed is returned by [Link.Offer] when either agent has ended.
var ErrLinkClosed = errors.New("the conversation is over")

func newLink(cast *machine.Cast, local, foreign int, cfg *driver.Config) *Link {
	p, localRole, foreignRole := cast.Protocol, cast.RoleOf[local], cast.RoleOf[foreign]
	return &Link{
		Local: cast.IDs[local], Foreign: cast.IDs[foreign], Token: cmp.Or(p.Token, p.Name), Headers: cfg.Headers,
		Accepts: between(p, foreignRole, localRole), Sends: between(p, localRole, foreignRole),
		cast: cast, limits: cfg.Limits,
		header: machine.Header{Role: foreignRole, SentAs: machine.UnknownRole, SentTo: machine.AnyRole, From: machine.PeerOf(foreign), To: machine.PeerOf(local)},
	}
}

// WaitForRoom waits while the local agent is a whole mailbox behind.
func (l *Link) WaitForRoom(ctx context.Context) error {
	l.mu.Lock()
	room := l.room
	l.mu.Unlock()
	if room != nil && driver.WaitFor(ctx, room) != nil {
		return fmt.Errorf("%w: %q has not kept up", rules.ErrMailboxFull, string(l.Local))
	}
	return nil
}

// Offer gives the local agent a message of the foreign one, whose fields are set by fill.
func (l *Link) Offer(spec MessageSpec, fill func([]machine.Field) error) error {
	envelope := l.cast.Protocol.NewEnvelope(l.cast.RoleOf[l.local()], spec.Kind)
	*envelope.Head() = l.header
	envelope.Head().Kind = spec.Kind
	if err := fill(machine.Fields(envelope)); err != nil {
		return err
	}
	return l.update(func() {
		l.offered = append(l.offered, envelope)
		l.closed = spec.last
		if l.room == nil && rules.Overfull(&l.limits, len(l.offered)+1) {
			l.room = make(chan struct{})
		}
	})
}

// Fail says that the foreign agent is gone. What it has offered is still delivered.
func (l *Link) Fail(cause error) {
	l.update(func() { l.failure, l.closed = cause, true })
}

// Closed reports whether either agent has ended.
func (l *Link) Closed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}

// local returns the number of the local agent.
func (l *Link) local() int { return l.header.To.Agent() }

// update changes a link that is open, and wakes its proxy.
func (l *Link) update(change func()) error {
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return ErrLinkClosed
	}
	change()
	if l.closed {
		l.makeRoom()
	}
	wake := l.wake
	l.mu.Unlock()
	if wake != nil {
		wake()
	}
	return nil
}

func (l *Link) attach(wake func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wake = wake
}

// take returns the messages that have been offered, whether those were the last, and why if the foreign agent has failed.
func (l *Link) take() (offered []machine.AnyEnvelope, last bool, failure error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	offered = l.offered
	l.offered = nil
	l.makeRoom()
	return offered, l.closed, l.failure
}

func (l *Link) makeRoom() {
	if l.room != nil {
		close(l.room)
		l.room = nil
	}
}

func (l *Link) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.take()
}
