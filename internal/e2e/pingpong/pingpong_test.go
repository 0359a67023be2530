package pingpong

import (
	"context"
	"runtime"
	"testing"

	"github.com/lccgen/lccgen/lcc"
)

var drivers = []struct {
	name    string
	newNode func(...lcc.Option) *lcc.Node
}{
	{"inline", lcc.NewInline},
	{"node", lcc.NewNode},
}

// serve serves a ponger, and returns a function that has a pinger make round trips to it.
func serve(tb testing.TB, node *lcc.Node) func(h PingerHandler, trips int64) {
	tb.Cleanup(func() { node.Close() })
	if _, err := ServePonger(tb.Context(), node, "ponger", PongerHooks{}); err != nil {
		tb.Fatal(err)
	}
	return func(h PingerHandler, trips int64) {
		if _, err := RunPinger(tb.Context(), node, "pinger", h, Cast{Ponger: "ponger"}, trips); err != nil {
			tb.Fatal(err)
		}
	}
}

// A gauge reads the memory in use at two numbers of the countdown.
type gauge struct {
	PingerHooks
	early, late int64
	readings    []int64
}

func (g *gauge) OnPong(_ context.Context, _ lcc.ID, msg Pong) error {
	if msg.N == g.early || msg.N == g.late {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		g.readings = append(g.readings, int64(stats.HeapAlloc+stats.StackInuse))
	}
	return nil
}

func TestAMillionLoopsInConstantMemory(t *testing.T) {
	const trips = 1_000_000
	for _, driver := range drivers {
		t.Run(driver.name, func(t *testing.T) {
			g := &gauge{early: trips - 1000, late: 1}
			serve(t, driver.newNode())(g, trips)
			if len(g.readings) != 2 {
				t.Fatalf("got %d readings, want 2", len(g.readings))
			}
			if grown := g.readings[1] - g.readings[0]; grown > trips/4 {
				t.Errorf("memory grew by %d bytes in %d loops", grown, trips)
			}
		})
	}
}

func TestWarmMessagesAllocateNothing(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector allocates")
	}
	const trips = 10_000
	for _, driver := range drivers {
		t.Run(driver.name, func(t *testing.T) {
			rally := serve(t, driver.newNode())
			// A conversation allocates as it starts and ends, so compare a long one with a short one.
			// The slack is for goroutines and pools that the Go runtime may or may not reuse.
			const slack = 4
			short := testing.AllocsPerRun(20, func() { rally(PingerHooks{}, 1) })
			long := testing.AllocsPerRun(20, func() { rally(PingerHooks{}, trips) })
			if long > short+slack {
				t.Errorf("%d round trips made %v allocations, and one made %v", trips, long, short)
			}
		})
	}
}

// BenchmarkPingPong times one round trip, which is two messages.
func BenchmarkPingPong(b *testing.B) {
	for _, driver := range drivers {
		b.Run(driver.name, func(b *testing.B) {
			rally := serve(b, driver.newNode())
			b.ReportAllocs()
			b.ResetTimer()
			rally(PingerHooks{}, int64(b.N))
		})
	}
	b.Run("channels", func(b *testing.B) {
		pings, pongs := make(chan Ping), make(chan Pong)
		defer close(pings)
		go func() {
			for ping := range pings {
				pongs <- NewPong(ping.N)
			}
		}()
		b.ReportAllocs()
		b.ResetTimer()
		for n := int64(b.N); n > 0; n-- {
			pings <- NewPing(n)
			if pong := <-pongs; pong.N != n {
				b.Fatalf("got %v, want pong(%d)", pong, n)
			}
		}
	})
}
