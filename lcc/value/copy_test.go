package value

import (
	"io"
	"math/big"
	"slices"
	"testing"
	"time"
)

// clonedBag can be copied only by its Clone method.
type clonedBag struct{ items []int }

func (b *clonedBag) Clone() *clonedBag { return &clonedBag{slices.Clone(b.items)} }

func TestDeepCopySharesNothing(t *testing.T) {
	type embedded struct{ Promoted []int }
	type payload struct {
		embedded
		Nested  map[string][]*int
		Array   [1][]int
		Any     any
		Big     *big.Int
		Bag     clonedBag
		BagPtr  *clonedBag
		NoBag   *clonedBag
		private string
	}
	build := func() payload {
		return payload{
			embedded{[]int{1}}, map[string][]*int{"a": {new(1)}}, [1][]int{{1}}, []int{1},
			big.NewInt(1), clonedBag{[]int{1}}, &clonedBag{[]int{1}}, nil, "kept",
		}
	}
	original := build()
	own := DeepCopy(original)
	original.Promoted[0]++
	*original.Nested["a"][0]++
	original.Array[0][0]++
	original.Any.([]int)[0]++
	original.Big.SetInt64(2)
	original.Bag.items[0]++
	original.BagPtr.items[0]++
	if !Equal(own, build()) {
		t.Errorf("got %+v, want %+v", own, build())
	}
}

func TestDeepCopyKeepsCycles(t *testing.T) {
	type node struct {
		Self  *node
		Table map[string]any
	}
	original := &node{Table: map[string]any{}}
	original.Self, original.Table["table"] = original, original.Table
	own := DeepCopy(original)
	own.Table["mark"] = true
	if own == original || own.Self != own || len(own.Table["table"].(map[string]any)) != 2 || len(original.Table) != 1 {
		t.Error("the copy does not have cycles of its own")
	}
}

func TestDeepCopyLeavesImmutableValues(t *testing.T) {
	original := []any{io.EOF, time.Local, time.Now(), nil}
	if own := DeepCopy(original); !slices.Equal(own, original) {
		t.Errorf("got %v, want the very values %v", own, original)
	}
}

func TestDeepCopyIgnoresPromotedMarshalling(t *testing.T) {
	type stamped struct {
		time.Time
		Name  string
		notes []string
	}
	if own := DeepCopy(stamped{time.Now(), "a", []string{"b"}}); own.Name != "a" || len(own.notes) != 1 {
		t.Errorf("fields were lost: %#v", own)
	}
}
