package lcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// A claim is the interest that a call of Run or Start has in a seat.
type claim[M any] struct {
	scope   scope // of the handle; its parent is the caller's context
	config  *config
	charter *charter
	began   instant
	build   func(*Core[M]) machine
	machine machine // the last that build made
	// announced is set if the caller knows the conversation's id before it ends, so
	// that the start must be on record before any handler runs.
	announced bool
	tried     bool // to start the conversation
	stored    bool
	seat      *seat[M]
	verdict   chan error // gets one value: nil if the claim is accepted
	decided   bool
	unwatch   func() bool
}

// latest stands for whichever machine was built last, as a seat may load one many times.
type latest[R any] struct{ Machine[R] }

func startRemote[M, R any](ctx context.Context, node *Node, p *Protocol[M], role Role, id ID, cast []Part,
	build func(*Core[M]) Machine[R], opts []Option, detached bool) (*Handle[R], error) {
	cfg, err := node.config.with(opts, onStart)
	if err = cmp.Or(node.usable(), err, checkName(cfg.conversation)); err != nil {
		return nil, cannotStart(p.Roles[role].Name, id, err)
	}
	result := new(latest[R])
	c := &claim[M]{config: cfg, announced: detached || cfg.conversation != "", verdict: make(chan error, 1)}
	c.scope.parent, c.scope.name, c.scope.done = ctx, cfg.conversation, make(chan struct{})
	if c.scope.name == "" {
		c.scope.name = uniqueName()
	}
	c.build = func(core *Core[M]) machine {
		result.Machine = build(core)
		c.machine = result.Machine
		return c.machine
	}
	if id == "" {
		_, err = newRoster(p.Name, p.Roles, role, id, cast)
	} else {
		err = withPost(node.remote, p, id, func(post *post[M]) error { return post.apply(c, role, cast) })
	}
	if err == nil {
		err = c.await(ctx)
	}
	if err != nil {
		return nil, cannotStart(p.Roles[role].Name, id, err)
	}
	return &Handle[R]{scope: &c.scope, machine: result, seat: c}, nil
}

// await returns the seat's verdict. Only a store can keep that from coming at once.
func (c *claim[M]) await(ctx context.Context) error {
	if !c.seat.durable() || ctx.Err() != nil {
		return <-c.verdict
	}
	select {
	case err := <-c.verdict:
		return err
	case <-ctx.Done():
		return contextError(ctx)
	}
}

// apply hands a claim to its seat. It needs the lock.
func (p *post[M]) apply(c *claim[M], role Role, cast []Part) error {
	c.charter = p.lastWritten.Load()
	if last := c.charter; last == nil || !last.describes(role, p.agent, cast) ||
		last.limits != c.config.limits || last.cancelPeers != c.config.cancelPeers {
		r, err := newRoster(p.protocol.Name, p.protocol.Roles, role, p.agent, cast)
		if err != nil {
			return err
		}
		if c.charter, err = newCharter(r, c.config); err != nil {
			return err
		}
		if size, limit := len(c.charter.text), p.network.MaxPacket()/2; size > limit {
			return fmt.Errorf("%w: the cast takes %d bytes, and the limit is %d", ErrMessageSize, size, limit)
		}
		if p.durable() {
			if err := checkTypes(c.build(new(Core[M])).Visit); err != nil {
				return err
			}
		}
		p.lastWritten.Store(c.charter)
	}
	if p.draining.Load() {
		return ErrClosed
	}
	s := p.seatFor(c.scope.name)
	if s.view.agent != nil && !s.view.ended {
		if !c.config.attach || s.view.starter != p.agent {
			return duplicate(s.name)
		}
		c.accept() // the worker may be in a handler
	}
	c.began, c.seat = p.beginning(), s
	s.newcomers = append(s.newcomers, c)
	s.request(0)
	return nil
}

func (c *claim[M]) wake() bool { return c.seat.post.wake(c.seat.name) }

