package backendtest

import (
	"context"
	"errors"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
)

// outageTests kill the server or cut a process off from it, and so are skipped where there is none.
var outageTests = []func(site){
	aServerRestartIsRiddenOut,
	anOutageHoldsCallsUntilTheirContextsEnd,
	closeEndsAWaitForTheServer,
	aCommitWhoseAnswerIsLostIsMadeOnce,
	aMemberThatIsCutOffLosesItsMachineAndComesBack,
}

func (s site) needServer() {
	s.Helper()
	if s.server == nil {
		s.Skip("the backend has no server")
	}
}

func aServerRestartIsRiddenOut(s site) {
	s.needServer()
	p := s.open()
	_, in := s.serve(p, "b")
	m, timers := s.serve(p, "a")
	revision := Commit(s, m, backend.Change{Conversation: "c"})
	Publish(s, p, Timer("a", "timer", time.Now().Add(1500*time.Millisecond)))

	s.server.Kill(s)
	done := make(chan error, 1)
	go func() {
		err := tryCommit(s, m, backend.Change{Conversation: "c", Revision: revision, Snapshot: []byte("during")}).Err
		done <- errors.Join(err, p.Publish(s.ctx, []backend.Packet{Packet("a", "b", "during")}))
	}()
	s.server.Restart(s)
	s.check(<-done)
	in.Expect(s, "a", "during").Done()
	timers.Expect(s, "a", "timer").Done()
	r := Load(s, m, "c")
	if string(r.Snapshot) != "during" {
		s.Errorf("got %+v, want what was committed during the outage", r)
	}
}

func anOutageHoldsCallsUntilTheirContextsEnd(s site) {
	s.needServer()
	p := s.open()
	m, _ := s.serve(p, "a")
	s.server.Kill(s)
	s.wantWait("Publish", func(ctx context.Context) error { return p.Publish(ctx, numbered(1)) })
	s.wantWait("Commit", func(ctx context.Context) error { return m.Commit(ctx, []backend.Change{{Conversation: "c"}})[0].Err })
	s.wantWait("Drain", m.Drain)
	s.wantWait("Load", func(ctx context.Context) error {
		_, err := m.Load(ctx, "other")
		return err
	})
	s.wantWait("List", func(ctx context.Context) error {
		_, _, err := m.List(ctx, backend.Active, "")
		return err
	})
	s.server.Restart(s)
	Publish(s, p, numbered(1)...)
}

func closeEndsAWaitForTheServer(s site) {
	s.needServer()
	p := s.open()
	s.serve(p, "a")
	s.server.Kill(s)
	sent := make(chan error, 1)
	go func() { sent <- p.Publish(s.ctx, numbered(1)) }()
	p.Close()
	if receive(s, "the end of Publish", sent) == nil {
		s.Error("a packet was published with no server")
	}
}

func aCommitWhoseAnswerIsLostIsMadeOnce(s site) {
	near, network := s.behindProxy()
	m, _ := s.serve(near.open(), "a")
	change := backend.Change{Conversation: "c", State: backend.Waiting, Append: [][]byte{[]byte("mail")}}
	commits := 0
	// A commit may take several answers, and any of them can be the one that is lost.
	for answer := range int64(3) {
		network.answersLeft.Store(answer + 1)
		for network.answersLeft.Load() > 0 {
			change.Revision = Commit(s, m, change)
			commits++
		}
	}
	r := Load(s, m, "c")
	if r.Revision != change.Revision || len(r.Journal) != commits {
		s.Errorf("got revision %s with %d entries, want %s with %d", r.Revision, len(r.Journal), change.Revision, commits)
	}
}

func aMemberThatIsCutOffLosesItsMachineAndComesBack(s site) {
	near, network := s.behindProxy()
	owner, _ := s.serve(near.open(), "a")
	owner.Offer([]string{heldKind})
	heir, _ := s.serve(s.open(), "a")
	Eventually(s, "the owner is known", func() bool { return heir.Find(heldKind) == owner.ID() })

	// The owner keeps committing, so that it may be cut off in the middle of a commit.
	change := backend.Change{Conversation: "c", State: backend.Active}
	first := Commit(s, owner, change)
	stopped := make(chan error, 1)
	go func() {
		result := backend.Result{Revision: first}
		for result.Err == nil {
			change.Revision = result.Revision
			result = owner.Commit(s.ctx, []backend.Change{change})[0]
		}
		stopped <- result.Err
	}()
	Eventually(s, "the owner is busy", func() bool { return Load(s, heir, "c").Revision != first })
	thaw := network.freeze()
	defer thaw()
	Eventually(s, "its lease has ended", func() bool { return heir.Find(heldKind) == "" })
	Commit(s, heir, backend.Change{Conversation: "c", Revision: Load(s, heir, "c").Revision, State: backend.Active, Snapshot: []byte("taken")})

	thaw()
	s.wantError("the old owner's commit", receive(s, "the old owner to stop", stopped), backend.ErrConflict)
	Eventually(s, "it is live again", func() bool { return heir.Find(heldKind) == owner.ID() })
	r := Load(s, owner, "c")
	if string(r.Snapshot) != "taken" {
		s.Errorf("got %+v, want what the heir committed", r)
	}
}
