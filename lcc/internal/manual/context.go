package manual

import (
	"context"
	"maps"
)

// handlerContexts makes the contexts of a machine's handlers. Each has the values of
// the context that a step was given, and ends when that does or the machine does.
//
// Contexts that differ only in their values end together, so they share one entry. A
// caller who adds a value for each step then leaves nothing behind.
type handlerContexts map[<-chan struct{}]cancellable

type cancellable struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (h handlerContexts) derive(parent context.Context) context.Context {
	end, ok := h[parent.Done()]
	if !ok {
		maps.DeleteFunc(h, func(_ <-chan struct{}, c cancellable) bool { return c.ctx.Err() != nil })
		end.ctx, end.cancel = context.WithCancelCause(parent)
		h[parent.Done()] = end
	}
	return withValues{end.ctx, parent}
}

// cancel ends them all. The cause is nil if the machine has simply ended.
func (h handlerContexts) cancel(cause error) {
	for _, c := range h {
		c.cancel(cause)
	}
}

// withValues ends with one context, and has the values of another.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any {
	// Package context finds what can cancel a context by a key for which that returns itself.
	if c.Context.Value(key) == c.Context {
		return c.Context
	}
	return c.values.Value(key)
}
