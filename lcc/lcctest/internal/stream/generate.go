package stream

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen stream.lcc
