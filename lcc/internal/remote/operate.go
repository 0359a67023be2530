package remote

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/stored"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// These methods reach the machines of a volatile node by their conversation's id. They implement
// [driver.Memory]. Those of a durable node are reached through its store, by package stored.

// ConversationIDs includes those of which only a memory is left.
func (n *Node) ConversationIDs() []string {
	ids := make(map[string]bool)
	for _, e := range n.allEndpoints() {
		e.eachSession(func(s *session) { ids[s.name] = true })
	}
	return slices.Collect(maps.Keys(ids))
}

// Machines says no more of a machine whose handler blocks than that it is at work.
func (n *Node) Machines(ctx context.Context, conversation string) (found []driver.Found, _ error) {
	for _, e := range n.allEndpoints() {
		for giveUp := time.Now().Add(slowTurn); ; time.Sleep(time.Millisecond) {
			f, complete := e.find(conversation)
			if !complete && time.Now().Before(giveUp) {
				continue
			}
			if f != nil {
				found = append(found, *f)
			}
			break
		}
	}
	return found, rules.ContextError(ctx)
}

// find can read a record only between its turns, none of which begins while the lock is held.
func (e *endpoint) find(conversation string) (_ *driver.Found, complete bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.sessions[conversation]
	if s == nil || s.view.record == nil {
		return nil, s == nil || !s.running
	}
	v := &s.view
	info := driver.Identify(conversation, v.opening.Cast, v.opening.Number(e.agent))
	info.Headers = maps.Clone(v.identity.scope.Headers)
	info.Since = s.turnBegan.TimeOrZero()
	if r := s.record; !s.running {
		info.Since = r.moved.Time()
		info.Describe(r.machine, r.logic, r.opening.Cast, &r.shared)
	}
	info.DescribeSetback(v.calls.Setback())
	began := v.began
	return &driver.Found{Info: info, Signal: func(_ context.Context, signal driver.Signal) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.tell(conversation, began, stored.SignalBody(signal))
		return nil
	}}, !s.running || info.Status == driver.Retrying
}

// tell gives a session a packet from its own agent, without the network. It needs the lock.
func (e *endpoint) tell(conversation string, began wire.Instant, body *wire.Envelope) {
	if s := e.sessions[conversation]; s != nil {
		a, _ := inbound.Read(e.agent, body.Whole(conversation, began), e.node.now(), nil) // it has just been written
		s.enqueue(a)
	}
}

// showStates tells those who send outside messages where a volatile machine stands.
func (r *record) showStates(v *view) {
	if r.volatile && r.opening != nil && r.spec.HearsOutside() {
		v.states = r.machine.States()
		v.unread = r.machine.Status().Unread
	}
}

// Send checks an outside message against the machine as it was after its last turn.
func (n *Node) Send(_ context.Context, conversation string, message *driver.Outside) error {
	n.endpointsMu.RLock()
	e := n.findEndpoint(message.Protocol, message.To)
	n.endpointsMu.RUnlock()
	if e == nil {
		return rules.ErrNotFound
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	s, body := e.sessions[conversation], wire.Envelope{Key: wire.OutsideKey(message.Key)}
	switch {
	case s == nil && e.closed.Holds([]byte(conversation), 1, true):
		return rules.ErrOver
	case s == nil || s.view.record == nil:
		return rules.ErrNotFound
	case s.sentKeys[body.Key]:
		return nil
	case s.view.ended:
		return rules.ErrOver
	}
	v := &s.view
	err := message.Check(v.states, v.unread+len(s.inbox), v.limits)
	if err == nil {
		body.Outside, err = wire.OutsideMessage(v.opening, message.For(v.opening.Cast, v.opening.Number(e.agent)))
	}
	if err != nil {
		return err
	}
	if s.sentKeys == nil {
		s.sentKeys = make(map[string]bool)
	}
	s.sentKeys[body.Key] = true
	e.tell(conversation, v.began, &body)
	return nil
}
