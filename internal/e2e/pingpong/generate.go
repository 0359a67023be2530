package pingpong

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen pingpong.lcc
