//go:build !race

package pingpong

const raceDetector = false
