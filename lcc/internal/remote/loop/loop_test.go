package loop

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestJobsThatBlockHoldUpNoOthers(t *testing.T) {
	for _, c := range []struct {
		name  string
		quick int // jobs that come first
		delay time.Duration
	}{
		{"at first", 0, 0},
		{"after many quick ones", 2 * quickRun, 2 * watchdogTick},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var jobs sync.WaitGroup
				l := New(&jobs, false)
				defer l.Stop()
				for range c.quick {
					l.Add(Func(func() {}))
					jobs.Wait()
				}
				began := time.Now()
				release := make(chan struct{})
				for range 100 {
					l.Add(Func(func() { <-release }))
				}
				l.Add(Func(func() { close(release) }))
				jobs.Wait()
				if took := time.Since(began); took > c.delay {
					t.Errorf("the last job waited for %v, want at most %v", took, c.delay)
				}
			})
		})
	}
}

// The test deadlocks if a job is left without a goroutine, or a goroutine outlasts the loop's idle time.
func TestALoopWorksAgainAfterItsGoroutinesHaveLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var jobs sync.WaitGroup
		l := New(&jobs, false)
		for _, pause := range []time.Duration{0, idleTime / 2, idleTime / 2, idleTime, 2 * idleTime} {
			l.Add(Func(func() {}))
			jobs.Wait()
			time.Sleep(pause)
		}
	})
}
