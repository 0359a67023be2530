// Package testutil decides how large tests are. The packages below it are the helpers that tests share:
//
//   - acltest makes random FIPA messages.
//   - backendtest is the suite that every durable backend passes, and its crash test.
//   - gentest compiles and runs generated code in a scratch module.
//   - natstest and pgtest start a NATS or Postgres server for one test.
//   - protocases holds the cases for protobuf payloads.
//   - protogen makes random protocols, and random edits of them.
//
// A helper stays outside this folder only if it must import a package under lcc/internal.
package testutil

import (
	"flag"
	"runtime"
	"strconv"
)

// Size returns the number of seeds, or the load, that a test is to use: short by default, and long
// under go test -tags long, as in CI. Both must reach every feature that the test is about.
// A test that has a flag for its size takes the flag's default from here.
func Size[T any](short, long T) T {
	if Long {
		return long
	}
	return short
}

// Sample returns all of a corpus in a long run, and otherwise one item in every n.
func Sample[T any](corpus []T, n int) []T {
	var sample []T
	for i := 0; i < len(corpus); i += Size(n, 1) {
		sample = append(sample, corpus[i])
	}
	return sample
}

// OverlapWaits raises the default of -parallel, which is the number of cores. It is for the TestMain of a package
// whose tests mostly wait for real timers and leases.
func OverlapWaits() {
	err := flag.Set("test.parallel", strconv.Itoa(max(10, runtime.GOMAXPROCS(0))))
	if err != nil {
		panic(err)
	}
}
