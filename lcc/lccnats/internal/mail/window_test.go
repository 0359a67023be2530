package mail

import (
	"testing"
)

func TestAWindowCountsOnlyUnsettledPackets(t *testing.T) {
	w := newWindow()
	p := &batch{unsettled: 3, size: 100}
	w.admit(p)
	w.settle(p)
	if w.settle(p) || w.held != 1 || w.fresh != 1 || w.bytes != p.size {
		t.Errorf("the window counts %d packets, %d of them fresh, and %d bytes, want one packet", w.held, w.fresh, w.bytes)
	}
	w.age(ticksPerRenewal)
	if !w.settle(p) || w.held != 0 || w.fresh != 0 || w.bytes != 0 {
		t.Errorf("the window counts %d packets, %d of them fresh, and %d bytes, want nothing", w.held, w.fresh, w.bytes)
	}
}
