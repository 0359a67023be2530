package value

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"
)

// Equal reports whether t and u are the same LCC value. Numbers are compared by
// value, so 1 equals 1.0. An atom never equals a string.
func (t Term) Equal(u Term) bool { return t.Compare(u) == 0 }

// Compare returns -1, 0 or +1 as t sorts before, with or after u. The order is
// total: numbers by value (NaN first), then atoms, strings, lists, compounds and
// opaque values. Compounds sort by name and then, like lists, by their arguments.
func (t Term) Compare(u Term) int {
	if t.body == u.body && t.bits == u.bits && t.text == u.text {
		return 0
	}
	tk, uk := t.Kind(), u.Kind()
	switch {
	case tk == IntTerm && uk == IntTerm:
		return cmp.Compare(t.int(), u.int())
	case tk == FloatTerm && uk == FloatTerm:
		return cmp.Compare(t.float(), u.float())
	case tk == IntTerm && uk == FloatTerm:
		return compareIntFloat(t.int(), u.float())
	case tk == FloatTerm && uk == IntTerm:
		return -compareIntFloat(u.int(), t.float())
	case tk != uk:
		return cmp.Compare(tk.rank(), uk.rank())
	case tk == OpaqueTerm:
		a, b := t.body.opaque, u.body.opaque
		return compareValues(arrived(a, reflect.TypeOf(b)), arrived(b, reflect.TypeOf(a)))
	}
	if c := strings.Compare(t.text, u.text); c != 0 {
		return c
	}
	return slices.CompareFunc(t.args(), u.args(), Term.Compare)
}

func (k TermKind) rank() int {
	if k == IntTerm || k == FloatTerm {
		return -1
	}
	return int(k)
}

// compareIntFloat is exact, which converting n to a float would not be.
func compareIntFloat(n int64, f float64) int {
	switch {
	case math.IsNaN(f) || f < -(1<<63):
		return +1
	case f >= 1<<63:
		return -1
	}
	whole, fraction := math.Modf(f)
	return cmp.Or(cmp.Compare(n, int64(whole)), cmp.Compare(0, fraction))
}
