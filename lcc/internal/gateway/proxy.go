package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A proxy is the logic of a foreign agent's machine. It lasts until each of its links has lost an agent.
type proxy struct {
	*machine.Core
	routes []*route
	lost   error // why a message could not be passed on
	sender int   // of that message
}

// A route is what a proxy knows of one of its links.
type route struct {
	link      *Link
	foreigner Foreigner
	unread    []machine.Kind // that the local agent has ended without taking
	owed      bool           // the latest message taken from the local agent must arrive, and has not
	closed    bool
}

func (p *proxy) Advance() error {
	for p.Ready() {
		var err error
		if envelope := p.TakeAny(); envelope != nil {
			err = p.passOut(envelope)
		} else {
			err = p.passIn()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// routeTo returns the route of a local agent, or nil.
func (p *proxy) routeTo(local int) *route {
	if i := slices.IndexFunc(p.routes, func(r *route) bool { return r.link.local() == local }); i >= 0 {
		return p.routes[i]
	}
	return nil
}

// passOut gives the foreign agent a message of a local one. Like any agent, one that has ended is sent nothing.
func (p *proxy) passOut(envelope machine.AnyEnvelope) error {
	r := p.routeTo(envelope.Head().From.Agent())
	if r == nil {
		return fmt.Errorf("%w: a foreign agent takes no message from outside", rules.ErrNotServed)
	}
	if r.closed {
		return nil
	}
	spec := ofKind(r.link.Sends, envelope.Head().Kind)
	r.owed = !spec.late
	fields := machine.Fields(envelope)
	if p.lost = p.EndCall(r.foreigner.Send(p.BeginCall(), spec, fields)); p.lost == nil {
		r.owed = false
		return nil
	}
	p.sender = r.link.local()
	for next := p.TakeAny(); next != nil; next = p.TakeAny() {
		if r := p.routeTo(next.Head().From.Agent()); r != nil {
			r.owed = r.mustArrive(next)
		}
	}
	return p.lost
}

func (r *route) mustArrive(envelope machine.AnyEnvelope) bool {
	return !r.closed && !ofKind(r.link.Sends, envelope.Head().Kind).late
}

// Delivery implements [local.Proxy]. A loss is no error if the protocol has dealt with it through gone.
func (p *proxy) Delivery(sender int, queued []machine.AnyEnvelope) (pending bool, lost error) {
	r := p.routeTo(sender)
	if r == nil {
		return false, nil
	}
	owed := r.owed
	for _, envelope := range queued {
		if envelope.Head().From.Agent() == sender {
			owed = r.mustArrive(envelope)
		}
	}
	if owed && p.lost != nil && !p.Missed() {
		return false, fmt.Errorf("the last message was lost: %w: %w", &rules.PeerError{Failed: []value.ID{r.link.Foreign}}, p.lost)
	}
	return owed, nil
}

// Refused implements [local.Proxy].
func (p *proxy) Refused() (sender int, cause error) {
	if errors.Is(p.lost, rules.ErrNotPortable) {
		return p.sender, p.lost
	}
	return 0, nil
}

// Unread implements [local.Proxy].
func (p *proxy) Unread(receiver int, kind machine.Kind) {
	r := p.routeTo(receiver)
	r.unread = append(r.unread, kind)
}

// passIn sends on what the foreign agent has offered, and then closes a link, ends or waits.
// Others move while a link is closed, so the mailbox must be looked at again after each.
func (p *proxy) passIn() error {
	open := false
	for _, r := range p.routes {
		if r.closed {
			continue
		}
		offered, last, failure := r.link.take()
		for _, envelope := range offered {
			if err := p.Forward(envelope); err != nil {
				return err
			}
		}
		if failure != nil {
			return failure
		}
		if ended, failed := p.EndOf(r.link.header.To); ended || last {
			p.close(r, failed)
			if failed && r.link.local() == r.link.cast.Starter { // nobody is left who wants the conversation
				p.Finish()
			}
			return nil
		}
		open = true
	}
	if open {
		return p.AwaitRetry()
	}
	p.Finish()
	return nil
}

func (p *proxy) close(r *route, abandoned bool) {
	r.closed = true
	r.link.close()
	unread, ctx := r.unread, context.WithoutCancel(p.BeginCall())
	for _, kind := range unread {
		r.foreigner.Unread(ctx, ofKind(r.link.Accepts, kind))
	}
	r.foreigner.Close(ctx, abandoned)
	p.EndCall(nil)
}

func (p *proxy) End(error) {
	for _, r := range p.routes {
		if !r.closed {
			p.close(r, true)
		}
	}
}

func (p *proxy) StateName() string     { return "foreign" }
func (p *proxy) Visit(machine.Visitor) {} // a gateway stores nothing
func (p *proxy) Reset()                { *p = proxy{} }
