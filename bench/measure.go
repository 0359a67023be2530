package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A side does one operation n times, and checks the results.
type side = func(n int) error

// A setup prepares a side. What it holds is released when ctx ends.
type setup func(ctx context.Context) (side, error)

// repeat makes a side of one operation.
func repeat(op func() error) side {
	return func(n int) error {
		for range n {
			if err := op(); err != nil {
				return err
			}
		}
		return nil
	}
}

func expect[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

// A sampling says how long to measure.
type sampling struct {
	samples  int           // of each side
	sample   time.Duration // the length of one
	commands int           // the samples of a side that is a process
}

// nanos is the time of one operation.
type nanos float64

func (t nanos) String() string {
	switch {
	case t < 1e3:
		return fmt.Sprintf("%.1f ns", t)
	case t < 1e6:
		return fmt.Sprintf("%.2f µs", t/1e3)
	}
	return fmt.Sprintf("%.2f ms", t/1e6)
}

func median(times []nanos) nanos { return slices.Sorted(slices.Values(times))[len(times)/2] }

// A clock reads the time since some fixed moment.
type clock func() time.Duration

var started = time.Now()

func wallTime() time.Duration { return time.Since(started) }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err) // only bad arguments fail
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (c clock) time(s side, n int) (nanos, error) {
	start := c()
	err := s(n)
	return nanos(c()-start) / nanos(n), err
}

// calibrate warms a side, and returns a number of operations, at least least, that takes about d.
func calibrate(s side, least int, d time.Duration) (int, error) {
	for n := least; ; n *= 4 {
		each, err := clock(wallTime).time(s, n)
		if err != nil || each*nanos(n) >= nanos(d/4) {
			return max(least, int(nanos(d)/each)), err
		}
	}
}

// interleave samples the sides in turn, so that noise falls on all alike, and returns their medians.
func interleave(plan sampling, c clock, least int, sides ...side) ([]nanos, error) {
	counts := make([]int, len(sides))
	for i, s := range sides {
		var err error
		counts[i], err = calibrate(s, least, plan.sample)
		if err != nil {
			return nil, err
		}
	}
	samples := make([][]nanos, len(sides))
	for range plan.samples {
		for i, s := range sides {
			runtime.GC() // so that no side pays for another's garbage
			each, err := c.time(s, counts[i])
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], each)
		}
	}
	medians := make([]nanos, len(sides))
	for i := range sides {
		medians[i] = median(samples[i])
	}
	return medians, nil
}

// A measurement holds the medians of a row.
type measurement struct {
	ours, baseline nanos
	allocates      bool
	note           string
}

// A comparison times our side and a baseline.
type comparison interface {
	compare(ctx context.Context, plan sampling) (measurement, error)
}

// An inProcess comparison has both its sides in this process.
type inProcess struct {
	open func(ctx context.Context) (ours, baseline side, stop func(), err error)
	// least is the fewest operations in a sample.
	least int
	// cpu counts processor time in place of elapsed time.
	cpu bool
	// allocations asks whether our side allocates once warm.
	allocations bool
}

// bothSides opens the two sides of a comparison.
func bothSides(ours, baseline setup) func(context.Context) (side, side, func(), error) {
	return func(ctx context.Context) (a, b side, stop func(), err error) {
		ctx, cancel := context.WithCancel(ctx)
		a, err = ours(ctx)
		if err == nil {
			b, err = baseline(ctx)
		}
		if err != nil {
			cancel()
		}
		return a, b, cancel, err
	}
}

func (d inProcess) compare(ctx context.Context, plan sampling) (measurement, error) {
	ours, baseline, stop, err := d.open(ctx)
	if err != nil {
		return measurement{}, err
	}
	defer stop()
	c := wallTime
	if d.cpu {
		c = cpuTime
	}
	medians, err := interleave(plan, c, max(1, d.least), ours, baseline)
	if err != nil {
		return measurement{}, err
	}
	m := measurement{ours: medians[0], baseline: medians[1]}
	if d.allocations {
		m.allocates, err = allocates(ours)
		if m.allocates {
			m.note = " (ours allocates)"
		}
	}
	return m, err
}

func (d inProcess) runOurs(ctx context.Context, length time.Duration) error {
	ours, _, stop, err := d.open(ctx)
	if err != nil {
		return err
	}
	defer stop()
	n, err := calibrate(ours, max(1, d.least), length/10)
	if err != nil {
		return err
	}
	return ours(10 * n)
}

// allocates reports whether a long run allocates more than its set-up can explain.
func allocates(s side) (bool, error) {
	const operations, setUp = 100_000, 100
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := s(operations)
	runtime.ReadMemStats(&after)
	return after.Mallocs-before.Mallocs > setUp, err
}
