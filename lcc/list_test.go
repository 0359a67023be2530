package lcc

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestListsNeverChangeAnEarlierResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var sites [2]Lists[int]
		foreign := []int{-1, -2, -3}
		got := [][]int{nil, foreign, foreign[:1]}
		want := [][]int{nil, {-1, -2, -3}, {-1}}
		for step := range 60 {
			from := len(got) - 1
			if random.IntN(3) == 0 {
				from = random.IntN(len(got))
			}
			list, model := got[from], want[from]
			site, items := &sites[random.IntN(2)], []int{step, step + 100}[:random.IntN(3)]
			switch op := random.IntN(3); {
			case op == 0 && len(list) > 0:
				i := random.IntN(len(list))
				list, model = Without(list, i), slices.Delete(slices.Clone(model), i, i+1)
			case op == 1:
				list, model = site.Prepend(list, items...), slices.Concat(items, model)
			default:
				list, model = site.Append(list, items...), slices.Concat(model, items)
			}
			if cap(list) != len(list) {
				t.Fatalf("%v has capacity %d", list, cap(list))
			}
			got, want = append(got, list), append(want, model)
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	}
}

func TestListsAccumulateInFewAllocations(t *testing.T) {
	allocs := testing.AllocsPerRun(1, func() {
		var front, back Lists[int]
		var stack, queue []int
		for i := range 100_000 {
			stack, queue = front.Prepend(stack, i), back.Append(queue, i)
		}
	})
	if allocs > 40 {
		t.Errorf("got %v allocations, want at most 40", allocs)
	}
}

func TestWithoutAnEndSharesTheList(t *testing.T) {
	list := []int{1, 2, 3}
	if &Without(list, 0)[0] != &list[1] || &Without(list, 2)[0] != &list[0] {
		t.Error("the list was copied")
	}
}

func TestIndexOf(t *testing.T) {
	list := []Term{Atom("a"), Int(1), Float(1)}
	if found, missing := IndexOf(list, Float(1)), IndexOf(list, String("a")); found != 1 || missing != -1 {
		t.Errorf("got %d and %d, want 1 and -1", found, missing)
	}
}
