// Lccgen generates typed Go state machines from a protocol written in LCC, the
// Lightweight Coordination Calculus. Run "lccgen help" for its commands.
package main

import (
	"os"

	"github.com/lccgen/lccgen/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
}
