//go:build long

package testutil

// Long reports whether the tests were built with -tags long.
const Long = true
