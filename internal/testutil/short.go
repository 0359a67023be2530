//go:build !long

package testutil

// Long reports whether the tests were built with -tags long. It is a build tag because go test does
// not notice an environment variable that is read before the tests start, and would reuse a short run's result.
const Long = false
