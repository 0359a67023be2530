package machine

import (
	"errors"
	"math"
	"testing"
)

// checkEveryPair compares 8-bit arithmetic with the same done in a wider type.
func checkEveryPair[T ~int8 | ~uint8](t *testing.T) {
	operations := []struct {
		name    string
		divides bool
		checked func(a, b T) (T, error)
		exact   func(a, b int) int
	}{
		{"+", false, Add[T], func(a, b int) int { return a + b }},
		{"-", false, Sub[T], func(a, b int) int { return a - b }},
		{"*", false, Mul[T], func(a, b int) int { return a * b }},
		{"/", true, Div[T], func(a, b int) int { return a / b }},
		{"mod", true, Mod[T], func(a, b int) int { return (a%b + b) % b }},
	}
	for _, op := range operations {
		for pair := range 1 << 16 {
			a, b := T(pair>>8), T(pair)
			want, fails := 0, op.divides && b == 0
			if !fails {
				want = op.exact(int(a), int(b))
				fails = int(T(want)) != want
			}
			got, err := op.checked(a, b)
			if errors.Is(err, ErrArithmetic) != fails || !fails && int(got) != want {
				t.Fatalf("%d %s %d = %d, %v; want %d, failure %v", a, op.name, b, got, err, want, fails)
			}
		}
	}
}

func TestIntegerArithmetic(t *testing.T) {
	type named int8
	checkEveryPair[named](t)
	checkEveryPair[uint8](t)
	if _, err := Mul[int64](-1, math.MinInt64); !errors.Is(err, ErrArithmetic) {
		t.Errorf("negating the least int64 gave the error %v", err)
	}
}

func TestFloatArithmetic(t *testing.T) {
	tests := []struct {
		op         func(a, b float64) (float64, error)
		a, b, want float64
		err        error
	}{
		{Add[float64], 1e300, 1, 1e300, nil},
		{Sub[float64], 1e300, 1, 1e300, nil},
		{Mul[float64], 1e-300, 1e-300, 0, nil},
		{Div[float64], 7, 2, 3.5, nil},
		{Mod[float64], -7.5, 2, 0.5, nil},
		{Mod[float64], 7.5, -2, -0.5, nil},
		{Add[float64], math.NaN(), 1, 0, errNotFinite},
		{Sub[float64], -math.MaxFloat64, math.MaxFloat64, 0, errNotFinite},
		{Mul[float64], 1e300, 1e300, 0, errNotFinite},
		{Div[float64], 1, 0, 0, errDivideByZero},
		{Mod[float64], 1, 0, 0, errDivideByZero},
	}
	for i, tt := range tests {
		if got, err := tt.op(tt.a, tt.b); got != tt.want || err != tt.err {
			t.Errorf("case %d: got %v, %v; want %v, %v", i, got, err, tt.want, tt.err)
		}
	}
	if _, err := Mul[float32](1e30, 1e30); !errors.Is(err, ErrArithmetic) {
		t.Errorf("overflowing a float32 gave the error %v", err)
	}
}
