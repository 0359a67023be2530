package main

import (
	"fmt"
	"slices"
)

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

// A timing is what one operation costs. Targets are judged by its CPU time, which is user plus
// system time, because a side that finishes sooner by keeping more processors busy is no cheaper.
type timing struct{ cpu, wall nanos }

// median takes the median of each kind of time separately.
func median(samples []timing) timing {
	var cpu, wall []nanos
	for _, s := range samples {
		cpu = append(cpu, s.cpu)
		wall = append(wall, s.wall)
	}
	slices.Sort(cpu)
	slices.Sort(wall)
	middle := len(samples) / 2
	return timing{cpu: cpu[middle], wall: wall[middle]}
}
