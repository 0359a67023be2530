package lcc

import (
	"context"
	"crypto/rand"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// A scope is the identity of a conversation. The conversation's memory is
// reused when it is over, and the scope is not, so contexts, handles and timers
// refer to the scope and reach the conversation only through do.
type scope struct {
	node   *Node // nil for a machine driven by hand
	parent context.Context
	roster *roster
	agents []agentContext
	inline bool
	// callName is set on a networked node, where a count of calls could differ on a re-run.
	callName interface{ nameCall() string }

	naming sync.Once
	name   string
	// The node's lock guards these two.
	slot   int // position in node.live, plus one
	listed bool

	mu   sync.Mutex
	conv controls // nil once the conversation is over

	// An inline conversation runs without the lock, so requests wait for it here.
	requests    []func(controls)
	hasRequests atomic.Bool
	turn        chan struct{} // held by whoever runs an inline conversation made by Start

	done chan struct{} // closed when the starter has ended; nil unless there is a handle
	err  error         // the starter's
}

// controls is what can be done to a conversation from outside.
type controls interface {
	wake(agent int)
	cancelStarter(cause error)
	stopAll(cause error)
	fireTimers()
	enforceTimeLimits(now time.Time)
	// callWorker sees to it that queued work gets done.
	callWorker()
	lookIn() bool
	// runInline runs the conversation until it is over or pause has ended.
	runInline(pause context.Context)
}

var (
	processID    = sync.OnceValue(func() string { return "C" + rand.Text()[:15] }) // a letter first makes an id a plain word in ACL
	defaultNames atomic.Uint64
)

func uniqueName() string { return processID() + "-" + strconv.FormatUint(defaultNames.Add(1), 10) }

// id returns the conversation's id. A default id is made, and listed on the
// node, only when somebody asks: until then nobody can refer to it.
func (s *scope) id() string {
	s.naming.Do(func() {
		if s.name != "" {
			return
		}
		if s.node == nil {
			s.name = uniqueName()
			return
		}
		s.node.list(s, s.node.defaultName())
	})
	return s.name
}

// do applies a request to the conversation, and reports whether it was live.
func (s *scope) do(request func(controls)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.conv == nil:
		return false
	case s.inline:
		s.requests = append(s.requests, request)
		s.hasRequests.Store(true)
	default:
		request(s.conv)
		s.conv.callWorker()
	}
	return true
}

func (s *scope) takeRequests() []func(controls) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	s.hasRequests.Store(false)
	return requests
}

func (s *scope) wake(agent int) bool { return s.do(func(c controls) { c.wake(agent) }) }

func (s *scope) cancelStarter(cause error) {
	s.stop(cause, func(c controls) { c.cancelStarter(cause) })
}

func (s *scope) stopAll(cause error) {
	s.stop(cause, func(c controls) { c.stopAll(cause) })
}

// stop applies a request that ends machines. Inline it ends them all, and a
// blocked handler must be made to return before the request can be seen.
func (s *scope) stop(cause error, request func(controls)) {
	if s.do(request) && s.inline {
		for i := range s.agents {
			s.agents[i].interrupt(cause)
		}
	}
}

// drive runs a conversation made by Start on an inline node, until it is over
// or ctx ends. It does nothing to any other conversation.
func (s *scope) drive(ctx context.Context) {
	if s.turn == nil {
		return
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		if s.conv != nil {
			s.conv.runInline(ctx)
		}
	case <-ctx.Done():
	}
}
