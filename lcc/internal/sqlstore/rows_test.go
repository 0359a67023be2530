package sqlstore_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

func TestHostileIDsAreOnlyData(t *testing.T) {
	onBoth(t, func(s site) {
		// Postgres compresses the keys of an index, so only random text tries its limit on their size.
		var long string
		for len(long) < 1024 {
			long += rand.Text()
		}
		p := s.open()
		sender := s.open()
		for _, id := range []string{long[:1024], "\x00", "a\x00b", `'; drop table lcc_machines; --`, "{prefix}{now}$1?", `\x00`, "%_"} {
			m, in := s.serve(p, lcc.ID(id))
			backendtest.Commit(s, m, backend.Change{Conversation: id, State: backend.Parked, Reason: id, Append: [][]byte{[]byte(id)}})
			got := backendtest.Load(s, m, id)
			if got.Reason != id || len(got.Journal) != 1 || string(got.Journal[0]) != id {
				s.Errorf("%.30q: loaded %+v", id, got)
			}
			listed := backendtest.List(s, m, backend.Parked)
			if !slices.Equal(listed, []backend.Entry{{Conversation: id, Reason: id}}) {
				s.Errorf("%.30q: listed %+v", id, listed)
			}
			backendtest.Publish(s, sender, backendtest.Packet(lcc.ID(id), lcc.ID(id), id))
			in.Expect(s, lcc.ID(id), id).Done()
			backendtest.WantEndpoints(s, p, lcc.ID(id), backend.Endpoint{Protocol: "p", Agent: lcc.ID(id)})
		}
	})
}

func TestExpiredRowsAreDeleted(t *testing.T) {
	onBoth(t, func(s site) {
		m, _ := s.serve(s.open(), "a")
		changes := []backend.Change{{Conversation: "live", State: backend.Waiting}, {Conversation: "recent", State: backend.Ended, Keep: time.Hour}}
		for i := range 1200 {
			changes = append(changes, backend.Change{Conversation: fmt.Sprint(i), State: backend.Ended, Keep: time.Millisecond})
		}
		for _, result := range m.Commit(s.Context(), changes) {
			s.check(result.Err)
		}
		s.awaitCount("lcc_machines", 2)
	})
}

func TestOneOfTwoCreationsInATransactionWins(t *testing.T) {
	onBoth(t, func(s site) {
		p := s.open()
		for i := range 20 {
			var errs [4]error
			var group sync.WaitGroup
			for j := range errs {
				group.Go(func() {
					errs[j] = p.Open("p", "a").Commit(s.Context(), []backend.Change{{Conversation: fmt.Sprint(i)}})[0].Err
				})
			}
			group.Wait()
			rest := slices.DeleteFunc(errs[:], func(err error) bool { return err == backend.ErrConflict })
			if len(rest) != 1 || rest[0] != nil {
				s.Errorf("got %v beside the conflicts, want one success", rest)
			}
		}
	})
}

func TestAClosedNodeLeavesOnlyUnsettledPackets(t *testing.T) {
	onBoth(t, func(s site) {
		p := s.open()
		_, in := s.serve(p, "a")
		backendtest.Publish(s, p, backendtest.Packet("b", "a", "1"), backendtest.Packet("b", "a", "2"), backendtest.Packet("b", "a", "3"))
		in.Expect(s, "b", "1").Done()
		in.Expect(s, "b", "2")
		in.Expect(s, "b", "3").Done()
		s.check(p.Close())
		s.awaitCount("lcc_nodes", 0)
		s.awaitCount("lcc_members", 0)

		_, in = s.serve(s.open(), "a")
		in.Expect(s, "b", "2").Done()
		s.awaitCount("lcc_packets", 0)
	})
}

func TestABacklogIsHeldWithinBounds(t *testing.T) {
	onBoth(t, func(s site) {
		const sent, mostHeld = 80, 66
		p := s.open()
		_, in := s.serve(p, "a")
		for range sent {
			backendtest.Publish(s, p, backendtest.Packet("b", "a", strings.Repeat("x", 1<<20)))
		}
		if len(in) > mostHeld {
			s.Errorf("%d deliveries of 1 MiB are unsettled", len(in))
		}
		for range sent {
			in.Next(s).Done()
		}
		s.awaitCount("lcc_packets", 0)
	})
}

func TestRejectionsArePagedAndBounded(t *testing.T) {
	onBoth(t, func(s site) {
		p := s.open()
		_, in := s.serve(p, "a")
		var packets []backend.Packet
		for i := range 1100 {
			packets = append(packets, backendtest.Packet("b", "a", fmt.Sprint(i)))
		}
		backendtest.Publish(s, p, packets...)
		for range packets {
			in.Next(s).Reject(errors.New("unreadable"))
		}
		s.awaitCount("lcc_packets", 0)

		var all []sqlstore.Rejection
		for filter := (sqlstore.RejectedFilter{Protocol: "p", Agent: "a"}); len(all) == 0 || filter.Cursor != ""; {
			page, err := p.Rejected(s.Context(), filter)
			if err != nil || len(page.Rejections) == 0 {
				s.Fatalf("got an empty page and %v", err)
			}
			all = append(all, page.Rejections...)
			filter.Cursor = page.Next
		}
		last := all[len(all)-1]
		if len(all) != 1000 || string(last.Data) != "1099" || last.From != "b" || last.Reason != "unreadable" || last.Size != 4 {
			s.Errorf("got %d, of which the last is %+v", len(all), last)
		}
		page, err := p.Rejected(s.Context(), sqlstore.RejectedFilter{Agent: "b"})
		if err != nil || len(page.Rejections) > 0 {
			s.Errorf("another agent has %d, and %v", len(page.Rejections), err)
		}
		if _, err := p.Rejected(s.Context(), sqlstore.RejectedFilter{Cursor: "next"}); err == nil {
			s.Error("a cursor that was made up is taken")
		}
	})
}

func TestAMalformedFrameIsSetAside(t *testing.T) {
	onBoth(t, func(s site) {
		p := s.open()
		backendtest.Publish(s, p, backendtest.Packet("b", "a", "whole"), backendtest.Packet("b", "a", "cut short"))
		s.exec("update lcc_packets set data = substr(data, 1, length(data) - 1)")
		_, in := s.serve(p, "a")
		in.Expect(s, "b", "whole").Done()
		s.awaitCount("lcc_rejected", 1)
		s.awaitCount("lcc_packets", 0)
	})
}
