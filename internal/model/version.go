package model

import (
	"iter"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
)

// A Predecessor is an earlier version of a protocol, with the way in which the next version takes over its machines.
type Predecessor struct {
	*Protocol
	// File names its spec, and Pos is the directive that does, if there is one.
	File string
	Pos  diag.Pos
	// Deploy names the roles that get the next version first, one after another. The rest follow together.
	Deploy []string
	// Takeovers has one for each machine whose role the next version also defines.
	Takeovers []*Takeover
}

// IsAfter reports whether p follows the version with a fingerprint, directly or not.
func (p *Protocol) IsAfter(fingerprint string) bool {
	return slices.ContainsFunc(p.Follows, func(old *Predecessor) bool { return old.Fingerprint == fingerprint || old.IsAfter(fingerprint) })
}

// A Takeover says how a machine of one version goes on as a machine of the next.
type Takeover struct {
	Old, New *Machine
	// Counterparts is by the states of Old. A state that is left out has none.
	Counterparts map[*State]*Counterpart
	// Lacking gives, for some states with no counterpart, a slot that New would need there and that Old cannot fill.
	Lacking map[*State]*Var
	// Outputs gives the output of New that each output of Old has become, if any.
	Outputs map[*Output]*Output
	// Stacks gives the stack of New that has the frames of a stack of Old, with the same values in the same order.
	Stacks map[*Stack]*Stack
	// Calls gives the name that a call of Old has in New.
	Calls map[Call]string
	// Alike is set if the two differ only in names and in lengths of time.
	Alike bool
}

// A Counterpart is the state of the next version in which a machine goes on.
type Counterpart struct {
	State *State
	// Values fills the slots that State needs. Each is a slot of the old machine, or a constant.
	// In a par, those of a side are filled after those of the lane that waits for it.
	Values []Store
}

// A Version is one of those that a mixture holds. A mixture is a protocol for the checker alone, in which
// each machine has the states of several versions, and can go from one to the next wherever it rests.
type Version struct {
	Name string
	// Deploy holds the roles that get this version first, one after another.
	Deploy []*Role
	// Partial is set if the other roles never get it. Otherwise they follow together.
	Partial bool
	// Reads holds the messages that the code of each role can read, and Tags the roles that a message may name.
	Reads map[*Role]map[*Message]bool
	Tags  map[*Role]bool
	Stale map[*Message]bool
}

// A Call is a place from which a helper with several callers is called, by the name that the helper's slot then holds.
type Call struct {
	Slot *Var
	Name string
}

// Calls yields each literal that names a call: where the call is made, and where the helper tests for it.
func (m *Machine) Calls() iter.Seq2[Call, *Expr] {
	return func(yield func(Call, *Expr) bool) {
		for _, b := range m.Branches() {
			named := slices.Clone(b.Exit.Stores)
			for _, op := range b.Ops() {
				if op.Kind == Match && op.Args[0].Kind == Use {
					named = append(named, Store{Slot: op.Args[0].Var, Value: op.Results[0]})
				}
			}
			for _, n := range named {
				if n.Slot.IsCaller && n.Value.IsLiteral() && !yield(Call{n.Slot, n.Value.Text}, n.Value) {
					return
				}
			}
		}
	}
}

// CallsOf returns the names that a slot can hold, in the order of the spec.
func (m *Machine) CallsOf(slot *Var) (names []string) {
	for call := range m.Calls() {
		if call.Slot == slot && !slices.Contains(names, call.Name) {
			names = append(names, call.Name)
		}
	}
	return names
}
