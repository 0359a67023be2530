package backendtest

import "github.com/lccgen/lccgen/internal/testutil"

// size is [testutil.Size], with the long size first.
func size(long, short int) int { return testutil.Size(short, long) }
