package version

import (
	"bytes"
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
			name = role.States[name].Name
		}
	}
	return name, name != ""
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
		lanes[lane] = state.Name
		for key, old := range state.Values {
			copyValue(converted, key, r.renameCall(old, stored[old]))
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

// copyValue leaves out a value that is not stored, which is how a zero is.
func copyValue(to Variables, key string, text json.RawMessage) {
	delete(to, key)
	if text != nil {
		to[key] = text
	}
}

func (r Role) renameCall(key string, text json.RawMessage) json.RawMessage {
	var name string
	if names := r.Calls[key]; names != nil && json.Unmarshal(text, &name) == nil && names[name] != "" {
		return marshal(names[name])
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
			for key, old := range stack.Values {
				copyValue(frames[i], key, frame[old])
			}
		}
		converted[stack.Key] = marshal(frames)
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
