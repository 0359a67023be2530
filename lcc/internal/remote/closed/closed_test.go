package closed

import (
	"testing"

	"github.com/lccgen/lccgen/lcc/internal/wire"
)

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		name         string
		ages         int
		conversation string
		began        wire.Instant
		orLater      bool
		want         bool
	}{
		{"the one that closed", 0, "c", 10, false, true},
		{"after one age", 1, "c", 10, false, true},
		{"after two", 2, "c", 10, false, false},
		{"another id", 0, "d", 10, true, false},
		{"a later use of the id", 0, "c", 11, true, false},
		{"an earlier use", 0, "c", 9, false, false},
		{"an earlier use, or later", 0, "c", 9, true, true},
	} {
		var s Set
		s.Add("c", 10)
		for range c.ages {
			s.Age()
		}
		if got := s.Holds([]byte(c.conversation), c.began, c.orLater); got != c.want || s.Empty() != (c.ages == 2) {
			t.Errorf("%s: got %t, and empty is %t", c.name, got, s.Empty())
		}
	}
}
