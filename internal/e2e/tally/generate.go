package tally

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen tally.lcc
