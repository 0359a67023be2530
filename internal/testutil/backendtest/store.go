package backendtest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

var storeTests = []func(site){
	eachConversationHasItsOwnRecord,
	eachChangeOfACommitStandsAlone,
	aJournalGrowsUntilItIsCleared,
	racingWritersLoseNoUpdate,
	theLargestSnapshotFits,
	listingsFollowTheStates,
	aRecordExpiresUnlessChangedAgain,
	aVisitorThatReadsCreatesNothing,
	aVisitorSeesNoOwnerAndLeavesNone,
	endpointsSpellOutAnyName,
}

func eachConversationHasItsOwnRecord(s site) {
	p := s.open()
	reason := strings.Repeat("\xff\r\n\x00", 256)
	for _, agent := range AwkwardIDs[len(AwkwardIDs)-3:] {
		m := s.join(p, agent)
		var want []backend.Entry
		for _, id := range AwkwardIDs {
			conversation := string(id)
			s.wantAbsent(m, conversation)
			revision := Commit(s, m, backend.Change{Conversation: conversation, State: backend.Parked, Reason: reason, Snapshot: []byte(id)})
			r := Load(s, m, conversation)
			if r.Revision != revision || string(r.Snapshot) != conversation || r.State != backend.Parked || r.Reason != reason || r.Owner != "" {
				s.Fatalf("%q: got %+v, want revision %s", id, r, revision)
			}
			want = append(want, backend.Entry{Conversation: conversation, Reason: reason})
		}
		s.wantListed(m, backend.Parked, want...)
		s.wantAbsent(p.Open("other", agent), "a")
	}
}

func eachChangeOfACommitStandsAlone(s site) {
	m := s.join(s.open(), "a")
	first := Commit(s, m, backend.Change{Conversation: "moved"})
	Commit(s, m, backend.Change{Conversation: "moved", Revision: first, Snapshot: []byte("kept")})
	Commit(s, m, backend.Change{Conversation: "taken", Snapshot: []byte("kept")})
	good := Commit(s, m, backend.Change{Conversation: "good"})
	changes := []backend.Change{
		{Conversation: "moved", Revision: first}, {Conversation: "good", Revision: good}, {Conversation: "taken"},
		{Conversation: "new"}, {Conversation: "absent", Revision: first},
	}
	for i := range changes {
		changes[i].State = backend.Waiting
		changes[i].Snapshot = []byte("changed")
		changes[i].Append = [][]byte{[]byte("mail")}
	}
	results := m.Commit(s.ctx, changes)
	for i, want := range []struct {
		err      error
		snapshot string
		journal  int
	}{{backend.ErrConflict, "kept", 0}, {nil, "changed", 1}, {backend.ErrConflict, "kept", 0}, {nil, "changed", 1}, {backend.ErrConflict, "", 0}} {
		conversation := changes[i].Conversation
		s.wantError(conversation, results[i].Err, want.err)
		r := Load(s, m, conversation)
		if string(r.Snapshot) != want.snapshot || len(r.Journal) != want.journal {
			s.Errorf("%s: got %+v, want %+v", conversation, r, want)
		}
	}
	s.wantListed(m, backend.Waiting, backend.Entry{Conversation: "good", Owner: m.ID()}, backend.Entry{Conversation: "new", Owner: m.ID()})
}

func aJournalGrowsUntilItIsCleared(s site) {
	m := s.join(s.open(), "a")
	var revision backend.Revision
	for _, step := range []struct {
		clear        bool
		append, want []string
	}{
		{false, []string{"1", ""}, []string{"1", ""}},
		{false, nil, []string{"1", ""}},
		{false, []string{"\x00\xff"}, []string{"1", "", "\x00\xff"}},
		{true, []string{"2"}, []string{"2"}},
		{true, nil, nil},
		{false, []string{"3"}, []string{"3"}},
	} {
		change := backend.Change{Conversation: "c", Revision: revision, State: backend.Waiting, ClearJournal: step.clear}
		for _, entry := range step.append {
			change.Append = append(change.Append, []byte(entry))
		}
		revision = Commit(s, m, change)
		// The store must have kept nothing of the caller's memory.
		for _, entry := range change.Append {
			clear(entry)
		}
		got := Load(s, m, "c").Journal
		if !slices.EqualFunc(got, step.want, func(a []byte, b string) bool { return string(a) == b }) {
			s.Fatalf("got the journal %q, want %q", got, step.want)
		}
	}
}

func racingWritersLoseNoUpdate(s site) {
	var members []backend.Member
	for range 4 {
		members = append(members, s.join(s.open(), "a"))
	}
	RaceToCount(s.T, members)
}

