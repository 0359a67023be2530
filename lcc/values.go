package lcc

import (
	"fmt"
	"slices"
)

// A Visitor is shown each value of a message or of a machine, by a name from the
// spec and a pointer, so that it can store the value or set it.
type Visitor func(name string, pointer any)

// SetState sets state to the place of name in names. Generated code calls this.
func SetState[S ~int](state *S, names []string, name []byte) error {
	i := slices.Index(names, string(name))
	if i < 0 {
		return fmt.Errorf("there is no state %q", name)
	}
	*state = S(i)
	return nil
}
