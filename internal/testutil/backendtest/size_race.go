//go:build race

package backendtest

// size returns the second of two sizes, because the race detector makes SQLite, which is all Go, many times slower.
func size(_, underRace int) int { return underRace }
