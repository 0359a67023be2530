package lcc

import (
	"fmt"
	"slices"
)

// A Visitor is shown each value of a message or of a machine, by a name from the
// spec and a pointer, so that it can store the value or set it.
type Visitor func(name string, pointer any)

// Unused stands for the pointer to a value that the machine does not need in its
// current state. Its field may hold another value, so it is neither stored nor set.
type Unused struct{ Pointer any }

// When shows the value to visit, as [Unused] unless it is live.
func (visit Visitor) When(live bool, name string, pointer any) {
	if !live {
		pointer = Unused{pointer}
	}
	visit(name, pointer)
}

// SetState sets state to the place of name in names. Generated code calls this.
func SetState[S ~int](state *S, names []string, name []byte) error {
	i := slices.Index(names, string(name))
	if i < 0 {
		return fmt.Errorf("there is no state %q", name)
	}
	*state = S(i)
	return nil
}
