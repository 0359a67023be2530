package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A caller is a call of Run or Start that waits for a session.
type caller struct {
	ctx     context.Context
	name    string // of the conversation
	config  *driver.Config
	opening *wire.Opening
	began   wire.Instant
	factory machine.Factory
	// announced is set if the caller knows the conversation's id before it ends, so
	// that the start must be on record before any handler runs.
	announced bool
	tried     bool // to start the conversation
	stored    bool
	session   *session
	verdict   chan error // gets one value: nil if the caller is accepted
	decided   bool
	unwatch   func() bool

	done  chan struct{} // closed when the next two are final
	logic machine.Logic // the last that was built, as a session may load its machine many times
	err   error
}

// Run implements [driver.Driver].
func (r *Node) Run(request driver.Request) (driver.Outcome, error) {
	c, err := r.start(request, request.Config.Conversation != "")
	if err == nil {
		<-c.done
	}
	return c, err
}

// Start implements [driver.Driver].
func (r *Node) Start(request driver.Request) (driver.Handle, error) { return r.start(request, true) }

func (r *Node) start(request driver.Request, announced bool) (*caller, error) {
	c := &caller{
		ctx: request.Ctx, name: request.Config.Conversation, config: request.Config, factory: request.Build,
		announced: announced, verdict: make(chan error, 1), done: make(chan struct{}),
	}
	if err := wire.CheckName(c.name); err != nil {
		return nil, err
	}
	if c.name == "" {
		c.name = driver.UniqueID()
	}
	cast := request.Cast
	if err := r.withEndpoint(cast.Protocol, cast.IDs[cast.Starter], func(p *endpoint) error { return p.apply(c, cast) }); err != nil {
		return nil, err
	}
	return c, c.await(c.ctx)
}

// build makes the starter's logic, which cannot fail.
func (c *caller) build(core *machine.Core) (machine.Logic, error) {
	c.logic, _ = c.factory(core)
	return c.logic, nil
}

// buildDetached makes logic that never runs, to look at its variables or to hold a result.
func (c *caller) buildDetached() machine.Logic {
	logic, _ := c.build(new(machine.Core))
	return logic
}

func (c *caller) Result() (machine.Logic, error) { return c.logic, c.err }
func (c *caller) Release()                       {}
func (c *caller) Done() <-chan struct{}          { return c.done }
func (c *caller) Cancel()                        { c.cancel(context.Canceled) }
func (c *caller) Wake()                          { c.session.endpoint.wake(c.name) }
func (c *caller) ConversationID() string         { return c.name }

func (c *caller) Wait(ctx context.Context) (machine.Logic, error) {
	if err := driver.WaitFor(ctx, c.done); err != nil {
		return nil, err
	}
	return c.Result()
}

// await returns the session's verdict. Only a store can keep that from coming at once.
func (c *caller) await(ctx context.Context) error {
	if !c.session.durable() || ctx.Err() != nil {
		return <-c.verdict
	}
	select {
	case err := <-c.verdict:
		return err
	case <-ctx.Done():
		return rules.ContextError(ctx)
	}
}

// apply hands a caller to its session. It needs the lock.
func (p *endpoint) apply(c *caller, cast *machine.Cast) (err error) {
	c.opening = p.lastWritten.Load()
	if last := c.opening; last == nil || !sameCast(last.Cast, cast) || last.Limits != c.config.Limits || last.CancelPeers != c.config.CancelPeers {
		if c.opening, err = wire.NewOpening(cast, c.config.Limits, c.config.CancelPeers); err != nil {
			return err
		}
		if size, limit := len(c.opening.Text), p.network.MaxPacket()/2; size > limit {
			return fmt.Errorf("%w: the cast takes %d bytes, and the limit is %d", rules.ErrMessageSize, size, limit)
		}
		if p.durable() {
			if err := wire.CheckTypes(c.buildDetached().Visit); err != nil {
				return err
			}
		}
		p.lastWritten.Store(c.opening)
	}
	if p.draining.Load() {
		return rules.ErrClosed
	}
	s := p.sessionFor(c.name)
	if s.view.record != nil && !s.view.ended {
		if !c.config.Attach || s.view.starter != p.agent {
			return rules.Duplicate(s.name)
		}
		c.accept() // the worker may be in a handler
	}
	c.began, c.session = p.beginning(), s
	s.newcomers = append(s.newcomers, c)
	s.request(0)
	return nil
}

