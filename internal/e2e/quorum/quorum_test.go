package quorum_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/lccgen/lccgen/internal/e2e/quorum"
	"github.com/lccgen/lccgen/lcc"
)

const rounds = 1_000_000

// gauge measures the heap after a tenth of the rounds, and after all of them.
type gauge struct {
	quorum.PrimaryHooks
	heap *[]uint64
}

func (g gauge) More(_ context.Context, n int64) (bool, error) {
	if n == rounds/10 || n == rounds {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		*g.heap = append(*g.heap, stats.HeapAlloc)
	}
	return n < rounds, nil
}

func TestAMillionRoundsTakeConstantMemory(t *testing.T) {
	for name, node := range map[string]*lcc.Node{"node": lcc.NewNode(), "inline": lcc.NewInline()} {
		t.Run(name, func(t *testing.T) {
			defer node.Close()
			cast := quorum.Cast{Replica: []lcc.ID{"a", "b", "c"}}
			for _, id := range cast.Replica {
				if _, err := quorum.ServeReplica(t.Context(), node, id, quorum.ReplicaHooks{}); err != nil {
					t.Fatal(err)
				}
			}
			var heap []uint64
			if _, err := quorum.RunPrimary(t.Context(), node, "primary", gauge{heap: &heap}, cast); err != nil {
				t.Fatal(err)
			}
			// To keep only a byte for each round would take more. But on a node a replica whose thread
			// is paused falls behind until its mailbox is full, so there only a kept message would show.
			allowed := uint64(rounds / 2)
			if name == "node" {
				allowed = 32 * rounds
			}
			if len(heap) != 2 || heap[1] > heap[0]+allowed {
				t.Errorf("the heap has grown: %v", heap)
			}
		})
	}
}
