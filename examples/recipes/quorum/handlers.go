package quorum

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen quorum.lcc

import (
	"context"
	"sync"
)

// A Replica plays the role replica. The writer needs no handler but [WriterHooks].
type Replica struct {
	ReplicaHooks
	// Values maps keys to values. One handler serves all conversations, which may call it at the same time.
	Values sync.Map
}

// Store is safe to repeat, so it needs no call key.
func (r *Replica) Store(_ context.Context, key, value string) error {
	r.Values.Store(key, value)
	return nil
}
