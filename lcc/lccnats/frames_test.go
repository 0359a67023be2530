package lccnats

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
)

func TestOnlyTheFirstDeliveryOfAFirstPublicationIsFirst(t *testing.T) {
	t.Parallel()
	var dialer faultyDialer
	server := natstest.Start(t)
	d := openDurable(t, server.Connect(t, nats.SetCustomDialer(&dialer)))
	in := listen(t, openDurable(t, server.Connect(t)), "b")
	expect := func(data string, first bool) backend.Delivery {
		t.Helper()
		delivery := in.Expect(t, "a", data)
		if got := delivery.Packet().First; got != first {
			t.Errorf("%s: got First %t, want %t", data, got, first)
		}
		return delivery
	}
	opening := packet("a", "b", "opening")
	opening.First = true
	publish(t, d, packet("a", "b", "plain"), opening)
	held := expect("opening", true)
	expect("plain", false).Done()
	held.Retry(0)
	again := expect("opening", false)
	if !again.Packet().Stored.Equal(held.Packet().Stored) {
		t.Errorf("it was stored at %v, and then at %v", held.Packet().Stored, again.Packet().Stored)
	}
	again.Done()

	dialer.breakOnce.Store(true)
	publish(t, d, opening)
	expect("opening", true).Done()
	expect("opening", false).Done()
}

func TestABurstArrivesWholeAndInOrder(t *testing.T) {
	t.Parallel()
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
		server := natstest.Start(t)
		in, sender := listen(t, open(server.Connect(t)), "b"), open(server.Connect(t))
		packets := make([]backend.Packet, 10*frames.MaxPackets)
		for i := range packets {
			packets[i] = packet("a", "b", strconv.Itoa(i))
		}
		publish(t, sender, packets...)
		sender.Close()
		for _, p := range packets {
			in.Expect(t, "a", string(p.Data)).Done()
		}
	})
}

func TestOnlyTheUnfinishedPacketsOfAMessageComeAgain(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	first := openDurable(t, server.Connect(t))
	in := listen(t, first, "b")
	must(first.Client.JS.Publish(t.Context(), "lcc.msg.p.b.a", []byte("done\x1ebad\x1esoon\x1elast")))
	in.Expect(t, "a", "done").Done()
	in.Expect(t, "a", "bad").Reject(errors.New("no good"))
	in.Expect(t, "a", "soon").Retry(0)
	in.Expect(t, "a", "last").Retry(time.Hour)
	in.Expect(t, "a", "soon").Done()
	in.Expect(t, "a", "last")
	first.Close()

	second := openDurable(t, server.Connect(t))
	listen(t, second, "b").Expect(t, "a", "last").Done()
	eventually(t, "only the bad packet is left", func() bool {
		return stored(t, second, "lcc~messages") == 0 && stored(t, second, "lcc~rejected") == 1
	})
}

func TestWhatWasSettledBesideASlowPacketDoesNotComeAgain(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	doomed, successor := server.Connect(t), openDurable(t, server.Connect(t))
	first := openDurable(t, doomed)
	in := listen(t, first, "b")
	must(first.Client.JS.Publish(t.Context(), "lcc.msg.p.b.a", []byte("quick\x1eslow\x1ebrisk")))
	quick, _, brisk := in.Next(t), in.Next(t), in.Next(t)
	quick.Done()
	brisk.Done()
	eventually(t, "there is a note of both", func() bool {
		h := must(successor.Client.EnsureHome(t.Context(), "b"))
		return string(must(h.Read(t.Context(), h.Root+"settled.*", 0)).Data) == "101"
	})
	doomed.Close()

	in = listen(t, successor, "b")
	in.Expect(t, "a", "slow").Done()
	publish(t, successor, packet("a", "b", "next"))
	in.Expect(t, "a", "next").Done()
	eventually(t, "the stream is empty", func() bool { return stored(t, successor, "lcc~messages") == 0 })
}
