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
	"github.com/lccgen/lccgen/lcc"
)

func TestPacketsShareAMessageWhileTheLastIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent, resume := make(chan string, 10), make(chan struct{})
		c := newCourier("lcc.", 12, true, func(msgs ...*nats.Msg) error {
			for _, msg := range msgs {
				sent <- msg.Subject + " " + strings.ReplaceAll(string(msg.Data), "\x1e", "|")
			}
			<-resume
			return nil
		})
		for _, p := range []lcc.Packet{
			packet("a", "b", "one"), packet("a", "b", "two"), packet("a", "c", "other"), packet("a", "b", "three"), packet("a", "b", "four"),
		} {
			c.take(&p)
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
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) lcc.Network) {
		server := natstest.Start(t)
		in, sender := listen(t, open(server.Connect(t)), "b"), open(server.Connect(t))
		packets := make([]lcc.Packet, 10*maxShared)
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
	if got := len(unload([]byte(strings.Repeat("\x1e", 1<<20)))); got != maxShared {
		t.Errorf("got %d packets, want %d", got, maxShared)
	}
}