func (c *caller) cancel(cause error) {
	s := c.session
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-c.done: // the session may have another conversation by now
	default:
		if !s.view.ended {
			s.requests |= requestCancel
			s.interrupt(cause)
		}
	}
}

func (c *caller) accept() {
	if !c.decided {
		c.decided = true
		c.verdict <- nil
	}
}

// resolve ends a caller. If it was never accepted, err is the reason.
func (c *caller) resolve(err error) {
	if c.unwatch != nil {
		c.unwatch()
	}
	if !c.decided {
		c.decided = true
		c.verdict <- err
		return
	}
	if c.logic == nil {
		c.buildDetached()
	}
	c.err = err
	close(c.done)
}

// admitCallers starts the conversation for an applicant, joins it, or turns it away.
func (s *session) admitCallers() {
	applicants := s.applicants
	s.applicants = nil
	for _, c := range applicants {
		if err := s.admit(c); err != nil {
			c.resolve(err)
			continue
		}
		s.callers = append(s.callers, c)
		if ctx := c.ctx; c.unwatch == nil && ctx.Done() != nil {
			c.unwatch = context.AfterFunc(ctx, func() { c.cancel(rules.ContextError(ctx)) })
		}
		if c.stored || !c.announced || !s.durable() {
			s.show()
			c.accept()
		}
	}
}

func (s *session) admit(c *caller) error {
	if !s.durable() && s.opening != nil && s.done() && len(s.callers) == 0 {
		s.dismiss()
		s.startAfresh(0)
	}
	if s.opening == nil {
		if err := s.takePlace(&c.config.Limits, !c.config.Attach); err != nil {
			return err
		}
		c.tried = true
		s.begin(c.opening, c.began, c.ctx, c.config)
		s.made, s.dirty, s.unannounced = true, true, c.announced && s.durable()
		for agent := range s.opening.IDs {
			if agent != s.self && eager(s.opening, agent) && c.ctx.Err() == nil {
				s.draftTo(agent).opens, s.unannounced = true, true
			}
		}
		return nil
	}
	if !s.isStarter || s.role != c.opening.RoleOf[c.opening.Starter] || !c.config.Attach && s.began != c.began {
		return rules.Duplicate(s.name)
	}
	if c.stored = true; len(s.callers) == 0 && s.logic == nil {
		s.adopt(c.ctx, c.config)
	}
	return nil
}

// confirmCallers follows a commit.
func (s *session) confirmCallers() {
	for _, c := range s.callers {
		c.stored = true
		c.accept()
	}
}

// resolveCallers gives each caller the result of a machine that has ended.
func (s *session) resolveCallers() {
	for _, c := range s.callers {
		err := s.machine.Status().Err
		if c.logic == nil || c.logic != s.logic {
			err = errors.Join(err, s.copyResult(c.buildDetached()))
		}
		c.accept()
		c.resolve(err)
	}
	s.callers = nil
}

func (s *session) copyResult(to machine.Logic) (err error) {
	values := s.values
	if s.logic != nil {
		if values, err = wire.Variables(s.logic, true); err != nil {
			return err
		}
	}
	return wire.RestoreVariables(to, values)
}

// turnAway refuses the applicants, or only those whose callers still wait for a verdict.
func (s *session) turnAway(err error, all bool) {
	s.applicants = slices.DeleteFunc(s.applicants, func(c *caller) bool {
		refused := all || !c.decided
		if refused {
			c.resolve(s.callerError(c, err))
		}
		return refused
	})
}

// failCallers tells every caller that this node will not see the machine through.
func (s *session) failCallers(err error) {
	s.applicants, s.callers = append(s.applicants, s.callers...), nil
	s.turnAway(err, true)
}

func (s *session) callerError(c *caller, err error) error {
	if !c.decided {
		return err
	}
	return &rules.Error{Conversation: s.name, Agent: s.agent, Role: c.opening.Spec(c.opening.Starter).Name, Err: err}
}
