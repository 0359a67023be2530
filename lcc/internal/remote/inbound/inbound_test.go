package inbound

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/remotetest"
	"github.com/lccgen/lccgen/lcc/value"
)

func TestReceive(t *testing.T) {
	for _, c := range []struct {
		from       value.ID
		body, want string
	}{
		{"ann", `,"seq":1,"end":"finished"`, ""},
		{"bob", `,"timer":5`, ""},
		{"ann", `,"timer":5`, "from the agent itself"},
		{"bob", `,"seq":1,"end":"finished","cancel":true`, "must come alone"},
		{"bob", `,"wake":"` + strings.Repeat("x", 100) + `"`, "the limit is 100"},
		{"ann", `,"mood":1`, "mood"},
	} {
		p, err := Receive(remotetest.Deliver(c.from, c.body), "bob", 100, func() time.Time { return time.UnixMicro(7) })
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || p.Stored != 7 || !p.Unsettled() {
			t.Errorf("%s from %s: got %v, stored at %d; want %q", c.body, c.from, err, p.Stored, c.want)
		}
	}
}

func receive(t *testing.T, d backend.Delivery) *Packet {
	t.Helper()
	p, err := Receive(d, "bob", 100, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestADeliveryIsSettledOnce(t *testing.T) {
	ways := map[string]func(*Packet){"done": (*Packet).Done, "retry": func(p *Packet) { p.Retry(0) }, "reject": func(p *Packet) { p.Reject(nil) }}
	for name, first := range ways {
		d := remotetest.Deliver("ann", "")
		p := receive(t, d)
		p.Copy().Done()
		first(p)
		for _, again := range ways {
			again(p)
		}
		if !slices.Equal(d.Settled, []string{name}) || p.Unsettled() {
			t.Errorf("got %q, want only %s", d.Settled, name)
		}
	}
}

func TestOnlyWhatStaysUnsettledIsOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var found []string
		began := time.Now()
		q := Overdue[string]{Lock: &mu, Ctx: t.Context(), Found: func(session string, packets []*Packet) {
			found = append(found, fmt.Sprint(len(packets), " of ", session, " after ", time.Since(began)))
		}}
		for _, c := range []struct {
			session string
			after   time.Duration
			settled bool
		}{{"a", 0, false}, {"b", 0, true}, {"a", 0, false}, {"c", HoldTime / 2, false}} {
			time.Sleep(c.after)
			p := receive(t, remotetest.Deliver("ann", ""))
			mu.Lock()
			q.Add(c.session, p)
			mu.Unlock()
			if c.settled {
				p.Done()
			}
		}
		time.Sleep(time.Minute)
		mu.Lock()
		defer mu.Unlock()
		if want := []string{"2 of a after 1s", "1 of c after 1.5s"}; !slices.Equal(found, want) {
			t.Errorf("got %q, want %q", found, want)
		}
	})
}
