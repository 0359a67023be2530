package sqlstore_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc/backend"
)

var conversations = flag.Int("conversations", 0, "measure steps among this many stored conversations, and among 1,000")

// A cost is what a node takes on a database that holds some number of conversations.
type cost struct {
	opening, step time.Duration
	heap          uint64
	// idle is the CPU time of a second in which the node has nothing to do.
	idle time.Duration
}

func TestAtScale(t *testing.T) {
	if *conversations == 0 {
		t.Skip("this measures, and needs the flag -conversations")
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			settings := []string{"fsync=on", "shared_buffers=128MB"}
			small := newSite(t, kind, settings...).measure(1000)
			large := newSite(t, kind, settings...).measure(*conversations)
			if large.step > 2*small.step || large.opening > 2*time.Second || large.heap > small.heap+4<<20 {
				t.Error("the cost grows too much")
			}
		})
	}
}

func idOf(n int) string { return fmt.Sprintf("claim-%09d", n) }

// fill stores copies of a claim that waits, each with a timer.
func (s site) fill(count int) {
	p := s.open()
	node := s.newNode(p)
	s.hostDesk(node)
	s.submit(node, "model", "bank")
	machines := p.Open("expenses", "desk")
	var model backend.Record
	backendtest.Eventually(s, "the claim waits", func() bool {
		model = backendtest.Load(s, machines, "model")
		return model.State == backend.Waiting
	})
	for next := 0; next < count; {
		var changes []backend.Change
		var timers []backend.Packet
		for ; next < count && len(changes) < 5000; next++ {
			changes = append(changes, backend.Change{Conversation: idOf(next), State: model.State, Snapshot: model.Snapshot})
			timers = append(timers, backend.Packet{Protocol: "expenses", From: "desk", To: "desk", Due: time.Now().Add(72 * time.Hour), Data: []byte(idOf(next))})
		}
		for _, result := range machines.Commit(s.Context(), changes) {
			s.check(result.Err)
		}
		backendtest.Publish(s, p, timers...)
	}
	s.check(node.Close())
}

// measure takes steps one after another, each in a conversation that is chosen at random.
func (s site) measure(count int) (c cost) {
	const steps, idleSeconds = 1000, 5
	s.fill(count)
	began := time.Now()
	node := s.newNode(s.open())
	comments := s.hostDesk(node)
	c.opening = time.Since(began)

	before := s.cpuTime()
	for _, n := range rand.Perm(count)[:steps] {
		s.check(expenses.SendComment(s.Context(), node, idOf(n), "desk", "text"))
		<-comments
	}
	c.step = (s.cpuTime() - before) / steps

	// The node keeps each machine in memory for a moment.
	time.Sleep(3 * time.Second)
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	c.heap = memory.HeapAlloc
	before = s.cpuTime()
	time.Sleep(idleSeconds * time.Second)
	c.idle = (s.cpuTime() - before) / idleSeconds

	s.Logf("among %d: opening takes %v, a step %v of CPU, an idle second %v, and the heap has %d KiB", count, c.opening, c.step, c.idle, c.heap>>10)
	s.check(node.Close())
	return c
}

// cpuTime is that of this process, and of the server's processes that serve it.
func (s site) cpuTime() time.Duration {
	var usage syscall.Rusage
	s.check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	total := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	if s.kind == "sqlite" {
		return total
	}
	rows, err := s.sql.Query("select pid from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()")
	s.check(err)
	for rows.Next() {
		var pid int
		var ran time.Duration
		s.check(rows.Scan(&pid))
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", pid))
		s.check(err)
		s.ok(fmt.Sscan(string(text), &ran))
		total += ran
	}
	s.check(rows.Err())
	return total
}
