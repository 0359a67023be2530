// Package version describes how one version of a protocol takes over the stored machines of another.
// Generated code fills its types when a spec has a follows directive. Applications have no need of it.
package version

// A Predecessor is an earlier version of a protocol, described by how it differs from the version after it.
type Predecessor struct {
	Fingerprint string
	// Follows holds the versions that this one took over from in its turn.
	Follows []Predecessor
	// OldArguments holds the names that it gives the arguments of a message, if those are not the next version's.
	OldArguments map[string][]string
	// Roles leaves out those whose machines are stored alike in both versions.
	Roles map[string]Role
}

// A Role says how the stored machines of one role are taken over.
type Role struct {
	// States is by the old name. A state that is left out has no counterpart.
	States map[string]State
	// Lanes is the number of lanes in the next version, if that has a par.
	Lanes int
	// RenamedCalls is by the old key of a value that says where a helper returns to.
	RenamedCalls map[string][]Rename
	// Stacks is by the old key. A stack that is left out is not needed any more.
	Stacks map[string]Stack
}

// A State is the counterpart of an old state.
type State struct {
	// NewName is empty if the state keeps its name.
	NewName string
	// Kept and Renamed hold the keys of all the stored values that the state needs.
	Kept    []string
	Renamed []Rename
	// Constants gives, by their new keys, the JSON of the values that the old version has no need to store.
	Constants map[string]string
	// Entered is set if only the next version has a timeout here. It is the key of the time from which that counts.
	Entered string
}

// A Stack is the counterpart of a stack of role calls.
type Stack struct {
	// NewKey is empty if the stack keeps its key.
	NewKey string
	// Kept and Renamed hold the keys of a frame's values.
	Kept    []string
	Renamed []Rename
}

// A Rename gives what something is called in the old version and in the next. One old value may have several new names.
type Rename struct{ Old, New string }

// Path returns the versions by which a machine with a fingerprint comes to the version that has the given
// predecessors, in the order in which they take over. It is nil if there is no such way.
func Path(predecessors []Predecessor, fingerprint string) []*Predecessor {
	for i := range predecessors {
		p := &predecessors[i]
		if p.Fingerprint == fingerprint {
			return []*Predecessor{p}
		}
		if before := Path(p.Follows, fingerprint); before != nil {
			return append(before, p)
		}
	}
	return nil
}

// OldArguments returns the lists of names that earlier versions have for the arguments of a message.
func OldArguments(predecessors []Predecessor, message string) (lists [][]string) {
	for _, p := range predecessors {
		if names := p.OldArguments[message]; names != nil {
			lists = append(lists, names)
		}
		lists = append(lists, OldArguments(p.Follows, message)...)
	}
	return lists
}
