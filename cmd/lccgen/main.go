// Lccgen generates typed Go state machines from a protocol written in LCC, the
// Lightweight Coordination Calculus. Run "lccgen help" for its commands.
package main

import (
	"os"
	"runtime/debug"

	"github.com/lccgen/lccgen/internal/cli"
)

func main() {
	// The process is short-lived, and the checker keeps nearly all that it makes.
	debug.SetGCPercent(400)
	os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
}
