// Package callers holds the calls of Run and Start that wait for a conversation.
package callers

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A Caller is a call of Run or Start. It is also the [driver.Outcome] of the one, and the [driver.Handle] of the other.
type Caller struct {
	Ctx     context.Context // of the machine
	Config  *driver.Config
	Service *driver.Service // of a conversation that was submitted to a volatile node
	// Announced is set if the caller knows the conversation's id before it ends, so
	// that the start must be on record before any handler runs.
	Announced bool

	// The host sets these when it takes the caller.
	Host    Host
	Opening *wire.Opening
	Began   wire.Instant

	conversation string
	factory      machine.Factory // of the logic that runs
	detached     machine.Factory // of logic that has the inputs, and calls nothing of the user's
	// outlived is set if the conversation is stored under an id that somebody can find
	// again, so that the end of the caller's context ends only the call.
	outlived bool
	left     atomic.Bool // nobody waits for the result any more

	// Only the session's turns use these.
	Stored   bool // the conversation is on record
	accepted bool
	unwatch  func() bool

	decided chan struct{} // closed when Start may return; nil for a Run
	refusal error         // why the conversation has not started
	done    chan struct{} // closed when the next two are final, or there is a refusal
	logic   machine.Logic // the last that was built, as a session may load its machine many times
	err     error
}

// A Host is the endpoint at which a caller waits.
type Host interface {
	// Cancel ends the caller's conversation, unless the caller has its result.
	Cancel(c *Caller, cause error)
	// Wake wakes the starter of a conversation.
	Wake(conversation string)
	// Left is called once for each caller, when it has its result or has given up.
	Left()
	// Full is [backend.Store.Full].
	Full() error
}

// New returns the caller of a Run or, with a handle, of a Start.
func New(request driver.Request, handle, durable bool) (*Caller, error) {
	chosen := request.Config.Conversation
	c := &Caller{
		Ctx: request.Ctx, Config: request.Config, Service: request.Host, Announced: handle || chosen != "",
		conversation: chosen, factory: request.Factory(), detached: request.Build, outlived: chosen != "" && durable, done: make(chan struct{}),
	}
	if err := wire.CheckName(chosen); err != nil {
		return nil, err
	}
	if c.outlived {
		if c.Ctx.Err() != nil {
			return nil, rules.ContextError(c.Ctx)
		}
		c.Ctx = context.WithoutCancel(c.Ctx)
	}
	if chosen == "" {
		c.conversation = driver.UniqueID()
	}
	if handle {
		c.decided = make(chan struct{})
	}
	return c, nil
}

// AwaitOutcome returns what the Run does.
func (c *Caller) AwaitOutcome(ctx context.Context) (driver.Outcome, error) {
	if !c.await(ctx, c.done) {
		return unfinished{c.locate(c.leftBecause(ctx))}, nil
	}
	return c, c.refusal
}

// AwaitHandle returns what the Start does.
func (c *Caller) AwaitHandle(ctx context.Context) (driver.Handle, error) {
	if !c.await(ctx, c.decided) {
		return nil, c.leftBecause(ctx)
	}
	return c, c.refusal
}

// leftBecause is the error of a call that has not waited for the outcome, and must not pass for one that has had no effect.
func (c *Caller) leftBecause(ctx context.Context) error {
	if c.outlived {
		return fmt.Errorf("%w, which ends only this call: attach to learn how the conversation ends", c.explain(rules.ContextError(ctx)))
	}
	return c.explain(fmt.Errorf("%w while a handler was slow, or the network was away or full: what has been sent may still arrive", rules.ContextError(ctx)))
}

func (c *Caller) explain(err error) error { return driver.ExplainFull(err, c.Host.Full) }

// unfinished is the outcome of a Run whose context has ended before its machine.
type unfinished struct{ err error }

func (u unfinished) Result() (machine.Logic, error) { return nil, u.err }
func (unfinished) Release()                         {}

// cancelTime is how long a call waits for the machine that its context has cancelled. That is ample unless the network is away.
const cancelTime = 500 * time.Millisecond

// await reports whether an event has come in time for a call's context. If not, the caller has left.
func (c *Caller) await(ctx context.Context, event <-chan struct{}) bool {
	if driver.WaitFor(ctx, event) == nil {
		return true
	}
	if !c.outlived {
		select {
		case <-event:
			return true
		case <-time.After(cancelTime):
		}
	}
	c.leave()
	return false
}

// Waits reports whether the call has neither given up nor been resolved.
func (c *Caller) Waits() bool { return !c.left.Load() }

func (c *Caller) leave() {
	if !c.left.Swap(true) {
		c.Host.Left()
	}
}

// Build makes the starter's logic.
func (c *Caller) Build(core *machine.Core) (_ machine.Logic, err error) {
	c.logic, err = c.factory(core)
	return c.logic, err
}

// BuildDetached makes logic that never runs, to look at its variables or to hold a result.
func (c *Caller) BuildDetached() machine.Logic {
	c.logic, _ = c.detached(new(machine.Core))
	return c.logic
}

func (c *Caller) Result() (machine.Logic, error) { return c.logic, c.err }
func (c *Caller) Release()                       {}
func (c *Caller) Done() <-chan struct{}          { return c.done }
func (c *Caller) Cancel()                        { c.Host.Cancel(c, context.Canceled) }
func (c *Caller) Wake()                          { c.Host.Wake(c.conversation) }
func (c *Caller) ConversationID() string         { return c.conversation }

func (c *Caller) Wait(ctx context.Context) (machine.Logic, error) {
	if err := driver.WaitFor(ctx, c.done); err != nil {
		return nil, c.explain(err)
	}
	return c.Result()
}

// Accept lets a Start return its handle.
func (c *Caller) Accept() {
	if !c.accepted && c.decided != nil {
		close(c.decided)
	}
	c.accepted = true
}

// Resolve ends a caller. If it was never accepted, err is the reason.
func (c *Caller) Resolve(err error) {
	if c.unwatch != nil {
		c.unwatch()
	}
	err = c.explain(err)
	if !c.accepted {
		c.refusal = err
		c.Accept()
	} else if c.logic == nil {
		c.BuildDetached()
	}
	c.err = err
	c.leave()
	close(c.done)
}

func (c *Caller) locate(err error) error {
	return &rules.Error{Conversation: c.conversation, Agent: c.Opening.StarterID(), Role: c.Opening.Spec(c.Opening.Starter).Name, Err: err}
}
