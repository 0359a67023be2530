package inbound

import "testing"

func TestAPacketThatIsGivenBackIsBeyondTheHorizon(t *testing.T) {
	var h Horizon
	giveBack := func() error {
		h.GiveBack([]*Packet{{Stored: 50}}, func(*Packet) {})
		return nil
	}
	want := func(when string, covered bool) {
		t.Helper()
		if h.Covers(50) != covered || !h.Covers(49) {
			t.Errorf("%s the horizon is at %d", when, h.at)
		}
	}
	_ = h.Advance(100, func() error { return nil })
	want("after a drain", true)
	_ = giveBack()
	want("after a packet is given back", false)
	_ = h.Advance(200, giveBack)
	want("after a drain during which one is given back", false)
	_ = h.Advance(300, func() error { return nil })
	want("after the next drain", true)
}
