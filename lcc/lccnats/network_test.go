package lccnats

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/mail"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/volatile"
)

func TestAnyIDStaysOneIDWithoutJetStream(t *testing.T) {
	t.Parallel()
	backendtest.SendAmongAwkwardIDs(t, openVolatile(t, natstest.StartCore(t).Connect(t)))
}

func TestThePacketLimitFollowsTheServer(t *testing.T) {
	t.Parallel()
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
		network := open(natstest.StartWith(t, "max_payload: 20000").Connect(t))
		in, from := listen(t, network, "b"), awkwardIDs[len(awkwardIDs)-1]
		largest := strings.Repeat("x", network.MaxPacket())
		publish(t, network, packet(from, "b", largest))
		in.Expect(t, from, largest).Done()

		err := network.Publish(t.Context(), []backend.Packet{packet("a", "b", strings.Repeat("x", 20001))})
		if !errors.Is(err, nats.ErrMaxPayload) {
			t.Errorf("got %v, want %v", err, nats.ErrMaxPayload)
		}
	})
}

func TestRejectedPacketsAreSetAside(t *testing.T) {
	t.Parallel()
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
		conn := natstest.Start(t).Connect(t)
		operator, network := openDurable(t, conn), open(conn)
		in := listen(t, network, "b")
		publish(t, network, packet("a", "b", strings.Repeat("x", network.MaxPacket())))
		in.Next(t).Reject(errors.New("no\r\ngood"))

		eventually(t, "it is moved", func() bool {
			return stored(t, operator, "lcc~rejected") == 1 && stored(t, operator, "lcc~messages") == 0
		})
		msg := must(must(operator.Client.JS.Stream(t.Context(), "lcc~rejected")).GetLastMsgForSubject(t.Context(), "lcc.rejected.p.b.a"))
		if got := msg.Header.Get("Lcc-Reason"); got != `"no\r\ngood"` {
			t.Errorf("got the reason %s", got)
		}
		if !bytes.Equal(msg.Data, bytes.Repeat([]byte("x"), frames.RejectedData)) || msg.Header.Get("Lcc-Size") != strconv.Itoa(network.MaxPacket()) {
			t.Errorf("kept %d of %s bytes", len(msg.Data), msg.Header.Get("Lcc-Size"))
		}
	})
}

func TestASubjectThatNamesNoSenderIsNotDelivered(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	d := openDurable(t, conn)
	in := listen(t, d, "b")
	bad := []string{"=61", "=zz", "A", names.Token(strings.Repeat("x", 200))}
	for _, from := range bad {
		must(d.Client.JS.PublishMsg(t.Context(), &nats.Msg{Subject: "lcc.msg.p.b." + from, Header: nats.Header{names.FromHeader: {"a"}}}))
	}
	publish(t, d, packet("a", "b", "good"))
	in.Expect(t, "a", "good").Done()
	eventually(t, "all are set aside", func() bool { return stored(t, d, "lcc~rejected") == uint64(len(bad)) })
}

func TestCloseLeavesNoDeliveryToTimeOut(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	first := openDurable(t, server.Connect(t))
	in := listen(t, first, "b")
	publish(t, first, packet("a", "b", "again"))
	in.Expect(t, "a", "again")

	conn := server.Connect(t)
	naks := must(conn.SubscribeSync("$JS.EVENT.ADVISORY.CONSUMER.MSG_NAKED.>"))
	second := listen(t, openDurable(t, conn), "b")
	first.Close()
	second.Expect(t, "a", "again").Done()
	if _, err := naks.NextMsg(patience); err != nil {
		t.Errorf("Close left the delivery to time out: %v", err)
	}
}

