package codegen

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/lcc/version"
)

// Predecessors returns the table by which a node takes over what the earlier versions of p have stored.
func Predecessors(p *model.Protocol) []version.Predecessor {
	return mapSlice(p.Follows, func(old *model.Predecessor) version.Predecessor {
		table := version.Predecessor{
			Fingerprint: old.Fingerprint, Follows: Predecessors(old.Protocol),
			Arguments: map[string][]string{}, Roles: map[string]version.Role{},
		}
		for _, was := range old.Messages {
			for _, m := range p.Messages {
				if m.String() == was.String() && !slices.Equal(fieldKeys(m), fieldKeys(was)) {
					table.Arguments[m.String()] = fieldKeys(was)
				}
			}
		}
		for _, t := range old.Takeovers {
			if role := roleTable(t); !isStoredAlike(t, role) {
				table.Roles[t.Old.Role.Name] = role
			}
		}
		return table
	})
}

func roleTable(t *model.Takeover) version.Role {
	role := version.Role{States: map[string]version.State{model.StateEnded: endedTable(t)}, Calls: map[string]version.Keys{}, Stacks: map[string]version.Stack{}}
	if t.New.Lanes > 1 {
		role.Lanes = t.New.Lanes
	}
	oldKeys, keys := slotKeys(t.Old), slotKeys(t.New)
	for s, counterpart := range t.Counterparts {
		state := version.State{Name: counterpart.State.Name, Values: version.Keys{}, Constants: version.Keys{}}
		for _, v := range counterpart.Values {
			if v.Value.Var != nil {
				state.Values[keys[v.Slot]] = oldKeys[v.Value.Var]
			} else if v.Value.Kind != model.Zero {
				state.Constants[keys[v.Slot]] = constantJSON(v.Slot, v.Value)
			}
		}
		if entered := enteredKey(s.Lane); counterpart.State.HasTimeout() && s.HasTimeout() {
			state.Values[entered] = entered
		} else if counterpart.State.HasTimeout() {
			state.Entered = entered
		}
		role.States[s.Name] = state
	}
	for call, name := range t.Calls {
		if key := oldKeys[call.Slot]; name != call.Name {
			if role.Calls[key] == nil {
				role.Calls[key] = version.Keys{}
			}
			role.Calls[key][call.Name] = name
		}
	}
	for old, stack := range t.Stacks {
		table := version.Stack{Key: stackKeys(t.New)[stack], Values: version.Keys{}}
		oldKeys, keys := frameKeys(old), frameKeys(stack)
		for i, frame := range stack.Frames {
			for j, slot := range frame.Saved {
				table.Values[keys[slot]] = oldKeys[old.Frames[i].Saved[j]]
			}
		}
		role.Stacks[stackKeys(t.Old)[old]] = table
	}
	return role
}

func endedTable(t *model.Takeover) version.State {
	state := version.State{Name: model.StateEnded, Values: version.Keys{}, Constants: version.Keys{}}
	for old, out := range t.Outputs {
		state.Values[resultKey(out)] = resultKey(old)
		if out.Optional && old.Optional {
			state.Values[boundKey(out)] = boundKey(old)
		} else if out.Optional {
			state.Constants[boundKey(out)] = "true"
		}
	}
	return state
}

// constantJSON returns a constant as a slot of a default type stores it.
func constantJSON(slot *model.Var, e *model.Expr) string {
	text, _ := json.Marshal(e.Text) // a string cannot fail
	switch {
	case e.IsEmptyList():
		return "[]"
	case e.Kind == model.IntLit:
		return strconv.FormatInt(e.Int, 10)
	case slot.Type.Kind == model.BoolType:
		return e.Text
	case slot.Type.Kind == model.TermType && e.Kind == model.AtomLit && !slot.IsOutcome:
		return `{"atom":` + string(text) + "}"
	}
	return string(text)
}

// isStoredAlike reports whether the new machine can be given what the old one has stored as it is.
func isStoredAlike(t *model.Takeover, role version.Role) bool {
	renames := func(keys version.Keys) bool {
		for key, old := range keys {
			if key != old {
				return true
			}
		}
		return false
	}
	for name, state := range role.States {
		if state.Name != name || renames(state.Values) || len(state.Constants) > 0 || state.Entered != "" {
			return false
		}
	}
	for key, stack := range role.Stacks {
		if stack.Key != key || renames(stack.Values) {
			return false
		}
	}
	return t.Alike && len(role.Calls) == 0 && len(t.Counterparts) == len(t.Old.States) && t.Old.Lanes == t.New.Lanes && maps.Equal(storedTypes(t.Old), storedTypes(t.New))
}

