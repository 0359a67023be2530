package sale

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen sale.lcc
