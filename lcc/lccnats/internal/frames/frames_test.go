package frames

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/value"
)

func packet(from, to value.ID, data string) backend.Packet {
	return Pair{"p", from, to}.Packet([]byte(data))
}

func TestPacketsForOneReceiverShareAFrame(t *testing.T) {
	f := NewFramer()
	defer f.Release()
	for _, p := range []backend.Packet{
		packet("a", "b", "one"), packet("a", "c", "other"), packet("a", "b", "two"), packet("a", "b", "three"), packet("a", "b", "four"),
	} {
		f.Add(&p, false, 12)
	}
	var got []string
	for _, frame := range f.frames {
		got = append(got, frame.message("lcc.", nil).Subject+" "+strings.ReplaceAll(string(frame.data), "\x1e", "|"))
	}
	if want := []string{"lcc.p.b.a one|two", "lcc.p.c.a other", "lcc.p.b.a three|four"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMessageHoldsALimitedNumberOfPackets(t *testing.T) {
	if got := len(Split([]byte(strings.Repeat("\x1e", 1<<20)))); got != MaxPackets {
		t.Errorf("got %d packets, want %d", got, MaxPackets)
	}
}

func TestAPacketWithoutHeadersAllocatesNothingForThem(t *testing.T) {
	f := NewFramer()
	p := packet("ann", "bob", "bare")
	versioned := nats.Header{versionHeader: {"00ff"}}
	allocations := testing.AllocsPerRun(MaxPackets-2, func() {
		f.Add(&p, false, MaxSharedBytes)
		_ = ReadHeaders(versioned)
	})
	header := f.frames[0].Message("lcc.", MaxSharedBytes).Header
	if allocations != 0 || header != nil {
		t.Errorf("got %v allocations and the headers %v, want none", allocations, header)
	}
}
