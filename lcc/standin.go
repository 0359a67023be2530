package lcc

import (
	"cmp"
	"context"
	"fmt"
)

// A standIn is the machine of a foreign agent. It lasts as long as the local agent does.
type standIn[M any] struct {
	*Core[M]
	spec      *Protocol[M]
	link      *Link
	foreigner Foreigner
	lost      bool // it has failed because the foreign agent is out of reach
}

func newStandIn[M any](p *Protocol[M], role Role, local, foreign ID, mailbox int) *standIn[M] {
	l := &Link{Local: local, Foreign: foreign, Token: cmp.Or(p.Token, p.Name), Accepts: p.describe(p.Roles[role].Sends)}
	m := &standIn[M]{spec: p, link: l}
	l.offer = func(kind Kind, fill func([]Field) error) error {
		body := new(M)
		if err := fill(p.fields(kind, body)); err != nil {
			return err
		}
		return l.update(func() error {
			if len(l.offered) >= mailbox {
				return fmt.Errorf("%w: %q has %d unread messages", ErrMailboxFull, string(local), len(l.offered))
			}
			l.offered = append(l.offered, func() error { return m.SendAs(untagged, AnyRole, local, kind, *body) })
			return nil
		})
	}
	return m
}

// attach lets the link wake the stand-in.
func (m *standIn[M]) attach() {
	s, self := m.agent.scope, m.self
	m.link.mu.Lock()
	defer m.link.mu.Unlock()
	m.link.wake = func() { s.wake(self) }
}

func (m *standIn[M]) Advance() error {
	for m.Ready() {
		if e := m.Oldest(); e != nil {
			kind, body := e.Kind, e.Body
			m.Take()
			if err := m.foreigner.Send(m.Ctx(), m.spec.describe([]Kind{kind})[0], m.spec.fields(kind, &body)); err != nil {
				m.lost = m.Ctx().Err() == nil
				return err
			}
			continue
		}
		gone := m.Gone(m.link.Local)
		l := m.link
		l.mu.Lock()
		offered, unread, failure := l.offered, l.unread, l.failure
		l.offered, l.unread = nil, nil
		l.mu.Unlock()
		for _, spec := range m.spec.describe(unread) {
			m.foreigner.Unread(m.Ctx(), spec)
		}
		for _, send := range offered {
			failure = cmp.Or(send(), failure)
		}
		switch {
		case gone:
			m.Finish()
		case failure != nil:
			m.lost = true
			return failure
		default:
			return m.AwaitRetry()
		}
	}
	return nil
}

func (m *standIn[M]) End(ctx context.Context, err error) {
	local := m.find(m.link.Local)
	m.stage.lock()
	fate := m.stage.fates[local]
	m.stage.unlock()
	m.link.mu.Lock()
	m.link.closed, m.link.offered = true, nil
	m.link.mu.Unlock()
	m.foreigner.Close(ctx, !m.lost && (fate == fateFailed || fate == fateOpen && err != nil))
}

func (m *standIn[M]) StateName() string { return "foreign" }
func (m *standIn[M]) Result() struct{}  { return struct{}{} }
func (m *standIn[M]) Visit(Visitor)     {} // a gateway node stores nothing

// returnUnread tells the stand-ins which of their messages an agent that ends has not taken.
func (c *conversation[M]) returnUnread(a *agent[M]) {
	e := a.mail.only
	if e == nil {
		e = a.mail.walk(nil)
	}
	for ; e != nil; e = a.mail.next() {
		if m, ok := c.agents[e.from].machine.(*standIn[M]); ok {
			m.link.mu.Lock()
			m.link.unread = append(m.link.unread, e.Kind)
			m.link.mu.Unlock()
		}
	}
}