// RaceToCount has some members count to 100 together in the machine "c", and checks that no update is lost.
// The number of members must divide 100.
func RaceToCount(t *testing.T, members []backend.Member) {
	t.Helper()
	var group sync.WaitGroup
	for _, m := range members {
		group.Go(func() {
			for done := 0; done < 100/len(members); {
				r := Load(t, m, "c")
				count, _ := strconv.Atoi(string(r.Snapshot))
				next := []byte(strconv.Itoa(count + 1))
				err := tryCommit(t, m, backend.Change{Conversation: "c", Revision: r.Revision, Snapshot: next, ClearJournal: count%10 == 0, Append: [][]byte{next}}).Err
				if err == nil {
					done++
				} else if !errors.Is(err, backend.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	// Only the owner is sure to be given the journal.
	r := Load(t, members[0], "c")
	Commit(t, members[0], backend.Change{Conversation: "c", Revision: r.Revision, Snapshot: r.Snapshot})
	r = Load(t, members[0], "c")
	if string(r.Snapshot) != "100" || string(bytes.Join(r.Journal, []byte(" "))) != "91 92 93 94 95 96 97 98 99 100" {
		t.Errorf("counted to %s, with the journal %s", r.Snapshot, r.Journal)
	}
}

func theLargestSnapshotFits(s site) {
	p := s.open()
	m := s.join(p, "a")
	// No compression makes random bytes smaller.
	pattern := make([]byte, 1<<20+1)
	rand.NewChaCha8([32]byte{}).Read(pattern)
	length := testutil.Size(2<<20, p.MaxSnapshot())
	snapshot := bytes.Repeat(pattern, length/len(pattern)+1)[:length]
	Commit(s, m, backend.Change{Conversation: "c", Snapshot: snapshot, Append: [][]byte{pattern}})
	r := Load(s, m, "c")
	if !bytes.Equal(r.Snapshot, snapshot) || !slices.EqualFunc(r.Journal, [][]byte{pattern}, bytes.Equal) {
		s.Errorf("got %d bytes and %d entries, want the same %d bytes and one entry", len(r.Snapshot), len(r.Journal), len(snapshot))
	}
}

func listingsFollowTheStates(s site) {
	m := s.join(s.open(), "a")
	changes := make([]backend.Change, 1100)
	var waiting []backend.Entry
	for i := range changes {
		changes[i] = backend.Change{Conversation: strconv.Itoa(i), State: backend.Waiting}
		waiting = append(waiting, backend.Entry{Conversation: strconv.Itoa(i), Owner: m.ID()})
	}
	results := m.Commit(s.ctx, changes)
	moves := []backend.Change{{State: backend.Active, Reason: "failing"}, {State: backend.Parked}, {State: backend.Brief}, {State: backend.Ended, Keep: time.Hour}}
	for i, move := range moves {
		move.Conversation = changes[i].Conversation
		move.Revision = results[i].Revision
		Commit(s, m, move)
	}
	s.wantListed(m, backend.Waiting, waiting[len(moves):]...)
	s.wantListed(m, backend.Active, backend.Entry{Conversation: "0", Owner: m.ID(), Reason: "failing"})
	s.wantListed(m, backend.Parked, backend.Entry{Conversation: "1"})

	// Those of the first page leave the state, which must not make the later pages skip any.
	page, cursor, err := m.List(s.ctx, backend.Waiting, "")
	if err != nil || cursor == "" {
		s.Fatalf("got %d machines, the cursor %q and %v, want a first page", len(page), cursor, err)
	}
	seen := map[string]bool{}
	for _, entry := range page {
		seen[entry.Conversation] = true
	}
	for _, entry := range page[:min(len(page), 10)] {
		Commit(s, m, backend.Change{Conversation: entry.Conversation, Revision: Load(s, m, entry.Conversation).Revision})
	}
	for cursor != "" {
		page, cursor, err = m.List(s.ctx, backend.Waiting, cursor)
		s.check(err)
		for _, entry := range page {
			seen[entry.Conversation] = true
		}
	}
	if len(seen) != len(changes)-len(moves) {
		s.Errorf("the pages had %d machines, want %d", len(seen), len(changes)-len(moves))
	}
}

func aRecordExpiresUnlessChangedAgain(s site) {
	m := s.join(s.open(), "a")
	// A slow machine may miss the time to change it, and then tries again with more.
	keep := time.Second
	for ; ; keep *= 2 {
		brief := backend.Change{Conversation: "revived", Revision: Load(s, m, "revived").Revision, Keep: keep}
		err := tryCommit(s, m, backend.Change{Conversation: "revived", Revision: Commit(s, m, brief), Snapshot: []byte("live")}).Err
		if !errors.Is(err, backend.ErrConflict) {
			s.check(err)
			break
		}
	}
	Commit(s, m, backend.Change{Conversation: "kept", State: backend.Ended, Snapshot: []byte("live"), Keep: time.Hour})
	old := Commit(s, m, backend.Change{Conversation: "ended", State: backend.Ended, Keep: keep})
	Eventually(s, "the ended one is gone", func() bool { return Load(s, m, "ended").Revision == "" })
	for _, conversation := range []string{"revived", "kept"} {
		r := Load(s, m, conversation)
		if string(r.Snapshot) != "live" {
			s.Errorf("%s: got %+v, want it kept", conversation, r)
		}
	}
	// The id is free, and a revision from its earlier life is not one of the new machine.
	Commit(s, m, backend.Change{Conversation: "ended"})
	s.wantError("a change to the removed machine", tryCommit(s, m, backend.Change{Conversation: "ended", Revision: old}).Err, backend.ErrConflict)
}

func aVisitorThatReadsCreatesNothing(s site) {
	p := s.open()
	v := p.Open(protocol, "a")
	s.wantAbsent(v, "c")
	s.wantListed(v, backend.Active)
	WantEndpoints(s, p, "a")
	WantEndpoints(s, p, "")

	Commit(s, s.open().Open(protocol, "a"), backend.Change{Conversation: "c", State: backend.Active})
	s.wantListed(v, backend.Active, backend.Entry{Conversation: "c"})
	WantEndpoints(s, p, "", backend.Endpoint{Protocol: protocol, Agent: "a"})
}

func aVisitorSeesNoOwnerAndLeavesNone(s site) {
	p := s.open()
	m := s.join(p, "a")
	v := p.Open(protocol, "a")
	Commit(s, m, backend.Change{Conversation: "owned", State: backend.Waiting, Append: [][]byte{[]byte("mail")}})
	r := Load(s, v, "owned")
	if r.Owner != "" || len(r.Journal) != 1 {
		s.Errorf("got %+v, want a journal and no owner", r)
	}
	Commit(s, v, backend.Change{Conversation: "owned", Revision: r.Revision, State: backend.Waiting})
	s.wantListed(m, backend.Waiting, backend.Entry{Conversation: "owned"})

	var winners atomic.Int32
	var racing sync.WaitGroup
	long := strings.Repeat("long", 50)
	for _, p := range slices.Repeat([]process{p, s.open()}, 4) {
		racing.Go(func() {
			err := tryCommit(s, p.Open(protocol, "a"), backend.Change{Conversation: long, State: backend.Active}).Err
			if err == nil {
				winners.Add(1)
			} else if !errors.Is(err, backend.ErrConflict) {
				s.Error(err)
			}
		})
	}
	racing.Wait()
	if winners.Load() != 1 {
		s.Errorf("%d visitors made the same machine", winners.Load())
	}
	// A member's listing may build an index, so the visitor lists before it and after.
	for _, machines := range []backend.Machines{v, m, v} {
		s.wantListed(machines, backend.Active, backend.Entry{Conversation: long})
	}
}

func endpointsSpellOutAnyName(s site) {
	p := s.open()
	long := strings.Repeat("Long.", 40)
	s.join(s.withPrefix("other").open(), "elsewhere")
	var all []backend.Endpoint
	for _, agent := range []lcc.ID{"ann", "Ann.B *>'\xff", lcc.ID(long)} {
		own := []backend.Endpoint{{Protocol: protocol, Agent: agent}, {Protocol: "P.2", Agent: agent}, {Protocol: long, Agent: agent}}
		s.join(p, agent).Leave()
		for _, e := range own[1:] {
			Commit(s, p.Open(e.Protocol, agent), backend.Change{Conversation: "c"})
		}
		WantEndpoints(s, p, agent, own...)
		all = append(all, own...)
	}
	WantEndpoints(s, p, "", all...)
}

func (s site) wantAbsent(m backend.Machines, conversation string) {
	s.Helper()
	r := Load(s, m, conversation)
	if r.Revision != "" {
		s.Fatalf("%q: got %+v, want nothing", conversation, r)
	}
}

func (s site) wantListed(m backend.Machines, state backend.State, want ...backend.Entry) {
	s.Helper()
	got := List(s, m, state)
	if !sameElements(got, want) {
		s.Errorf("state %d: listed %d machines, such as %.40q, want %d, such as %.40q", state, len(got), got[:min(len(got), 3)], len(want), want[:min(len(want), 3)])
	}
}
