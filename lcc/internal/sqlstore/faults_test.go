package sqlstore_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// loseAnswer commits the next transaction that matches, calls meanwhile, and then reports that the database is away.
func (p process) loseAnswer(matches func(*sqlstore.Tx) bool, meanwhile func()) {
	var lost atomic.Bool
	p.intercept(func(tx *sqlstore.Tx, run func() error) error {
		if err := run(); err != nil || !matches(tx) || lost.Swap(true) {
			return err
		}
		meanwhile()
		return sqlstore.ErrAway
	})
}

func saves(tx *sqlstore.Tx) bool { return len(tx.Saves) > 0 }

func TestALostAnswerAppendsOnce(t *testing.T) {
	onBoth(t, func(s site) {
		p := s.open()
		m := p.Open("p", "a")
		var revision backend.Revision
		for _, entry := range []string{"1", "2", "3"} {
			p.loseAnswer(saves, func() {})
			revision = backendtest.Commit(s, m, backend.Change{Conversation: "c", Revision: revision, ClearJournal: entry == "2", Append: [][]byte{[]byte(entry)}})
		}
		got := backendtest.Load(s, m, "c")
		if got.Revision != revision || string(slices.Concat(got.Journal...)) != "23" {
			s.Errorf("got %+v, want revision %s and the entries 2 and 3", got, revision)
		}
	})
}

func TestACreationThatAnotherHasBuiltOnIsNoConflict(t *testing.T) {
	onBoth(t, func(s site) {
		p := s.open()
		other := s.open().Open("p", "a")
		p.loseAnswer(saves, func() {
			other.Commit(s.Context(), []backend.Change{{Conversation: "c", Revision: backendtest.Load(s, other, "c").Revision, Snapshot: []byte("second")}})
		})
		backendtest.Commit(s, p.Open("p", "a"), backend.Change{Conversation: "c", Snapshot: []byte("first")})
		got := backendtest.Load(s, other, "c").Snapshot
		if string(got) != "second" {
			s.Errorf("got %q, want the second snapshot", got)
		}
	})
}

func TestAClaimWhoseAnswerIsLostIsMadeAgain(t *testing.T) {
	onBoth(t, func(s site) {
		p := s.open()
		p.loseAnswer(func(tx *sqlstore.Tx) bool {
			return slices.ContainsFunc(tx.Statements, func(s *sqlstore.Statement) bool { return strings.Contains(s.SQL, "deliveries + 1") })
		}, func() {})
		packet := backendtest.Packet("b", "a", "mail")
		packet.First = true
		backendtest.Publish(s, p, packet)
		_, in := s.serve(p, "a")
		if in.Expect(s, "b", "mail").Packet().First {
			s.Error("the second claim counts as the first delivery")
		}
	})
}

func TestAJobThatFindsNoRoomHoldsUpNoOther(t *testing.T) {
	onBoth(t, func(s site) {
		p := s.open()
		m, in := s.serve(p, "a")
		p.intercept(func(tx *sqlstore.Tx, run func() error) error {
			if len(tx.Frames) > 0 {
				return sqlstore.ErrFull
			}
			return run()
		})
		published := make(chan error, 1)
		go func() { published <- p.Publish(s.Context(), []backend.Packet{backendtest.Packet("b", "a", "mail")}) }()
		backendtest.Eventually(s, "the backend says that it is full", func() bool { return errors.Is(p.Full(), sqlstore.ErrFull) })
		backendtest.Commit(s, m, backend.Change{Conversation: "c"})
		s.check(m.Drain(s.Context()))

		p.db.hook.Store(nil)
		s.check(<-published)
		in.Expect(s, "b", "mail")
		backendtest.Eventually(s, "the backend has room", func() bool { return p.Full() == nil })
	})
}

// The time depends on the load of the machine, so it is only logged.
func TestTakeoverTime(t *testing.T) {
	onBoth(t, func(s site) {
		first := s.open()
		owner, held := s.serve(first, "a")
		heir, in := s.serve(s.open(), "a")
		backendtest.Commit(s, owner, backend.Change{Conversation: "c", State: backend.Active})
		backendtest.Publish(s, first, backendtest.Packet("b", "a", "mail"))
		held.Next(s)
		first.die()
		died := time.Now()
		in.Expect(s, "b", "mail")
		s.Logf("taken over after %v", time.Since(died).Round(10*time.Millisecond))
		got := backendtest.Load(s, heir, "c").Owner
		if got != "" {
			s.Errorf("the machine still belongs to %s", got)
		}
	})
}
