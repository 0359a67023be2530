package timer

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/wire"
)

func TestItRingsOnceAtTheEarliestTime(t *testing.T) {
	for _, c := range []struct {
		name       string
		asked      []wire.Instant
		stopped    bool
		wantMicros []int64
	}{
		{"no time", []wire.Instant{0}, false, nil},
		{"later ones", []wire.Instant{10, 0, 20}, false, []int64{10}},
		{"an earlier one", []wire.Instant{20, 10}, false, []int64{10}},
		{"stopped", []wire.Instant{10}, true, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var got []int64
			began := time.Now()
			timer := New(&mu, func() { got = append(got, time.Since(began).Microseconds()) })
			mu.Lock()
			for _, at := range c.asked {
				timer.RingBy(at, 0)
			}
			if c.stopped {
				timer.Stop()
			}
			mu.Unlock()
			time.Sleep(time.Second)
			mu.Lock()
			defer mu.Unlock()
			if !slices.Equal(got, c.wantMicros) || timer.At() != 0 {
				t.Errorf("%s: rang after %v microseconds, want %v, and is set for %d", c.name, got, c.wantMicros, timer.At())
			}
		})
	}
}
