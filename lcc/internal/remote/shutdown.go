package remote

import (
	"context"
	"errors"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
)

// Shutdown implements [driver.Driver].
func (n *Node) Shutdown(ctx context.Context) error {
	n.refuseMore()
	if err := driver.WaitFor(ctx, n.released); err != nil {
		return err
	}
	return n.releaseErr
}

// farewellTime is how long Close lets a volatile node try to tell its peers.
const farewellTime = 2 * time.Second

// Close implements [driver.Driver].
func (n *Node) Close() error {
	n.refuseMore()
	cut := n.grace()
	if n.store != nil {
		cut = 0 // they stay stored
		n.finishQuickTurns()
	}
	n.halted.Store(true)
	if n.store != nil {
		n.abort()
	} else {
		defer time.AfterFunc(farewellTime, n.abort).Stop()
	}
	for _, e := range n.allEndpoints() {
		e.eachSession(func(s *session) { s.interrupt(rules.ErrNodeClosed) })
	}
	return errors.Join(n.Shutdown(context.Background()), rules.CutShort(cut))
}

// finishQuickTurns lets the steps that are under way be committed, unless they are slow. Those are cancelled, and suspended.
func (n *Node) finishQuickTurns() {
	n.closing.Store(true)
	for _, e := range n.allEndpoints() {
		// Each packet would be handed back, and come again at once, for as long as a handler takes to return.
		e.refuseMail()
	}
	n.awaitSessions(250*time.Millisecond, func(s *session) bool { return s.running })
}

// awaitSessions waits for a limited time until no session is busy. It calls busy with the session's endpoint locked.
func (n *Node) awaitSessions(limit time.Duration, busy func(*session) bool) {
	for end := time.Now().Add(limit); time.Now().Before(end) && !n.halted.Load(); time.Sleep(2 * time.Millisecond) {
		found := false
		for _, e := range n.allEndpoints() {
			e.eachSession(func(s *session) { found = found || busy(s) })
		}
		if !found {
			return
		}
	}
}

// refuseMore begins the end of the node.
func (n *Node) refuseMore() {
	if !n.live.Drain() {
		return
	}
	n.front.Services.RefuseMore()
	go func() {
		for _, e := range n.allEndpoints() {
			if e.isOpen() {
				e.mode.servicesChanged()
			}
		}
		n.live.Wait(n.store == nil)
		n.grace()
		n.release()
	}()
}

// grace waits a little for what callers take for done: the conversations whose starters have succeeded, and
// their own cancels. It returns how many of those conversations have a machine left on this node.
func (n *Node) grace() (left int) {
	n.awaitSessions(rules.CloseGrace, func(s *session) bool {
		return s.cancelled && s.running || s.view.starterSucceeded && s.endpoint.mode.needsGrace(s)
	})
	unfinished := make(map[string]bool)
	for _, e := range n.allEndpoints() {
		e.eachSession(func(s *session) {
			if s.view.starterSucceeded && !s.view.ended {
				unfinished[s.name] = true
			}
		})
	}
	return len(unfinished)
}

// release lets the turns that have begun run to their end, and leaves the rest to the next process.
func (n *Node) release() {
	n.front.Services.RemoveAll()
	endpoints := n.allEndpoints()
	for _, e := range endpoints {
		e.stopListening()
	}
	n.output.Stop()
	n.jobs.Wait()
	n.endpointsMu.Lock()
	n.endpoints = nil
	n.endpointsMu.Unlock()
	for _, e := range endpoints {
		e.abandon()
	}
	n.abort()
	n.tasks.Wait()
	if n.network != nil {
		n.releaseErr = n.network.Close()
	}
	close(n.released)
}
