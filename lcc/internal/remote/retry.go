package remote

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/calls"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A handler call that fails is repeated where it stands, so its step is not committed meanwhile. If the
// machine is then parked, or its process stops, that step is taken again from the snapshot. The calls that had
// succeeded in it must not run again, so their answers are stored with each failure and on stopping, and given in their place.

// A calling is what a record knows of its handler's calls.
type calling struct {
	calls   *driver.Calls // nil unless they are intercepted
	answers calls.Answers
	// trouble is what the machine was loaded with, until it has come to wait again.
	trouble *wire.Trouble
	parked  bool // for that trouble, and nothing has asked it to go on
}

// intercept routes the handler's calls through the options of the conversation and of a service, which may be nil.
func (s *session) intercept(service *driver.Service) {
	r := s.record
	switch {
	case !r.volatile:
		r.calling.calls = driver.NewCalls(r.config, service, rules.DefaultRetry)
		caller := &durableCaller{s, r, r.calling.calls, r.began, r.spec}
		caller.calls.Pause = caller.pause
		r.machine.UseCaller(caller)
	case r.config.Intercepts() || service != nil && service.Config.Intercepts():
		r.calling.calls = driver.NewCalls(r.config, service, rules.Retry{})
		r.machine.UseCaller(r.calling.calls)
	default:
		return
	}
	s.endpoint.mu.Lock()
	defer s.endpoint.mu.Unlock()
	s.view.calls = r.calling.calls
}

// A durableCaller is the [machine.Caller] of a stored machine. A call in the background runs beside the turns, and must not use the record.
type durableCaller struct {
	session *session
	record  *record
	calls   *driver.Calls
	began   wire.Instant
	role    *machine.RoleSpec
}

func (c *durableCaller) Call(ctx context.Context, call machine.Call, invoke func(context.Context) error, results []any) error {
	if call.Background || call.Last || call.Method == machine.FactoryMethod {
		return c.calls.Call(ctx, call, invoke, results)
	}
	r := c.record
	return r.calling.answers.Call(r.identity.cause()+"/"+call.Method, r.machine, results, func() error { return c.calls.Call(ctx, call, invoke, results) })
}

// isRepeating reports whether the machine is taking again the steps that led to its trouble.
func (c *calling) isRepeating(r *record) bool {
	if c.trouble != nil && r.logic != nil && r.waits() {
		c.trouble = nil
		c.answers.Replay(nil)
	}
	return c.trouble != nil
}

// errLeaving ends a call that is being repeated when its process stops. The next process goes on with it.
var errLeaving = errors.New("the node has stopped")

// pause puts a failed attempt on record, so that any process can see it, and waits for the next.
func (c *durableCaller) pause(ctx context.Context, setback *driver.Setback, hurry <-chan struct{}) error {
	e, call := c.session.endpoint, &setback.Call
	trouble := &wire.Trouble{
		Began: c.began, Since: e.node.now().Add(-time.Since(setback.Since)), Error: wire.StoreError(setback.Err),
		Method: call.Method, Attempts: call.Attempt, Background: call.Background, State: c.role.StateNamed(call.State),
	}
	if !call.Background {
		trouble.Wakes = c.record.keys.Wakes
		trouble.Answers = c.record.calling.answers.Stored()
	}
	if ctx.Err() == nil {
		c.session.storage.machine.NoteTrouble(trouble, call.Starter)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(e.ctx, func() { cancel(errLeaving) })()
	err := driver.Sleep(ctx, setback, hurry)
	if errors.Is(err, errLeaving) {
		return errLeaving
	}
	return err
}

// suspend stores the answers of a step that cannot be committed, since the node is stopping and has cancelled its handler.
func (s *session) suspend() {
	r := s.record
	if r == nil || !r.calling.answers.Unstored() {
		return
	}
	trouble := &wire.Trouble{Began: r.began, Since: s.now, Error: wire.StoreError(errLeaving), Wakes: r.keys.Wakes, Answers: r.calling.answers.Stored()}
	err := s.storage.machine.Suspend(trouble, r.isStarter, slices.Concat(s.taken, s.pending))
	if err != nil && !errors.Is(err, backend.ErrConflict) {
		s.endpoint.warn("lcc: a step could not be committed, and will be run again", s.name, err)
	}
}

// unfinishedCall returns why a step must be given up in which a call has not succeeded, or nil if its machine is to fail for that.
func (s *session) unfinishedCall() error {
	r := s.record
	failure, failed := r.machine.Status().Err.(*rules.Error)
	if !failed || r.volatile || r.end.notified {
		return nil
	}
	if failure.Err == errLeaving {
		return rules.ErrNodeClosed
	}
	spent, isSpent := failure.Err.(*rules.RetryError)
	if !isSpent || r.spec.Watched || r.isStarter && len(s.storage.machine.Status().Snapshot) == 0 {
		return nil
	}
	trouble := &wire.Trouble{
		Method: spent.Method, Attempts: spent.Attempts, Background: spent.Background,
		State: r.spec.StateNamed(failure.State), Wakes: r.keys.Wakes, Answers: r.calling.answers.Stored(),
	}
	return &unableError{cause: spent, trouble: trouble}
}

// stayParked keeps mail and timers from setting off another round of attempts at a call that has failed for good.
func (s *session) stayParked() error {
	r := s.record
	c := &r.calling
	asked := s.asked&requestResume != 0 || s.callers.First() != nil
	if c.parked && c.trouble.Background {
		// The machine was waiting beside that call, and whatever it waited for may take it out of the state.
		isNew := func(a *inbound.Packet) bool { return a.Unsettled() && (a.IsMail() || a.Wake != "") }
		asked = asked || slices.ContainsFunc(slices.Concat(s.taken, s.pending), isNew) || r.order.fence != 0 && r.order.fence <= s.now
	}
	if c.parked && !asked && r.failing() == nil && pastSetAge(&r.config.Limits, r.began, s.now) == nil {
		return &unableError{cause: c.trouble.Error, trouble: c.trouble}
	}
	c.parked = false
	return nil
}