func TestAFullStreamHoldsTheSenderBack(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t), WithMaxBytes(2500))
	padding := strings.Repeat(" ", 1000)
	publish(t, d, packet("a", "b", "1"+padding), packet("a", "b", "2"+padding))
	third := []backend.Packet{packet("a", "b", "3"+padding)}

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := d.Publish(ctx, third); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want to wait until the deadline", err)
	}
	sent := make(chan error)
	go func() { sent <- d.Publish(t.Context(), third) }()
	in := listen(t, d, "b")
	for seen := map[string]bool{}; len(seen) < 3; {
		delivery := in.Next(t)
		seen[string(delivery.Packet().Data)] = true
		delivery.Done()
	}
	if err := <-sent; err != nil {
		t.Error(err)
	}
}

func TestATimerIsStoredOnceAndUntilItIsDone(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t))
	in := listen(t, d, "a")
	far := timer("a", "far", time.Now().Add(72*time.Hour))
	publish(t, d, far)
	publish(t, d, far)
	for _, wait := range []time.Duration{mail.TimerLead / 5, 2 * mail.TimerLead} {
		publish(t, d, timer("a", "near", time.Now().Add(wait)))
		in.Expect(t, "a", "near").Done()
	}
	eventually(t, "only the far timer is left", func() bool { return stored(t, d, "lcc~agent~a") == 1 })
}

func TestPrefixesMayHaveDots(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	red, blue := openDurable(t, conn, WithPrefix("acme.red")), openDurable(t, conn, WithPrefix("acme.blue"))
	reds, blues := listen(t, red, "b"), listen(t, blue, "b")
	publish(t, red, packet("a", "b", "red"))
	publish(t, blue, packet("a", "b", "blue"))
	blues.Expect(t, "a", "blue").Done()
	reds.Expect(t, "a", "red").Done()
}

func TestAnOutageHoldsTheSenderUntilItsContextEnds(t *testing.T) {
	t.Parallel()
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
		server := natstest.Start(t)
		conn := server.Connect(t)
		network := open(conn)
		server.Stop()
		eventually(t, "the connection is lost", conn.IsReconnecting)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if err := network.Publish(ctx, []backend.Packet{packet("a", "b", "x")}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want to wait until the deadline", err)
		}
		server.Restart(t)
		publish(t, network, packet("a", "b", "x"))
	})
}

func TestOnlyOneVolatileProcessServesAnID(t *testing.T) {
	t.Parallel()
	var log logBuffer
	server := natstest.StartCore(t)
	doomed, secondConn, thirdConn := server.Connect(t), server.Connect(t), server.Connect(t)
	oldest, second, third := openVolatile(t, doomed), openVolatile(t, secondConn), openVolatile(t, thirdConn, log.option())
	sender := openVolatile(t, server.Connect(t))
	answer := []backend.Packet{packet("b", "a", "answer")}
	servedBy := func(v *volatile.Network, conn *nats.Conn, in inbox) {
		t.Helper()
		eventually(t, "it is active", func() bool { return v.Publish(t.Context(), answer) == nil })
		if err := conn.Flush(); err != nil {
			t.Fatal(err)
		}
		for range 20 {
			publish(t, sender, packet("a", "b", "request"))
			in.Expect(t, "a", "request")
		}
	}
	first, next := listen(t, oldest, "b"), listen(t, second, "b")
	if err := second.Publish(t.Context(), answer); !errors.Is(err, lcc.ErrDuplicate) {
		t.Errorf("got %v, want %v", err, lcc.ErrDuplicate)
	}
	servedBy(oldest, doomed, first)
	doomed.Close()
	servedBy(second, secondConn, next)
	last := listen(t, third, "b")
	second.Close()
	servedBy(third, thirdConn, last)
	if n := log.count("stands by"); n != 1 || len(first)+len(next)+len(last) > 0 {
		t.Errorf("the standby was logged %d times, and %d requests came twice", n, len(first)+len(next)+len(last))
	}
}

func TestNoPacketIsLargerThanTheStreamCanHold(t *testing.T) {
	t.Parallel()
	d := openDurable(t, natstest.Start(t).Connect(t), WithMaxBytes(200<<10))
	in, largest := listen(t, d, "b"), strings.Repeat("x", d.MaxPacket())
	publish(t, d, packet("a", "b", largest))
	in.Expect(t, "a", largest).Done()
}
