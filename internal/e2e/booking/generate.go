package booking

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen booking.lcc
