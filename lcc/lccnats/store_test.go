package lccnats

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// awaitCount waits until the member's stream holds so many messages of a kind, such as "part".
func awaitCount(t *testing.T, m member, kind string, want int) {
	t.Helper()
	h := m.home(t)
	eventually(t, fmt.Sprintf("there are %d of the kind %s", want, kind), func() bool {
		n := 0
		err := h.Scan(t.Context(), h.Root+kind+".>", 0, func(*jetstream.RawStreamMsg) bool { n++; return true })
		return err == nil && n == want
	})
}

func TestABriefMachineCostsOneWriteForEachCommit(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t))
	m := join(t, d, "a")
	revision := commit(t, m, backend.Change{Conversation: "c", Snapshot: []byte("live")})
	results := m.Commit(t.Context(), []backend.Change{
		{Conversation: "c", Revision: revision, State: backend.Ended, ClearJournal: true, Keep: time.Hour},
		{Conversation: "stale", Revision: revision},
	})
	if results[0].Err != nil || !errors.Is(results[1].Err, backend.ErrConflict) {
		t.Errorf("got %v, want a success and a conflict", results)
	}
	if n := must(d.Client.JS.Stream(t.Context(), "lcc~agent~a")).CachedInfo().State.LastSeq; n != 3 {
		t.Errorf("made %d writes, want 2 after the record of the endpoint", n)
	}
}

func TestWritersThatRaceInAClusterLeaveNoParts(t *testing.T) {
	t.Parallel()
	cluster := natstest.StartCluster(t, 3)
	var members []backend.Member
	var last member
	for i := range 4 {
		last = join(t, openDurable(t, cluster[i%len(cluster)].Connect(t), WithReplicas(3)), "a")
		members = append(members, last)
	}
	backendtest.RaceToCount(t, members)
	commit(t, last, backend.Change{Conversation: "c", Revision: load(t, last, "c").Revision, ClearJournal: true})
	awaitCount(t, last, "part", 0)
}

func TestLargeRecordsAreSplitAndCleanedUp(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.StartWith(t, "max_payload: 20000").Connect(t))
	m := join(t, d, "a")
	const partSize = (20000 - link.HeaderRoom) / 3 * 2
	large := func(parts int) []byte { return bytes.Repeat([]byte("0123456789"), parts*partSize/10) }
	journal := [][]byte{large(2), {}, []byte("small")}
	revision := commit(t, m, backend.Change{Conversation: "c", State: backend.Waiting, Snapshot: large(5), Append: journal[:2]})
	revision = commit(t, m, backend.Change{Conversation: "c", Revision: revision, State: backend.Waiting, Snapshot: large(3), Append: journal[2:]})
	stale := backend.Change{Conversation: "c", State: backend.Active, Snapshot: large(4), Append: journal}
	if err := m.Commit(t.Context(), []backend.Change{stale})[0].Err; !errors.Is(err, backend.ErrConflict) {
		t.Errorf("got %v, want %v", err, backend.ErrConflict)
	}
	awaitCount(t, m, "part", 3+(len(frames.JoinFields(journal[:2]))-1)/partSize+1+1)
	awaitCount(t, m, "index", 1)
	if r := load(t, m, "c"); !bytes.Equal(r.Snapshot, large(3)) || !slices.EqualFunc(r.Journal, journal, bytes.Equal) {
		t.Errorf("got %d bytes and %d entries", len(r.Snapshot), len(r.Journal))
	}

	h := must(d.Client.Home(t.Context(), "a"))
	parts := h.Root + "part.p.c."
	all := must(h.ReadAll(t.Context(), parts+"*"))
	endOfJournal := all[len(all)-1].Subject
	must(d.Client.JS.Publish(t.Context(), parts+"orphan", []byte("x")))
	if err := h.Delete(t.Context(), []string{endOfJournal}); err != nil {
		t.Fatal(err)
	}
	_, err := m.Load(t.Context(), "c")
	wantError(t, err, "a part of it is missing")
	commit(t, m, backend.Change{Conversation: "c", Revision: revision, State: backend.Ended, Keep: time.Hour})
	eventually(t, "only the head and the endpoint are left", func() bool { return stored(t, d, "lcc~agent~a") == 2 })
}