func (c *claim[M]) cancel(cause error) {
	s := c.seat
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-c.scope.done: // the seat may have another conversation by now
	default:
		if !s.view.ended {
			s.requests |= requestCancel
			s.interrupt(cause)
		}
	}
}

func (c *claim[M]) accept() {
	if !c.decided {
		c.decided = true
		c.verdict <- nil
	}
}

// resolve ends a claim. If it was never accepted, err is the reason.
func (c *claim[M]) resolve(err error) {
	if c.unwatch != nil {
		c.unwatch()
	}
	if !c.decided {
		c.decided = true
		c.verdict <- err
		return
	}
	if c.machine == nil {
		c.build(new(Core[M]))
	}
	c.scope.err = err
	close(c.scope.done)
}

// admitClaims starts the conversation for an applicant, joins it, or turns it away.
func (s *seat[M]) admitClaims() {
	applicants := s.applicants
	s.applicants = nil
	for _, c := range applicants {
		if err := s.admit(c); err != nil {
			c.resolve(err)
			continue
		}
		s.claims = append(s.claims, c)
		if ctx := c.scope.parent; c.unwatch == nil && ctx.Done() != nil {
			c.unwatch = context.AfterFunc(ctx, func() { c.cancel(contextError(ctx)) })
		}
		if c.stored || !c.announced || !s.durable() {
			s.show()
			c.accept()
		}
	}
}

func (s *seat[M]) admit(c *claim[M]) error {
	if !s.durable() && s.charter != nil && s.spent() && len(s.claims) == 0 {
		s.dismiss()
		s.startAfresh(0)
	}
	if s.charter == nil {
		if err := s.takePlace(c.config.limits.Conversations, !c.config.attach); err != nil {
			return err
		}
		c.tried = true
		s.begin(c.charter, c.began, c.scope.parent, c.config)
		s.made, s.dirty, s.unannounced = true, true, c.announced && s.durable()
		for agent := range s.charter.ids {
			if agent != s.core.self && s.charter.eager(agent) && c.scope.parent.Err() == nil {
				s.draftTo(agent).opens, s.unannounced = true, true
			}
		}
		return nil
	}
	if !s.leads || s.core.role != c.charter.roleOf[c.charter.starter] || !c.config.attach && s.began != c.began {
		return duplicate(s.name)
	}
	if c.stored = true; len(s.claims) == 0 && s.core.machine == nil {
		s.adopt(c.scope.parent, c.config)
	}
	return nil
}

// confirmClaims follows a commit.
func (s *seat[M]) confirmClaims() {
	for _, c := range s.claims {
		c.stored = true
		c.accept()
	}
}

// resolveClaims gives each caller the result of a machine that has ended.
func (s *seat[M]) resolveClaims() {
	for _, c := range s.claims {
		err := s.err
		if c.machine == nil || c.machine != s.core.machine {
			err = errors.Join(err, s.copyResult(c.build(new(Core[M]))))
		}
		c.accept()
		c.resolve(err)
	}
	s.claims = nil
}

func (s *seat[M]) copyResult(to machine) (err error) {
	values := s.values
	if s.core.machine != nil {
		if values, err = appendVariables(nil, s.core.machine, true); err != nil {
			return err
		}
	}
	return restoreVariables(to, values)
}

// turnAway refuses the applicants, or only those whose callers still wait for a verdict.
func (s *seat[M]) turnAway(err error, all bool) {
	s.applicants = slices.DeleteFunc(s.applicants, func(c *claim[M]) bool {
		refused := all || !c.decided
		if refused {
			c.resolve(s.callerError(c, err))
		}
		return refused
	})
}

// failClaims tells every caller that this node will not see the machine through.
func (s *seat[M]) failClaims(err error) {
	s.applicants, s.claims = append(s.applicants, s.claims...), nil
	s.turnAway(err, true)
}

func (s *seat[M]) callerError(c *claim[M], err error) error {
	if !c.decided {
		return err
	}
	return &Error{Conversation: s.name, Agent: s.agent, Role: c.charter.roleName(c.charter.starter), Err: err}
}
