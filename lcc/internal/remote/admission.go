package remote

import (
	"context"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/callers"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// These functions take a call of Run or Start to its session, and admit it to the conversation or turn it away.

// Run implements [driver.Driver].
func (n *Node) Run(request driver.Request) (driver.Outcome, error) {
	c, err := n.addCaller(request, false)
	if err != nil {
		return nil, err
	}
	return c.AwaitOutcome(request.Ctx)
}

// Start implements [driver.Driver].
func (n *Node) Start(request driver.Request) (driver.Handle, error) {
	c, err := n.addCaller(request, true)
	if err != nil {
		return nil, err
	}
	return c.AwaitHandle(request.Ctx)
}

func (n *Node) addCaller(request driver.Request, handle bool) (*callers.Caller, error) {
	c, err := callers.New(request, handle, n.store != nil)
	if err != nil {
		return nil, err
	}
	cast := request.Cast
	return c, n.withEndpoint(cast.Protocol, cast.IDs[cast.Starter], func(e *endpoint) error { return e.addCaller(c, cast) })
}

// addCaller hands a caller to its session. It needs the lock.
func (e *endpoint) addCaller(c *callers.Caller, cast *machine.Cast) (err error) {
	c.Opening = e.lastWritten.Load()
	if last := c.Opening; last == nil || !last.SameCast(cast) || last.Limits != c.Config.Limits || last.CancelPeers != c.Config.CancelPeers {
		c.Opening, err = wire.NewOpening(cast, c.Config.Limits, c.Config.CancelPeers)
		if err != nil {
			return err
		}
		if err := c.Opening.CheckSize(e.node.network.MaxPacket()); err != nil {
			return err
		}
		if e.node.store != nil {
			if err := wire.CheckTypes(c.BuildDetached().Visit); err != nil {
				return err
			}
		}
		e.lastWritten.Store(c.Opening)
	}
	if e.node.live.Draining() || e.state == endpointShut {
		return rules.ErrClosed
	}
	s := e.sessionFor(c.ConversationID())
	if s.view.record != nil && !s.view.ended {
		if !c.Config.Attach || s.view.opening.StarterID() != e.agent {
			return rules.Duplicate(s.name)
		}
		c.Accept() // the session may be in a handler
	}
	c.Began = e.node.beginning()
	c.Host = e
	e.node.live.AddCallers(1)
	s.newcomers = append(s.newcomers, c)
	s.request(0)
	return nil
}

// Cancel implements [callers.Host], as do the next three.
func (e *endpoint) Cancel(c *callers.Caller, cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.sessions[c.ConversationID()]
	if s == nil {
		return
	}
	select {
	case <-c.Done(): // the session may have another conversation by now
	default:
		s.requests |= requestCancel
		s.cancelled = true
		s.interrupt(cause)
	}
}

func (e *endpoint) Wake(conversation string) { e.mode.wake(conversation) }
func (e *endpoint) Left()                    { e.node.live.AddCallers(-1) }

func (e *endpoint) Full() error {
	if e.node.store == nil {
		return nil
	}
	return e.node.store.Full()
}

// admitCallers starts the conversation for an applicant, joins it, or turns it away.
func (s *session) admitCallers() {
	for _, c := range s.callers.TakeApplicants() {
		if err := s.admit(c); err != nil {
			c.Resolve(err)
			continue
		}
		s.callers.Admit(c)
		if c.Stored || !c.Announced || s.record.volatile {
			s.show()
			c.Accept()
		}
	}
}

func (s *session) admit(c *callers.Caller) error {
	if r := s.record; r.volatile && r.done() && s.callers.First() == nil {
		s.dismiss()
		s.startAfresh()
	}
	r := s.record
	if r.opening == nil {
		return s.start(c)
	}
	if !r.isStarter || r.role != c.Opening.RoleOf[c.Opening.Starter] || !c.Config.Attach && r.began != c.Began {
		return rules.Duplicate(s.name)
	}
	c.Stored = true
	if s.callers.First() == nil && r.logic == nil {
		r.adopt(c.Ctx, c.Config)
	}
	return nil
}

func (s *session) start(c *callers.Caller) error {
	r := s.record
	if !c.Waits() {
		return context.Canceled // it has been told that the conversation did not start in time
	}
	if err := s.takePlace(&c.Config.Limits, !c.Config.Attach); err != nil {
		return err
	}
	r.begin(c.Opening, c.Began, c.Ctx, c.Config, wire.NewHeaders(c.Config.Headers, c.Config.Conversation != ""))
	r.made, r.dirty, r.announcing, r.madeUp = true, true, c.Announced && !r.volatile, c.Config.Conversation == ""
	r.admitNoLater(r.began)
	if c.Ctx.Err() == nil {
		r.openEagerPeers()
	}
	return nil
}

// openEagerPeers has the starter send the opening to those who act before any message.
func (r *record) openEagerPeers() {
	for agent := range r.opening.IDs {
		if agent != r.self && r.opening.Eager(agent) {
			r.outbox.To(agent).Opens = true
			r.announcing = true
		}
	}
}

// admitFollowers is admitCallers for a machine that another process owns.
func (s *session) admitFollowers(stored *wire.Snapshot) {
	for _, c := range s.callers.TakeApplicants() {
		starter := wire.StarterOf(stored.Opening) == s.endpoint.agent && stored.Role == c.Opening.Spec(c.Opening.Starter).Name
		if !c.Config.Attach && stored.Began != c.Began || !starter && (stored.End == nil || !stored.End.Starter) {
			c.Resolve(rules.Duplicate(s.name))
			continue
		}
		if !stored.CanBeTakenOver(s.endpoint.protocol) {
			c.Resolve(s.endpoint.wrongVersion(stored.Fingerprint))
			continue
		}
		s.callers.Admit(c)
	}
	s.callers.Confirm()
}