func TestListingsFollowTheHeads(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t))
	m := join(t, d, "a")
	changes := make([]backend.Change, 2*streams.PageSize+1)
	for i := range changes {
		changes[i] = backend.Change{Conversation: strconv.Itoa(i), State: backend.Waiting}
	}
	results := m.Commit(t.Context(), changes)
	commit(t, m, backend.Change{Conversation: "0", Revision: results[0].Revision, State: backend.Active})
	commit(t, m, backend.Change{Conversation: "1", Revision: results[1].Revision, State: backend.Brief})
	h := must(d.Client.Home(t.Context(), "a"))
	for conversation, name := range map[string]string{"2": "stale", "new": "underway"} {
		entry := &nats.Msg{Subject: h.Root + "index.p.active." + conversation + "." + name, Header: nats.Header{"Lcc-Base": {"0"}}, Data: []byte(conversation)}
		must(d.Client.JS.PublishMsg(t.Context(), entry))
	}
	if got := list(t, m, backend.Waiting); len(got) != len(changes)-2 {
		t.Errorf("%d are waiting, want %d", len(got), len(changes)-2)
	}
	if got, want := list(t, m, backend.Active), []backend.Entry{{Conversation: "0", Owner: m.ID()}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	awaitCount(t, m, "index.p.active", 2)
}

func TestMachinesOfAnEarlierReleaseAreIndexed(t *testing.T) {
	t.Parallel()
	var log logBuffer
	d := openDurable(t, natstest.Start(t).Connect(t), log.option())
	m, long := join(t, d, "a"), strings.Repeat("long", 50)
	h := must(d.Client.Home(t.Context(), "a"))
	must(d.Client.JS.Publish(t.Context(), headOf(h, "p", "Live"), []byte("{}")))
	must(d.Client.JS.Publish(t.Context(), headOf(h, "p", long), []byte("{}")))
	must(d.Client.JS.Publish(t.Context(), headOf(h, "p", "ended"), []byte("{}"), jetstream.WithMsgTTL(time.Hour)))

	if got, want := list(t, m, backend.Active), []backend.Entry{{Conversation: "Live"}}; !slices.Equal(got, want) || log.count("cannot be listed") != 1 {
		t.Errorf("got %v, want %v", got, want)
	}
	live, ended := load(t, m, "Live"), load(t, m, "ended")
	if live.State != backend.Active || string(live.Snapshot) != "{}" || ended.State != backend.Ended {
		t.Errorf("got %+v and %+v", live, ended)
	}
	commit(t, m, backend.Change{Conversation: "Live", Revision: live.Revision, State: backend.Waiting})
	awaitCount(t, m, "index.p.active", 0)
}

func TestACommitWhoseAnswerIsLostIsNoConflict(t *testing.T) {
	t.Parallel()
	var dialer faultyDialer
	conn := natstest.Start(t).Connect(t, nats.SetCustomDialer(&dialer))
	m := join(t, openDurable(t, conn), "a")
	change := backend.Change{Conversation: "c", Revision: commit(t, m, backend.Change{Conversation: "c"})}

	dialer.breakOnce.Store(true)
	if second := commit(t, m, change); second != load(t, m, "c").Revision || conn.Stats().Reconnects == 0 {
		t.Errorf("got revision %s after %d reconnects", second, conn.Stats().Reconnects)
	}
	if err := m.Commit(t.Context(), []backend.Change{change})[0].Err; !errors.Is(err, backend.ErrConflict) {
		t.Errorf("a stale commit of the same bytes: got %v, want %v", err, backend.ErrConflict)
	}
}

func TestAnObserverOfAllSubjectsKeepsNoDeadOwnerAlive(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	doomed := server.Connect(t)
	d := openDurable(t, server.Connect(t))
	commit(t, join(t, openDurable(t, doomed), "a"), backend.Change{Conversation: "c", State: backend.Active})
	must(d.Client.Conn.SubscribeSync("lcc.>"))
	doomed.Close()
	other := join(t, d, "a")
	eventually(t, "it has gone", func() bool { return load(t, other, "c").Owner == "" })
}
