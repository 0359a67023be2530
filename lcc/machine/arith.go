package machine

import (
	"errors"
	"fmt"
	"math"
)

// ErrArithmetic is matched, with [errors.Is], by the error of a calculation that
// overflows, divides by zero, or has a result that is not a finite number.
var ErrArithmetic = errors.New("arithmetic error")

var (
	errOverflow     = fmt.Errorf("%w: overflow", ErrArithmetic)
	errNotFinite    = fmt.Errorf("%w: the result is not a finite number", ErrArithmetic)
	errDivideByZero = fmt.Errorf("%w: division by zero", ErrArithmetic)
)

// Number is any integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 |
		~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		~float32 | ~float64
}

// Add returns a + b, or an [ErrArithmetic].
func Add[T Number](a, b T) (T, error) {
	c := a + b
	return checked(c, (c > a) != (b > 0))
}

// Sub returns a - b, or an [ErrArithmetic].
func Sub[T Number](a, b T) (T, error) {
	c := a - b
	return checked(c, (c < a) != (b > 0))
}

// Mul returns a * b, or an [ErrArithmetic].
func Mul[T Number](a, b T) (T, error) {
	c := a * b
	// Dividing back misses -1 times the least integer, which the signs give away.
	return checked(c, a != 0 && c/a != b || a < 0 && b < 0 && c < 0)
}

// Div returns a / b, or an [ErrArithmetic]. Integers are truncated towards zero.
func Div[T Number](a, b T) (T, error) {
	if b == 0 {
		return 0, errDivideByZero
	}
	c := a / b
	return checked(c, a < 0 && b < 0 && c < 0)
}

// Mod returns a modulo b, or an [ErrArithmetic]. As in Prolog, and unlike Go's %,
// the result has the sign of b.
func Mod[T Number](a, b T) (T, error) {
	if b == 0 {
		return 0, errDivideByZero
	}
	c := a - a/b*b
	if isFloat[T]() {
		c = T(math.Mod(float64(a), float64(b)))
	}
	if c != 0 && (c < 0) != (b < 0) {
		c += b
	}
	return checked(c, false)
}

// checked returns the result c unless it is an integer that wrapped round or a
// float that is not finite.
func checked[T Number](c T, wrapped bool) (T, error) {
	if c*0 != 0 {
		return 0, errNotFinite
	}
	if wrapped && !isFloat[T]() {
		return 0, errOverflow
	}
	return c, nil
}

func isFloat[T Number]() bool { return T(1)/2 != 0 }
