//go:build !race

package backendtest

// size returns how large a test is to be: the first of two sizes, or under the race detector the second.
func size(usual, _ int) int { return usual }
