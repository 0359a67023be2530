package quorum

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/lccgen/lccgen/lcc"
)

// A silentReplica never answers.
type silentReplica struct{ ReplicaHooks }

func (silentReplica) Store(ctx context.Context, _, _ string) error {
	<-ctx.Done()
	return ctx.Err()
}

// write writes a value to five replicas, of which some are silent. It returns how many hold the value at the end.
func write(t *testing.T, silent int) (outcome WriterOutcome, holders int) {
	node := lcc.NewNode()
	defer node.Close()
	cast := Cast{Replica: []lcc.ID{"a", "b", "c", "d", "e"}}
	var working []*Replica
	for i, id := range cast.Replica {
		var handler ReplicaHandler = silentReplica{}
		if i >= silent {
			replica := new(Replica)
			working = append(working, replica)
			handler = replica
		}
		if _, err := ServeReplica(t.Context(), node, id, handler); err != nil {
			t.Fatal(err)
		}
	}
	result, err := RunWriter(t.Context(), node, "writer", WriterHooks{}, cast, "colour", "green")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Wait() // lets the replicas that the writer did not wait for catch up
	for _, replica := range working {
		if value, _ := replica.Values.Load("colour"); value == "green" {
			holders++
		}
	}
	return result.Outcome, holders
}

// Time is virtual in a synctest bubble, so the deadline of five seconds takes no real time.
func TestAMajorityIsEnough(t *testing.T) {
	for silent, want := range map[int]WriterOutcome{
		0: WriterOutcomeCommitted,
		2: WriterOutcomeCommitted,
		3: WriterOutcomeNoQuorum,
	} {
		synctest.Test(t, func(t *testing.T) {
			if got, holders := write(t, silent); got != want || holders != 5-silent {
				t.Errorf("with %d of 5 silent: got %s and %d copies, want %s", silent, got, holders, want)
			}
		})
	}
}