// storedTypes returns the type of each variable that a snapshot may hold, whether or not its state needs it.
func storedTypes(m *model.Machine) map[string]string {
	types := map[string]string{}
	for slot, key := range slotKeys(m) {
		if m.Layout.FieldOf[slot] != nil {
			types[key] = slot.Type.String()
		}
	}
	return types
}

func versionType(name string) *jen.Statement { return jen.Qual(gotypes.VersionPath, name) }

// declarePredecessors writes the result of Predecessors.
func (p *Package) declarePredecessors(f *jen.File) {
	declare(f, prose("%s describes the versions whose stored machines this one takes over. "+
		"A role or a message that is not listed has kept its stored names.", p.predecessors).above().
		Var().Id(p.predecessors).Op("=").Add(predecessorsCode(p.Follows, Predecessors(p.Protocol))))
}

func predecessorsCode(olds []*model.Predecessor, tables []version.Predecessor) jen.Code {
	var items []jen.Code
	for i, table := range tables {
		old := olds[i]
		fields := []jen.Code{keyed("Fingerprint", jen.Lit(table.Fingerprint))}
		if len(table.Arguments) > 0 {
			fields = append(fields, keyed("Arguments", jen.Map(jen.String()).Index().String().Add(rows(entries(table.Arguments, func(names []string) jen.Code {
				return jen.Values(mapSlice(names, func(name string) jen.Code { return jen.Lit(name) })...)
			})))))
		}
		if len(table.Roles) > 0 {
			fields = append(fields, keyed("Roles", jen.Map(jen.String()).Add(versionType("Role")).Add(rows(entries(table.Roles, roleCode)))))
		}
		if len(table.Follows) > 0 {
			fields = append(fields, keyed("Follows", predecessorsCode(old.Follows, table.Follows)))
		}
		items = append(items, prose("%s", old.File).above().Add(rows(fields)))
	}
	return jen.Index().Add(versionType("Predecessor")).Add(rows(items))
}

func roleCode(role version.Role) jen.Code {
	fields := []jen.Code{keyed("States", jen.Map(jen.String()).Add(versionType("State")).Add(rows(entries(role.States, func(state version.State) jen.Code {
		fields := slices.Concat([]jen.Code{keyed("Name", jen.Lit(state.Name))}, keysField("Values", state.Values), keysField("Constants", state.Constants))
		if state.Entered != "" {
			fields = append(fields, keyed("Entered", jen.Lit(state.Entered)))
		}
		if len(fields) == 1 {
			return jen.Values(fields...)
		}
		return rows(fields)
	}))))}
	if role.Lanes > 0 {
		fields = append(fields, keyed("Lanes", jen.Lit(role.Lanes)))
	}
	if len(role.Calls) > 0 {
		fields = append(fields, keyed("Calls", jen.Map(jen.String()).Add(versionType("Keys")).Add(rows(entries(role.Calls, func(names version.Keys) jen.Code {
			return rows(keyEntries(names))
		})))))
	}
	if len(role.Stacks) > 0 {
		fields = append(fields, keyed("Stacks", jen.Map(jen.String()).Add(versionType("Stack")).Add(rows(entries(role.Stacks, func(stack version.Stack) jen.Code {
			return rows(append([]jen.Code{keyed("Key", jen.Lit(stack.Key))}, keysField("Values", stack.Values)...))
		})))))
	}
	return rows(fields)
}

// keysField returns no field for no keys, and gives each key a line if there are more than a few.
func keysField(name string, keys version.Keys) []jen.Code {
	const few = 2
	items := keyEntries(keys)
	switch {
	case len(items) == 0:
		return nil
	case len(items) <= few:
		return []jen.Code{keyed(name, versionType("Keys").Values(items...))}
	}
	return []jen.Code{keyed(name, versionType("Keys").Add(rows(items)))}
}

func keyEntries(keys version.Keys) []jen.Code {
	return entries(keys, func(text string) jen.Code { return jen.Lit(text) })
}

// entries returns the entries of a map literal, in the order of their keys.
func entries[V any](m map[string]V, code func(V) jen.Code) []jen.Code {
	return mapSlice(slices.Sorted(maps.Keys(m)), func(key string) jen.Code { return jen.Lit(key).Op(":").Add(code(m[key])) })
}
