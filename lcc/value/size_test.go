package value

import "testing"

func TestSizeOf(t *testing.T) {
	type node struct {
		Next *node
		name string
	}
	loop := &node{name: "abc"}
	loop.Next = loop
	tests := []struct {
		value any
		want  int
	}{
		{nil, 0},
		{"abc", 3},
		{int32(1), 4},
		{make([]int64, 10), 80},
		{[]string{"ab", ""}, 4},
		{make([]struct{}, 100), 100},
		{map[string]Term{"ab": Atom("cde")}, 6},
		{loop, 3},
	}
	for _, tt := range tests {
		if got := SizeOf(tt.value); got != tt.want {
			t.Errorf("SizeOf a %T = %d, want %d", tt.value, got, tt.want)
		}
	}
}
