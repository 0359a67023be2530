package compile_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil"
)

// repeat joins n copies of format, in which %[1]d is the copy's number and %[2]d the next one.
func repeat(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format+"%.0[3]s", i, i+1, "")
	}
	return strings.Join(parts, separator)
}

// shapes are the ways in which a spec grows.
var shapes = map[string]func(n int) string{
	"long clause": func(n int) string {
		return "a(p, P) :: " + repeat(n, "ask%[1]d(X%[1]d) => a(q, Q) <- make%[1]d(X%[1]d) then got%[1]d(Y%[1]d) <= a(q, Q)", " then ") + ".\n" +
			"a(q, Q) :: " + repeat(n, "ask%[1]d(X%[1]d) <= a(p, P) then got%[1]d(X%[1]d) => a(p, P)", " then ") + "."
	},
	"wide choice": func(n int) string {
		return "a(p, P) :: " + repeat(n, "m%[1]d(X) => a(q, Q)", " or ") + ".\na(q, Q) :: " + repeat(n, "m%[1]d(X) <= a(p, P)", " or ") + "."
	},
	"choices in a row": func(n int) string {
		return "a(p, P) :: " + repeat(n, "(x%[1]d => a(q, Q) or y%[1]d => a(q, Q))", " then ") + ".\n" +
			"a(q, Q) :: " + repeat(n, "(x%[1]d <= a(p, P) or y%[1]d <= a(p, P))", " then ") + "."
	},
	"many branches share a helper": func(n int) string {
		return "a(p, P) :: " + repeat(n, "(m%[1]d => a(q, Q) then a(help, P) then end%[1]d => a(q, Q))", " or ") + ".\n" +
			"a(help, P) :: " + repeat(n, "h%[1]d => a(q, Q) then ack <= a(q, Q)", " then ") + ".\n" +
			"a(q, Q) :: " + repeat(n, "(m%[1]d <= a(p, P) then a(serve, Q) then end%[1]d <= a(p, P))", " or ") + ".\n" +
			"a(serve, Q) :: " + repeat(n, "h%[1]d <= a(p, P) then ack => a(p, P)", " then ") + "."
	},
	"each helper calls the next twice": func(n int) string {
		return repeat(n, "a(h%[1]d, P) :: (x%[1]d => a(q, Q) then a(h%[2]d, P) then z => a(q, Q)) or (y%[1]d => a(q, Q) then a(h%[2]d, P)).", "\n") +
			fmt.Sprintf("\na(h%d, P) :: z => a(q, Q).\na(q, Q) :: M <= a(_, P) then a(q, Q).", n)
	},
	"a list handed from helper to helper": func(n int) string {
		return "a(p, P) :: a(h0([]), P).\n" +
			repeat(n, "a(h%[1]d(L), P) :: (x(X) <= a(q, Q) then a(h%[1]d([X | L]), P)) or (y <= a(q, Q) then a(h%[2]d(L), P)).", "\n") +
			fmt.Sprintf("\na(h%d(L), P) :: z(L) => a(q, Q).\na(q, Q) :: (x(1) => a(p, P) or y => a(p, P)) then a(q, Q).", n)
	},
	"many roles": func(n int) string {
		return "a(r0, A) :: m0 => a(r1, B).\n" + repeat(n, "a(r%[2]d, A) :: m%[1]d <= a(r%[1]d, B) then m%[2]d => a(_, B).", "\n")
	},
}

// cost returns the bytes of code for a spec, and the bytes allocated to make it, which stand in for time.
func cost(t *testing.T, spec string) (code, allocated float64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	files, faults := generate(t, spec)
	runtime.ReadMemStats(&after)
	if files == nil {
		t.Fatal(faults.Sorted()[0].Message)
	}
	for _, f := range files {
		code += float64(len(f.Content))
	}
	return code, float64(after.TotalAlloc - before.TotalAlloc)
}

func TestCostIsLinearInTheSpec(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			n := testutil.Size(5, 20)
			code, allocated := cost(t, shape(n))
			moreCode, moreAllocated := cost(t, shape(10*n))
			t.Logf("code %.1f times, memory %.1f times", moreCode/code, moreAllocated/allocated)
			if moreCode > 12*code || moreAllocated > 15*allocated {
				t.Error("ten times the spec may cost 12 times the code and 15 times the memory")
			}
		})
	}
}

func BenchmarkGenerate(b *testing.B) {
	for name, shape := range shapes {
		for _, n := range []int{20, 200, 2000} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				spec := shape(n)
				for b.Loop() {
					generate(b, spec)
				}
			})
		}
	}
}
