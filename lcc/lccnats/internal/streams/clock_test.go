package streams

import (
	"testing"
	"time"
)

func TestTheServersClockCountsOnlyBeyondTheRoundTrip(t *testing.T) {
	var clock Clock
	now := time.Now()
	for _, step := range []struct{ roundTrip, ahead, want time.Duration }{
		{10 * time.Millisecond, 4 * time.Millisecond, 0},
		{10 * time.Millisecond, time.Second, time.Second},
		{4 * time.Second, 0, time.Second},
		{10 * time.Millisecond, -time.Hour, -time.Hour},
		{10 * time.Millisecond, time.Millisecond, 0},
	} {
		clock.observe(now, now.Add(step.roundTrip), now.Add(step.roundTrip/2+step.ahead))
		if got := clock.ToServer(now).Sub(now); got != step.want || !clock.ToLocal(now.Add(got)).Equal(now) {
			t.Errorf("%+v: got %v", step, got)
		}
	}
}
