package lccnats_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

// Each node of a new prefix creates and deletes the stream by which it measures the storage, and a server does the two at once.
func TestNodesThatStartTogetherOnANewServer(t *testing.T) {
	server := natstest.Start(t)
	for round := range testutil.Size(1, 5) {
		var nodes sync.WaitGroup
		for range 8 {
			nodes.Go(func() {
				node, err := lccnats.Dial(t.Context(), server.URL(), lccnats.WithPrefix(fmt.Sprint("p", round)))
				if err == nil {
					err = node.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		nodes.Wait()
	}
}
