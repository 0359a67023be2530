package lcc

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"
)

// A CallInfo says on whose behalf a handler is called.
type CallInfo struct {
	Protocol     string
	Conversation string
	Agent        ID
	Role         string

	agent *agentContext
}

// Info describes the call that ctx was made for. For a context that does not
// derive from a handler's it returns the zero CallInfo.
func Info(ctx context.Context) CallInfo {
	a, ok := ctx.Value(agentKey{}).(*agentContext)
	if !ok {
		return CallInfo{}
	}
	r := a.scope.roster
	return CallInfo{r.protocol, a.scope.id(), r.ids[a.number], r.roleName(int(a.number)), a}
}

// CallKey returns a key that no other handler call has, and that is the same
// if this call is run again, so it can serve as an idempotency key. It must be
// called before the handler returns.
func (i CallInfo) CallKey() string {
	if i.agent == nil {
		return ""
	}
	prefix := url.PathEscape(i.Conversation) + "/" + url.PathEscape(string(i.Agent)) + "/"
	if callName := i.agent.scope.callName; callName != nil {
		return prefix + callName.nameCall()
	}
	return prefix + strconv.FormatUint(i.agent.calls, 10)
}

type agentKey struct{}

// An agentContext is the context of one machine. It has the values of the
// starter's context, and ends with the machine. Most handlers never ask for
// Done, so the means of cancelling are made only when one does.
type agentContext struct {
	scope   *scope
	number  int32
	stopped atomic.Bool // the machine has been asked to stop
	calls   uint64
	inner   atomic.Pointer[cancellable]
}

type cancellable struct {
	context.Context
	cancel context.CancelCauseFunc
}

func newCancellable(parent context.Context) *cancellable {
	ctx, cancel := context.WithCancelCause(parent)
	return &cancellable{ctx, cancel}
}

// expired stands in for the inner context of a machine that never needed one.
var expired = func() *cancellable {
	c := newCancellable(context.Background())
	c.cancel(nil)
	return c
}()

// linked reports whether the end of the starter's context ends this one. On an
// inline node it always does, as every handler holds up the starter's caller.
func (a *agentContext) linked() bool {
	return a.scope.inline || int(a.number) == a.scope.roster.starter
}

func (a *agentContext) parent() context.Context {
	if a.linked() {
		return a.scope.parent
	}
	return context.WithoutCancel(a.scope.parent)
}

func (a *agentContext) cancellable() *cancellable {
	if a.inner.Load() == nil {
		if made := newCancellable(a.parent()); !a.inner.CompareAndSwap(nil, made) {
			made.cancel(nil)
		}
	}
	return a.inner.Load()
}

// cancel ends the context. The cause is nil if the machine has simply ended.
func (a *agentContext) cancel(cause error) {
	if a.linked() && a.scope.parent.Err() != nil {
		return // the parent's error stands
	}
	if cause != nil || !a.inner.CompareAndSwap(nil, expired) {
		a.cancellable().cancel(cause)
	}
}

// interrupt asks the machine to yield, and its handler to return.
func (a *agentContext) interrupt(cause error) {
	a.stopped.Store(true)
	a.cancel(cause)
}

func (a *agentContext) Deadline() (time.Time, bool) { return a.parent().Deadline() }

func (a *agentContext) Done() <-chan struct{} { return a.cancellable().Done() }

func (a *agentContext) Err() error {
	if inner := a.inner.Load(); inner != nil {
		return inner.Err()
	}
	if a.linked() {
		return a.scope.parent.Err()
	}
	return nil
}

func (a *agentContext) Value(key any) any {
	if key == (agentKey{}) {
		return a
	}
	// Package context finds a cancellable parent, and its cause, through Value.
	if inner := a.inner.Load(); inner != nil {
		if value := inner.Value(key); value != nil {
			return value
		}
	}
	return a.parent().Value(key)
}

// String keeps package fmt from reading fields that the machine is changing.
func (a *agentContext) String() string {
	return fmt.Sprintf("lcc.Context(%s)", string(a.scope.roster.ids[a.number]))
}

// An endContext is an agent's context that never ends, for OnEnd. Unlike
// [context.WithoutCancel] it costs no allocation.
type endContext struct{ agent *agentContext }

func (endContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (endContext) Done() <-chan struct{}       { return nil }
func (endContext) Err() error                  { return nil }
func (e endContext) String() string            { return e.agent.String() }
func (e endContext) Value(key any) any         { return context.WithoutCancel(e.agent).Value(key) }
