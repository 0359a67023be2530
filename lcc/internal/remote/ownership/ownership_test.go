package ownership

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/journal"
	"github.com/lccgen/lccgen/lcc/internal/remote/remotetest"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A member stores one machine.
type member struct {
	backend.Member // nil, for the methods that are not needed
	record         backend.Record
	commits        int
	listErr        error // of the next listing
}

func (*member) ID() backend.MemberID { return "me" }

func (m *member) Load(context.Context, string) (backend.Record, error) {
	record := m.record
	record.Journal = slices.Clone(record.Journal)
	return record, nil
}

func (m *member) Commit(_ context.Context, changes []backend.Change) []backend.Result {
	c, journal := changes[0], m.record.Journal
	if c.Revision != m.record.Revision {
		return []backend.Result{{Err: backend.ErrConflict}}
	}
	if c.ClearJournal {
		journal = nil
	}
	m.commits++
	m.record = backend.Record{Revision: c.Revision + "+", Owner: m.ID(), State: c.State, Reason: c.Reason, Snapshot: c.Snapshot, Journal: append(journal, c.Append...)}
	return []backend.Result{{Revision: m.record.Revision}}
}

// List has two pages in each state, of which the first is owned.
func (m *member) List(_ context.Context, state backend.State, cursor string) (_ []backend.Entry, _ string, err error) {
	err, m.listErr = m.listErr, nil
	if cursor == "" {
		return []backend.Entry{{Conversation: "owned", Owner: "other"}}, "more", err
	}
	return []backend.Entry{{Conversation: map[backend.State]string{backend.Active: "active", backend.Parked: "parked"}[state]}}, "", err
}

