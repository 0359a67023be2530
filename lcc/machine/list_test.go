package machine

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lccgen/lccgen/lcc/value"
)

func TestListsNeverChangeAnEarlierResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var buffers Buffers
		foreign := []int{-1, -2, -3}
		got := [][]int{nil, foreign, foreign[:1]}
		want := [][]int{nil, {-1, -2, -3}, {-1}}
		for step := range 60 {
			from := len(got) - 1
			if random.IntN(3) == 0 {
				from = random.IntN(len(got))
			}
			list, model := got[from], want[from]
			site, items := random.IntN(2), []int{step, step + 100}[:random.IntN(3)]
			switch op := random.IntN(3); {
			case op == 0 && len(list) > 0:
				i := random.IntN(len(list))
				list, model = Without(list, i), slices.Delete(slices.Clone(model), i, i+1)
			case op == 1:
				list, model = Prepended(&buffers, site, list, items...), slices.Concat(items, model)
			default:
				list, model = Appended(&buffers, site, list, items...), slices.Concat(model, items)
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
		var buffers Buffers
		var stack, queue []int
		for i := range 100_000 {
			stack, queue = Prepended(&buffers, 0, stack, i), Appended(&buffers, 1, queue, i)
		}
	})
	if allocs > 40 {
		t.Errorf("got %v allocations, want at most 40", allocs)
	}
}

func count(n int) []int {
	list := make([]int, n, n+8)
	for i := range list {
		list[i] = i
	}
	return list
}

func TestOwnedListsNeverChangeASharedOne(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var buffers Buffers
		var fields, models [2][]int
		shared := [][]int{nil, {}, count(3), count(shortList), count(shortList + 1), count(shortList + 4), count(3 * shortList)}
		var want [][]int
		for _, list := range shared {
			want = append(want, slices.Clone(list[:cap(list)]))
		}
		for step := range 300 {
			f := random.IntN(2)
			list, model := fields[f], slices.Clone(models[f])
			switch op := random.IntN(20); {
			case op == 0:
				items := shared[random.IntN(len(shared))]
				list, model = Replace(list, items), items
			case op == 1:
				items := Share(&fields[f])
				shared, want = append(shared, items), append(want, slices.Clone(items[:cap(items)]))
				list = fields[f]
			case op == 2 && step%4 == 0:
				list, model = Emptied(list), nil
			case op < 7:
				list, model = append(list, -step), append(model, -step)
			case op < 11:
				Prepend(&buffers, &fields[f], -step, step)
				list, model = fields[f], slices.Insert(model, 0, -step, step)
			case len(list) < 2:
			case op < 14:
				n := 1 + random.IntN(2)
				list, model = RemoveFirst(list, n), model[n:]
			default:
				i := []int{0, len(list) - 1, random.IntN(len(list))}[random.IntN(3)]
				list, model = RemoveAt(list, i), slices.Delete(model, i, i+1)
			}
			fields[f], models[f] = list, model
			if !slices.EqualFunc(fields[:], models[:], slices.Equal) {
				t.Fatalf("got %v\nwant %v", fields, models)
			}
		}
		for i, list := range shared {
			if !slices.Equal(list[:cap(list)], want[i]) {
				t.Fatalf("a shared list became %v\nfrom %v", list[:cap(list)], want[i])
			}
		}
	}
}

func TestLongOwnedListsAreSeldomCopied(t *testing.T) {
	const n = 100_000
	input := count(n)
	for name, step := range map[string]func(*Buffers, *[]int){
		"prepend": func(b *Buffers, list *[]int) { Prepend(b, list, 1) },
		"extend both ends": func(b *Buffers, list *[]int) {
			Prepend(b, list, 1)
			*list = append(*list, 1)
		},
		"stack": func(b *Buffers, list *[]int) {
			Prepend(b, list, 1)
			*list = RemoveFirst(*list, 1)
		},
		"queue":             func(_ *Buffers, list *[]int) { *list = append(RemoveFirst(*list, 1), 1) },
		"remove the second": func(_ *Buffers, list *[]int) { *list = RemoveAt(*list, 1) },
		"share and remove the last": func(_ *Buffers, list *[]int) {
			*list = Replace(*list, Share(list))
			*list = RemoveAt(*list, len(*list)-1)
		},
	} {
		allocs := testing.AllocsPerRun(1, func() {
			var buffers Buffers
			list := Replace(nil, input)
			for range n - 1 {
				step(&buffers, &list)
			}
		})
		if allocs > 200 {
			t.Errorf("%s: got %v allocations, want at most 200", name, allocs)
		}
	}
}

func TestShortOwnedListsKeepTheirMemory(t *testing.T) {
	var buffers Buffers
	var list []int
	input := count(8)
	allocs := testing.AllocsPerRun(10, func() {
		list = append(Replace(list, input), 8)
		Prepend(&buffers, &list, 9)
		list = Emptied(RemoveFirst(RemoveAt(list, 1), 3))
	})
	if allocs > 0 || slices.Max(list[:cap(list)]) > 0 {
		t.Errorf("got %v allocations and the memory %v, want none and zeros", allocs, list[:cap(list)])
	}
	if long := Emptied(count(shortList + 1)); cap(long) > 0 {
		t.Errorf("a long list kept room for %d items", cap(long))
	}
}

func TestWithoutAnEndSharesTheList(t *testing.T) {
	list := []int{1, 2, 3}
	if &Without(list, 0)[0] != &list[1] || &Without(list, 2)[0] != &list[0] {
		t.Error("the list was copied")
	}
}

func TestIndexOf(t *testing.T) {
	list := []value.Term{value.Atom("a"), value.Int(1), value.Float(1)}
	if found, missing := IndexOf(list, value.Float(1)), IndexOf(list, value.String("a")); found != 1 || missing != -1 {
		t.Errorf("got %d and %d, want 1 and -1", found, missing)
	}
}
