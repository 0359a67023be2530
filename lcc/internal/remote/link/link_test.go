package link

import (
	"maps"
	"testing"

	"github.com/lccgen/lccgen/lcc/internal/wire"
)

func TestThePlaceOfAnEnvelope(t *testing.T) {
	for _, c := range []struct {
		name     string
		envelope wire.Envelope
		queued   bool
		want     Place
		refused  bool
	}{
		{name: "next", envelope: wire.Envelope{Seq: 4, Count: 2}, want: Next},
		{name: "no items", envelope: wire.Envelope{Ack: 2}, want: Next},
		{name: "after a gap", envelope: wire.Envelope{Seq: 5, Count: 1}, want: Early},
		{name: "repeat", envelope: wire.Envelope{Seq: 2, Count: 2}, want: Repeat},
		{name: "overlap", envelope: wire.Envelope{Seq: 3, Count: 1, End: wire.EndFinished}, refused: true},
		{name: "far ahead", envelope: wire.Envelope{Seq: 4 + MaxGap, Count: 1}, refused: true},
		{name: "ack of what was never sent", envelope: wire.Envelope{Ack: 3}, refused: true},
		{name: "probe from far ahead", envelope: wire.Envelope{Sent: 4 + MaxGap}, refused: true},
		{name: "probe that has overtaken a queue", envelope: wire.Envelope{Sent: 4 + MaxGap}, queued: true, want: Next},
	} {
		l := Link{Peer: wire.Peer{Sent: 2, Received: 3}}
		if err := l.Check(&c.envelope, c.queued); (err != nil) != c.refused {
			t.Errorf("%s: got %v", c.name, err)
		} else if got := l.Hear(&c.envelope); err == nil && got != c.want {
			t.Errorf("%s: got the place %d, want %d", c.name, got, c.want)
		}
	}
}

func TestASenderStopsAfterAWindowAndGoesOnAfterAnAck(t *testing.T) {
	for size, want := range map[int]int64{1: Window, HalfWindow / 2: 4, HalfWindow: 2} {
		var l Link
		for !l.Blocked() {
			l.Sent++
			l.CountMessage(size)
			l.AskIfDue()
		}
		changed := l.Receive(&wire.Envelope{Ack: want / 2}, false)
		if l.Sent != want || !changed || l.Blocked() {
			t.Errorf("messages of %d bytes: stopped after %d, want %d; the ack left %+v", size, l.Sent, want, l)
		}
	}
}

func TestWhenAPeerIsLost(t *testing.T) {
	for _, c := range []struct {
		name      string
		heard     *wire.Envelope // before each tick
		queued    bool
		wantTicks int // or zero for never
	}{
		{"silent", nil, false, lostTicks + 1},
		{"heard", &wire.Envelope{}, false, 0},
		{"queued", nil, true, 0},
		{"heard after a gap", &wire.Envelope{Seq: 2, Count: 1}, false, lostTicks/2 + 1},
	} {
		var l Link
		got := 0
		for tick := 1; tick < 100 && got == 0; tick++ {
			if c.heard != nil {
				l.Hear(c.heard)
			}
			if _, lost := l.Tick(c.queued); lost {
				got = tick
			}
		}
		if got != c.wantTicks {
			t.Errorf("%s: lost after %d ticks, want %d", c.name, got, c.wantTicks)
		}
	}
}

func TestATableForgetsItsLinksWhenItIsReset(t *testing.T) {
	var table Table
	table.Reset(3)
	table.To(2).Sent = 5
	table.Reset(2)
	table.Reset(3)
	if table.Of(2) != nil || *table.To(1) != (Link{}) || len(maps.Collect(table.All())) != 1 {
		t.Errorf("got %+v", maps.Collect(table.All()))
	}
}