func load(t *testing.T, record backend.Record) (*Machine, *member) {
	stored, s := &member{record: record}, NewStore(t.Context(), 1<<20)
	s.Member = stored
	m := s.Machine("c")
	must(t, m.Load(false, func(l *Loaded) error { return l.Err }))
	return m, stored
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func packets(t *testing.T) []*inbound.Packet {
	p, err := inbound.Receive(remotetest.Deliver("ann", ""), "bob", 100, time.Now)
	must(t, err)
	return []*inbound.Packet{p}
}

func save(m *Machine, state backend.State, use journal.Use) error {
	return m.Save(Step{Use: use, State: func(Status) backend.State { return state }, Fill: func(*backend.Change) error { return nil }})
}

func TestClaim(t *testing.T) {
	for _, c := range []struct {
		name        string
		stored      backend.Record
		keepTrouble bool
		commits     int
		state       backend.State
		reason      string
	}{
		{"its own", backend.Record{Revision: "1", Owner: "me", State: backend.Waiting}, false, 0, backend.Waiting, ""},
		{"nobody's", backend.Record{Revision: "1", State: backend.Waiting}, false, 1, backend.Waiting, ""},
		{"new", backend.Record{}, false, 1, backend.Brief, ""},
		{"parked", backend.Record{Revision: "1", State: backend.Parked, Reason: "why"}, false, 1, backend.Active, ""},
		{"parked, with answers", backend.Record{Revision: "1", State: backend.Parked, Reason: "why"}, true, 1, backend.Active, "why"},
	} {
		m, stored := load(t, c.stored)
		must(t, m.Claim(c.keepTrouble, time.Hour))
		if got := stored.record; stored.commits != c.commits || got.State != c.state || got.Reason != c.reason || !m.Disown() {
			t.Errorf("%s: got %+v after %d commits", c.name, got, stored.commits)
		}
	}
}

func TestOnlyAnOwnerHoldsPacketsBesideItsTurns(t *testing.T) {
	for _, c := range []struct {
		name   string
		before func(*Machine, *member)
		want   bool
	}{
		{"owned", func(*Machine, *member) {}, true},
		{"disowned", func(m *Machine, _ *member) { m.Disown() }, false},
		{"parked", func(m *Machine, _ *member) { must(t, m.Park(nil, nil)) }, false},
		{"taken by another", func(_ *Machine, stored *member) { stored.record.Revision = "2" }, false},
	} {
		m, stored := load(t, backend.Record{Revision: "1", Owner: "me"})
		c.before(m, stored)
		held := packets(t)
		if got := m.HoldIfOwned(held); got != c.want || held[0].Unsettled() == got || m.Status().Holds != got {
			t.Errorf("%s: got %t, and %+v", c.name, got, stored.record)
		}
	}
}

func TestPacketsAreShownOnceAndOnlyUntilTheStepIsSaved(t *testing.T) {
	for _, c := range []struct {
		state   backend.State
		working bool
		want    int
	}{{backend.Brief, true, 1}, {backend.Waiting, true, 1}, {backend.Brief, false, 0}, {backend.Ended, true, 0}} {
		m, stored := load(t, backend.Record{Revision: "1", Owner: "me", State: c.state})
		var working atomic.Bool
		working.Store(c.working)
		shown := packets(t)
		m.Show(shown, &working)
		m.Show(shown, &working)
		got := len(stored.record.Journal)
		must(t, save(m, backend.Waiting, journal.Use{}))
		if got != c.want || !shown[0].Unsettled() || len(stored.record.Journal) != 0 {
			t.Errorf("%+v: got %d entries, and then %+v", c, got, stored.record)
		}
	}
}

func TestWhenAJournalIsWrittenAfresh(t *testing.T) {
	for _, c := range []struct {
		name     string
		finished int // of three packets
		use      journal.Use
		want     int
	}{
		{"most are needed", 1, journal.Use{}, 3},
		{"most are finished", 2, journal.Use{}, 1},
		{"beside much unread mail", 3, journal.Use{Live: 10}, 3},
		{"beside much mail that has been read", 1, journal.Use{Live: 1, Spent: 10}, 2},
	} {
		m, stored := load(t, backend.Record{})
		held := slices.Concat(packets(t), packets(t), packets(t))
		must(t, m.Hold(held))
		for _, p := range held[:c.finished] {
			p.Finished = true
		}
		needed := m.NeedsTidying(c.use)
		must(t, save(m, backend.Waiting, c.use))
		if got := len(stored.record.Journal); got != c.want || needed != (got < 3) {
			t.Errorf("%s: got %d entries, want %d; tidying was needed: %t", c.name, got, c.want, needed)
		}
	}
}

func TestTroublesDoNotPileUp(t *testing.T) {
	m, stored := load(t, backend.Record{})
	must(t, m.Hold(packets(t)))
	for attempt := range 3 * mostTroubles {
		m.NoteTrouble(&wire.Trouble{Attempts: attempt + 1, Error: wire.StoreError(errors.New("why"))}, false)
	}
	j, err := wire.ReadJournal(stored.record.Journal)
	if err != nil || j.Troubles > mostTroubles || j.Trouble.Attempts != 3*mostTroubles || len(j.Held) != 1 || stored.record.Reason != "why" {
		t.Errorf("got %+v and %v", j, err)
	}
}

func TestASearchFindsWhatHasNoOwner(t *testing.T) {
	for failure, want := range map[error][]string{nil: {"active", "parked"}, errors.New("away"): {"away", "active", "parked"}} {
		synctest.Test(t, func(t *testing.T) {
			var got []string
			ready := make(chan struct{})
			s := Search{
				Store: &Store{Member: &member{listErr: failure}}, Ctx: t.Context(), Ready: ready, Stopped: func() bool { return false },
				Found: func(conversation string) { got = append(got, conversation) },
				Failed: func(err error) time.Duration {
					got = append(got, err.Error())
					return time.Second
				},
			}
			s.Changed()
			s.Changed()
			close(ready)
			time.Sleep(time.Minute)
			if s.Changes() != 2 || !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
