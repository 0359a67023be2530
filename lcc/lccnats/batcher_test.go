package lccnats

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/internal/natstest"
	"github.com/lccgen/lccgen/lcc/backend"
)

func TestPacketsShareAMessageWhileTheLastIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent, resume := make(chan string, 10), make(chan struct{})
		c := newBatcher("lcc.", 12, true, func(round []*outgoing) {
			for _, c := range round {
				sent <- c.msg.Subject + " " + strings.ReplaceAll(string(c.msg.Data), "\x1e", "|")
				c.finish(nil)
			}
			<-resume
		})
		for _, p := range []backend.Packet{
			packet("a", "b", "one"), packet("a", "b", "two"), packet("a", "c", "other"), packet("a", "b", "three"), packet("a", "b", "four"),
		} {
			c.take(&p, false)
			synctest.Wait()
		}
		close(resume)
		if err := c.flush(time.Second); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		close(sent)
		var got []string
		for msg := range sent {
			got = append(got, msg)
		}
		if want := []string{"lcc.p.b.a one", "lcc.p.c.a other", "lcc.p.b.a two|three", "lcc.p.b.a four"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if len(c.lanes)+len(c.filling) > 0 {
			t.Errorf("%d lanes and %d cargoes are left", len(c.lanes), len(c.filling))
		}
	})
}

func TestABurstArrivesWholeAndInOrder(t *testing.T) {
	t.Parallel()
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
		server := natstest.Start(t)
		in, sender := listen(t, open(server.Connect(t)), "b"), open(server.Connect(t))
		packets := make([]backend.Packet, 10*maxShared)
		for i := range packets {
			packets[i] = packet("a", "b", strconv.Itoa(i))
		}
		publish(t, sender, packets...)
		sender.Close()
		for _, p := range packets {
			in.expect(t, "a", string(p.Data)).Done()
		}
	})
}

func TestThePacketsOfOneMessageAreSettledApart(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	first := openDurable(t, server.Connect(t))
	in := listen(t, first, "b")
	must(first.js.Publish(t.Context(), "lcc.msg.p.b.a", []byte("done\x1ebad\x1esoon\x1elater\x1elast")))
	done, bad, soon := in.expect(t, "a", "done"), in.expect(t, "a", "bad"), in.expect(t, "a", "soon")
	later, last := in.expect(t, "a", "later"), in.expect(t, "a", "last")
	done.Done()
	bad.Reject(errors.New("no good"))
	soon.Retry(0)
	in.expect(t, "a", "soon").Done()
	later.Retry(2 * timerLead)
	in.expect(t, "a", "later").Done()
	if n := stored(t, first, "lcc~messages"); n != 1 {
		t.Errorf("%d messages are stored while a packet is unsettled, want 1", n)
	}
	last.Retry(0)
	first.Close()

	second := openDurable(t, server.Connect(t))
	listen(t, second, "b").expect(t, "a", "last").Done()
	eventually(t, "only the bad packet is left", func() bool {
		return stored(t, second, "lcc~messages")+stored(t, second, "lcc~agent~b") == 0 && stored(t, second, "lcc~rejected") == 1
	})
}

func TestAMessageHoldsALimitedNumberOfPackets(t *testing.T) {
	if got := len(split([]byte(strings.Repeat("\x1e", 1<<20)))); got != maxShared {
		t.Errorf("got %d packets, want %d", got, maxShared)
	}
}

func TestAPacketThatDoesNotFitHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t), WithMaxBytes(10_000))
	in := listen(t, d, "b")
	large := packet("a", "b", strings.Repeat("x", 20_000))
	d.batcher.take(&large, false)
	for _, small := range []string{"with it", "after it"} {
		publish(t, d, packet("a", "b", small))
		// A full stream makes the listener move what it holds, so a packet may come twice.
		for got := ""; got != small; {
			delivery := in.next(t)
			got = string(delivery.Packet().Data)
			delivery.Done()
		}
	}
}

func TestOnlyTheSenderOfARefusedPacketIsTold(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.StartWith(t, "max_payload: 20000").Connect(t))
	var receipts []*receipt
	for i := range 20 {
		p := packet("a", "b", strings.Repeat("x", 1+i%2*20_000))
		receipts = append(receipts, d.batcher.take(&p, true))
	}
	for i, r := range receipts {
		if err, want := wait(t.Context(), r), []error{nil, nats.ErrMaxPayload}[i%2]; !errors.Is(err, want) {
			t.Errorf("packet %d: got %v, want %v", i, err, want)
		}
	}
}

func TestAFinalPacketSurvivesTheClosingOfTheConnection(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	in, conn := listen(t, openVolatile(t, server.Connect(t)), "b"), server.Connect(t)
	sender, last := openVolatile(t, conn), packet("a", "b", "last")
	last.Final = true
	publish(t, sender, packet("a", "b", "first"))
	publish(t, sender, last)
	conn.Close()
	in.expect(t, "a", "first")
	in.expect(t, "a", "last")
	if err := sender.Publish(t.Context(), []backend.Packet{packet("a", "b", "too late")}); !errors.Is(err, nats.ErrConnectionClosed) {
		t.Errorf("got %v, want %v", err, nats.ErrConnectionClosed)
	}
}

func TestWhatWasSettledBesideASlowPacketDoesNotComeAgain(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	doomed, successor := server.Connect(t), openDurable(t, server.Connect(t))
	first := openDurable(t, doomed)
	in := listen(t, first, "b")
	must(first.js.Publish(t.Context(), "lcc.msg.p.b.a", []byte("quick\x1eslow\x1ebrisk")))
	quick, _, brisk := in.next(t), in.next(t), in.next(t)
	quick.Done()
	brisk.Done()
	w := first.allListeners()[0].window
	w.mu.Lock()
	if w.held != 1 || w.fresh > 1 {
		t.Errorf("the window counts %d packets, %d of them fresh, want one", w.held, w.fresh)
	}
	w.mu.Unlock()
	eventually(t, "there is a note of both", func() bool {
		h := must(successor.ensureHome(t.Context(), "b"))
		return string(must(successor.last(t.Context(), h, h.root+"settled.*")).Data) == "101"
	})
	doomed.Close()

	in = listen(t, successor, "b")
	in.expect(t, "a", "slow").Done()
	publish(t, successor, packet("a", "b", "next"))
	in.expect(t, "a", "next").Done()
	eventually(t, "the stream is empty", func() bool { return stored(t, successor, "lcc~messages") == 0 })
}
