package lcc_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lccgen/lccgen/lcc"
)

func TestShrinkingChangesOnlyItsOwnList(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var s lcc.Shrinking[int]
		list := r.Perm(20)
		kept, copies, want := [][]int{list}, [][]int{slices.Clone(list)}, slices.Clone(list)
		for len(list) > 0 {
			i := r.IntN(len(list))
			if list, want = s.Without(list, i), slices.Delete(want, i, i+1); !slices.Equal(list, want) {
				t.Fatalf("got %v, want %v", list, want)
			}
			if r.IntN(5) == 0 {
				s.Release()
				kept, copies = append(kept, list), append(copies, slices.Clone(list))
			}
		}
		if !slices.EqualFunc(kept, copies, slices.Equal) {
			t.Fatalf("a released list was changed: %v, want %v", kept, copies)
		}
	}
	list := r.Perm(1000)
	if n := testing.AllocsPerRun(1, func() {
		var s lcc.Shrinking[int]
		for rest := list; len(rest) > 0; {
			rest = s.Without(rest, len(rest)/2)
		}
	}); n > 2 { // one copy, which the race detector makes in two steps
		t.Errorf("%v allocations", n)
	}
}
