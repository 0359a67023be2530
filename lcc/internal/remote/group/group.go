// Package group joins the calls that many sessions make to a backend into few.
package group

import (
	"runtime"
	"sync"
	"time"
)

// A Group makes one call to the backend for all who have come while its last call was under way.
// So a busy endpoint makes few calls, and a lone session is never delayed.
type Group[T, R any] struct {
	Call func([]T) R

	mu      sync.Mutex
	filling *Round[T, R]
	calling bool
}

// A Round is one call.
type Round[T, R any] struct {
	items  []T
	result R
	done   chan struct{}
}

// Do returns the result of the call that had the items, and where in that call they began.
func (g *Group[T, R]) Do(items ...T) (result R, first int) {
	r, first := g.Start(items...)
	return r.Wait(), first
}

// Start is like Do, but does not wait for the call.
func (g *Group[T, R]) Start(items ...T) (_ *Round[T, R], first int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.filling == nil {
		g.filling = &Round[T, R]{done: make(chan struct{})}
	}
	r := g.filling
	first = len(r.items)
	r.items = append(r.items, items...)
	if !g.calling {
		g.calling = true
		go g.run()
	}
	return r, first
}

func (g *Group[T, R]) run() {
	for r := g.takeRound(); r != nil; r = g.takeRound() {
		r.result = g.Call(r.items)
		close(r.done)
	}
}

func (g *Group[T, R]) takeRound() *Round[T, R] {
	// Sessions that were woken together are ready together, so the rest get a chance to join. If
	// the first went ahead alone, each hop of their conversations would split them into more frames.
	runtime.Gosched()
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.filling
	g.filling, g.calling = nil, r != nil
	return r
}

// IsCalling reports whether a call is under way, or about to be.
func (g *Group[T, R]) IsCalling() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.calling
}

// Wait returns the result of the call.
func (r *Round[T, R]) Wait() R {
	<-r.done
	return r.result
}

// IsDone reports whether the call has returned.
func (r *Round[T, R]) IsDone() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// WaitFor returns when the call has, or after a time.
func (r *Round[T, R]) WaitFor(limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-r.done:
	case <-timer.C:
	}
}
