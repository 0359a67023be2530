package backendtest

import (
	"errors"
	"flag"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

var pendingTimers = flag.Int("timers", testutil.Size(500, 10_000), "the number of timers that must not delay another")

var networkTests = []func(site){
	anyIDStaysOneID,
	theLargestPacketArrivesWhole,
	mailWaitsForItsAgent,
	aSettledPacketDoesNotComeAgain,
	retryAndCloseHandADeliveryBack,
	heldDeliveriesStallNoOthers,
	eachPacketGoesToOneProcess,
	timersAreNeverEarlyAndStallNothing,
	prefixesAndProtocolsKeepAgentsApart,
}

func anyIDStaysOneID(s site) {
	p := s.open()
	for _, id := range AwkwardIDs {
		s.join(p, id)
	}
	SendAmongAwkwardIDs(s.T, p)
}

// SendAmongAwkwardIDs checks that each of [AwkwardIDs] reaches each. On a durable network they must have joined.
func SendAmongAwkwardIDs(t *testing.T, network backend.Network) {
	inboxes := map[lcc.ID]Inbox{}
	for _, id := range AwkwardIDs {
		inboxes[id] = Listen(t, network, id)
	}
	for _, from := range AwkwardIDs {
		var packets []backend.Packet
		for _, to := range AwkwardIDs {
			packets = append(packets, Packet(from, to, string(to)))
		}
		Publish(t, network, packets...)
		for _, p := range packets {
			inboxes[p.To].Expect(t, from, string(p.To)).Done()
		}
	}
}

func theLargestPacketArrivesWhole(s site) {
	sender := s.open()
	_, in := s.serve(s.open(), "b")
	largest := Packet("a", "b", strings.Repeat("x", sender.MaxPacket()))
	largest.Headers = AwkwardHeaders
	Publish(s, sender, largest)
	in.ExpectPacket(s, largest).Done()
}

func mailWaitsForItsAgent(s site) {
	sender := s.open()
	opening := Packet("a", "b", "opening")
	opening.Headers = AwkwardHeaders
	before := time.Now()
	Publish(s, sender, opening, Timer("c", "timer", before.Add(moment)))
	after := time.Now()
	s.check(sender.Close())
	s.restartServer()
	// The pause tells the time of storing from that of delivery.
	time.Sleep(3 * clockError)

	p := s.open()
	_, in := s.serve(p, "b")
	stored := in.ExpectPacket(s, opening).Packet().Stored
	if stored.Before(before.Add(-clockError)) || stored.After(after.Add(clockError)) {
		s.Errorf("it was stored between %v and %v, but says %v", before, after, stored)
	}
	_, timers := s.serve(p, "c")
	timers.Expect(s, "c", "timer").Done()
}

// clockError is how far a process may be wrong about its server's clock.
const clockError = 500 * time.Millisecond

// wantRepeat checks a later delivery of a packet.
func (s site) wantRepeat(d backend.Delivery, stored time.Time) {
	s.Helper()
	p := d.Packet()
	if p.First || p.Stored.Sub(stored).Abs() > 2*clockError {
		s.Errorf("got %+v, want it not first, and stored at %v", p, stored)
	}
}

func aSettledPacketDoesNotComeAgain(s site) {
	p := s.open()
	_, in := s.serve(p, "b")
	Publish(s, p, Packet("a", "b", "done"))
	in.Expect(s, "a", "done").Done()
	Publish(s, p, Packet("a", "b", "rejected"))
	in.Expect(s, "a", "rejected").Reject(errors.New("no\r\ngood \xff\x00"))
	s.check(p.Close())
	s.wantNoMail("b")
}

func retryAndCloseHandADeliveryBack(s site) {
	first := s.open()
	_, in := s.serve(first, "b")
	again := Packet("a", "b", "again")
	again.First = true
	Publish(s, first, again)
	d := in.ExpectPacket(s, again)
	stored := d.Packet().Stored
	const pause = 3 * clockError
	retried := time.Now()
	d.Retry(pause)
	s.wantRepeat(in.ExpectPacket(s, again), stored)
	waited := time.Since(retried)
	if waited < pause-clockError {
		s.Errorf("it came again after %v, want %v", waited, pause)
	}

	_, second := s.serve(s.open(), "b")
	s.check(first.Close())
	s.wantRepeat(second.ExpectPacket(s, again), stored)
}

func numbered(n int) []backend.Packet {
	packets := make([]backend.Packet, n)
	for i := range packets {
		packets[i] = Packet("a", "b", strconv.Itoa(i))
	}
	return packets
}

func heldDeliveriesStallNoOthers(s site) {
	p := s.open()
	_, in := s.serve(p, "b")
	packets := numbered(4100)
	Publish(s, p, packets...)
	for seen := map[string]bool{}; len(seen) < len(packets); {
		seen[string(in.Next(s).Packet().Data)] = true
	}
}

func eachPacketGoesToOneProcess(s site) {
	processes := []process{s.open(), s.open(), s.open()}
	in := make(Inbox, 1<<14)
	for _, p := range processes {
		s.join(p, "b")
		s.ok(p.Listen(protocol, "b", func(d backend.Delivery) { in <- d }))
	}
	// Senders that race can commit in another order than they began, which must hide no packet.
	const senders, each = 6, 50
	packets := numbered(senders * each)
	var group sync.WaitGroup
	defer group.Wait()
	for i := range senders {
		group.Go(func() {
			for _, packet := range packets[i*each:][:each] {
				s.wantError("Publish", processes[i%len(processes)].Publish(s.ctx, []backend.Packet{packet}), nil)
			}
		})
	}
	seen := map[string]bool{}
	for range packets {
		data := string(in.Next(s).Packet().Data)
		if seen[data] {
			s.Fatalf("%s was delivered while another process held it", data)
		}
		seen[data] = true
	}
}

func timersAreNeverEarlyAndStallNothing(s site) {
	p := s.open()
	_, in := s.serve(p, "a")
	far := []backend.Packet{Timer("a", "never", time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC))}
	for i := range *pendingTimers {
		far = append(far, Timer("a", strconv.Itoa(i), time.Now().Add(72*time.Hour)))
	}
	Publish(s, p, far...)
	for _, wait := range []time.Duration{-time.Hour, 100 * time.Millisecond, time.Second} {
		due := time.Now().Add(wait)
		Publish(s, p, Timer("a", wait.String(), due))
		in.Expect(s, "a", wait.String()).Done()
		late := time.Since(due)
		if late < 0 {
			s.Errorf("the timer of %v came %v early", wait, -late)
		}
		s.Logf("the timer of %v came %v late", wait, late)
	}
}

func prefixesAndProtocolsKeepAgentsApart(s site) {
	red := s.withPrefix("red").open()
	blue := s.withPrefix("blue").open()
	redMember, reds := s.serve(red, "b")
	blueMember, blues := s.serve(blue, "b")
	foreign := Packet("a", "b", "of another protocol")
	foreign.Protocol = "other"
	Publish(s, red, foreign, Packet("a", "b", "red"))
	Publish(s, blue, Packet("a", "b", "blue"))
	blues.Expect(s, "a", "blue").Done()
	reds.Expect(s, "a", "red").Done()
	Commit(s, redMember, backend.Change{Conversation: "c"})
	s.wantAbsent(blueMember, "c")
}
