package cli

import (
	"strings"
	"testing"
	"time"
)

func TestProgressShowsOnlyOnASlowCheckAndLeavesNothing(t *testing.T) {
	var out strings.Builder
	start := time.Unix(0, 0)
	line := progressLine{w: &out, next: start.Add(time.Second)}
	line.show(start, 1)
	if line.erase(); out.Len() > 0 {
		t.Fatalf("a quick check printed %q", &out)
	}
	line.show(start.Add(time.Second), 2048)
	line.show(start.Add(time.Second), 3072)
	line.erase()
	const text = "lccgen: checking, 2048 states so far"
	if want := "\r" + text + "\r" + strings.Repeat(" ", len(text)) + "\r"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
