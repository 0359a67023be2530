package version

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Variables holds what a machine stores, by key.
type Variables = map[string]json.RawMessage

// These keys mean the same in every version.
const (
	stateKey   = "@state"
	lanesKey   = "@lanes"
	callKey    = "@call"
	outcomeKey = "@result"
	handlerKey = "@handler"
)

// A Takeover is one stored machine on its way to a later version.
type Takeover struct {
	// Path is a result of the function of that name.
	Path []*Predecessor
	Role string
	// InUse reports whether a lane, which is stored as being in a state, is in use. It is nil if the machine is in no par.
	InUse func(lane int, state string) bool
	// Now is when the timeouts begin that only the later version has.
	Now time.Time
}

// State returns the name that a state has in the last version, and whether it has a counterpart.
func (t *Takeover) State(name string) (string, bool) {
	for _, p := range t.Path {
		if role, differs := p.Roles[t.Role]; differs {
			state, found := role.States[name]
			if !found {
				return "", false
			}
			name = cmp.Or(state.NewName, name)
		}
	}
	return name, true
}

// Convert returns the variables as the last version stores them.
func (t *Takeover) Convert(stored Variables) (Variables, error) {
	inUse := t.InUse
	for _, p := range t.Path {
		role, differs := p.Roles[t.Role]
		if !differs {
			continue
		}
		states, err := statesOf(stored, inUse)
		if err != nil {
			return nil, err
		}
		stored, err = role.convert(stored, states, t.Now)
		if err != nil {
			return nil, err
		}
		if inUse != nil { // the states have other names from now on
			inUse = func(lane int, _ string) bool { return lane < len(states) && states[lane] != "" }
		}
	}
	return stored, nil
}

// statesOf returns the state of each lane, or "" for one that is not in use.
func statesOf(stored Variables, inUse func(int, string) bool) (states []string, _ error) {
	if inUse == nil || stored[lanesKey] == nil {
		states = make([]string, 1)
		return states, json.Unmarshal(stored[stateKey], &states[0])
	}
	err := json.Unmarshal(stored[lanesKey], &states)
	for lane, state := range states {
		if lane > 0 && !inUse(lane, state) {
			states[lane] = ""
		}
	}
	if err == nil && len(states) == 0 {
		err = fmt.Errorf("%s is empty", lanesKey)
	}
	return states, err
}

func (r Role) convert(stored Variables, states []string, now time.Time) (Variables, error) {
	converted := Variables{}
	for _, key := range []string{outcomeKey, handlerKey} {
		copyValue(converted, key, stored[key])
	}
	lanes := make([]string, max(r.Lanes, 1))
	for lane, name := range states { // a lane comes before those that it forks, whose values are newer
		if name == "" && lane > 0 {
			continue
		}
		state, found := r.States[name]
		if !found || lane >= len(lanes) {
			return nil, fmt.Errorf("its state %s has no counterpart", name)
		}
		lanes[lane] = cmp.Or(state.NewName, name)
		for _, key := range allKeys(state.Kept, state.Renamed) {
			copyValue(converted, key.New, r.renameCall(key.Old, stored[key.Old]))
		}
		for key, text := range state.Constants {
			converted[key] = json.RawMessage(text)
		}
		if state.Entered != "" {
			converted[state.Entered] = marshal(now)
		}
	}
	converted[stateKey] = marshal(lanes[0])
	if r.Lanes > 0 {
		for lane := range lanes {
			if lanes[lane] == "" {
				lanes[lane] = lanes[0] // any state will do
			}
		}
		converted[lanesKey] = marshal(lanes)
	}
	return converted, r.convertStacks(stored, converted)
}

// allKeys counts a key that is kept as renamed to itself.
func allKeys(kept []string, renamed []Rename) []Rename {
	all := slices.Clone(renamed)
	for _, key := range kept {
		all = append(all, Rename{key, key})
	}
	return all
}

// copyValue leaves out a value that is not stored, which is how a zero is.
func copyValue(to Variables, key string, text json.RawMessage) {
	delete(to, key)
	if text != nil {
		to[key] = text
	}
}

func (r Role) renameCall(key string, text json.RawMessage) json.RawMessage {
	var name string
	for _, call := range r.RenamedCalls[key] {
		if json.Unmarshal(text, &name) == nil && name == call.Old {
			return marshal(call.New)
		}
	}
	return text
}

func (r Role) convertStacks(stored, converted Variables) error {
	for old, stack := range r.Stacks {
		if stored[old] == nil {
			continue
		}
		var frames []Variables
		if err := json.Unmarshal(stored[old], &frames); err != nil {
			return fmt.Errorf("%s: %w", old, err)
		}
		for i, frame := range slices.Clone(frames) {
			frames[i] = Variables{}
			copyValue(frames[i], callKey, frame[callKey])
			for _, key := range allKeys(stack.Kept, stack.Renamed) {
				copyValue(frames[i], key.New, frame[key.Old])
			}
		}
		converted[cmp.Or(stack.NewKey, old)] = marshal(frames)
	}
	return nil
}

// marshal is for values that cannot fail to be written. It leaves text as it is, so that a stored value keeps its bytes.
func marshal[T string | []string | []Variables | time.Time](v T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSpace(text.Bytes())
}
