// Package errands is generated code for the tests that every kind of node must pass.
package errands

//go:generate go run ../../../cmd/lccgen errands.lcc

// An Item is something to weigh.
type Item struct {
	Grams int64
	Tags  map[string]string
}
