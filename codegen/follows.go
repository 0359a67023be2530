package codegen

import (
	"cmp"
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
			OldArguments: map[string][]string{}, Roles: map[string]version.Role{},
		}
		for _, was := range old.Messages {
			for _, m := range p.Messages {
				if m.String() == was.String() && !slices.Equal(fieldKeys(m), fieldKeys(was)) {
					table.OldArguments[m.String()] = fieldKeys(was)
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
	role := version.Role{
		States: map[string]version.State{model.StateEnded: endedTable(t)}, RenamedCalls: map[string][]version.Rename{}, Stacks: map[string]version.Stack{},
	}
	if t.New.Lanes > 1 {
		role.Lanes = t.New.Lanes
	}
	oldKeys, keys := slotKeys(t.Old), slotKeys(t.New)
	for s, counterpart := range t.Counterparts {
		state, sources := version.State{NewName: ifChanged(s.Name, counterpart.State.Name), Constants: map[string]string{}}, keySources{}
		for _, v := range counterpart.Values {
			if v.Value.Var != nil {
				sources[keys[v.Slot]] = oldKeys[v.Value.Var]
			} else if v.Value.Kind != model.Zero {
				state.Constants[keys[v.Slot]] = constantJSON(v.Slot, v.Value)
			}
		}
		if entered := enteredKey(s.Lane); counterpart.State.HasTimeout() && s.HasTimeout() {
			sources[entered] = entered
		} else if counterpart.State.HasTimeout() {
			state.Entered = entered
		}
		state.Kept, state.Renamed = sources.split()
		role.States[s.Name] = state
	}
	for call, name := range t.Calls {
		if key := oldKeys[call.Slot]; name != call.Name {
			role.RenamedCalls[key] = append(role.RenamedCalls[key], version.Rename{Old: call.Name, New: name})
			slices.SortFunc(role.RenamedCalls[key], func(a, b version.Rename) int { return cmp.Compare(a.Old, b.Old) })
		}
	}
	for old, stack := range t.Stacks {
		oldKey, sources := stackKeys(t.Old)[old], keySources{}
		oldKeys, keys := frameKeys(old), frameKeys(stack)
		for i, frame := range stack.Frames {
			for j, slot := range frame.Saved {
				sources[keys[slot]] = oldKeys[old.Frames[i].Saved[j]]
			}
		}
		table := version.Stack{NewKey: ifChanged(oldKey, stackKeys(t.New)[stack])}
		table.Kept, table.Renamed = sources.split()
		role.Stacks[oldKey] = table
	}
	return role
}

func endedTable(t *model.Takeover) version.State {
	state, sources := version.State{Constants: map[string]string{}}, keySources{}
	for old, out := range t.Outputs {
		sources[resultKey(out)] = resultKey(old)
		if out.Optional && old.Optional {
			sources[boundKey(out)] = boundKey(old)
		} else if out.Optional {
			state.Constants[boundKey(out)] = "true"
		}
	}
	state.Kept, state.Renamed = sources.split()
	return state
}

// ifChanged returns the new name, or "" if that is the old one.
func ifChanged(old, name string) string {
	if name == old {
		return ""
	}
	return name
}

// keySources gives, for each new key, the old key under which its value is stored.
type keySources map[string]string

func (sources keySources) split() (kept []string, renamed []version.Rename) {
	for _, key := range slices.Sorted(maps.Keys(sources)) {
		if old := sources[key]; old == key {
			kept = append(kept, key)
		} else {
			renamed = append(renamed, version.Rename{Old: old, New: key})
		}
	}
	return kept, renamed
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
	for _, state := range role.States {
		if state.NewName != "" || len(state.Renamed) > 0 || len(state.Constants) > 0 || state.Entered != "" {
			return false
		}
	}
	for _, stack := range role.Stacks {
		if stack.NewKey != "" || len(stack.Renamed) > 0 {
			return false
		}
	}
	return t.Alike && len(role.RenamedCalls) == 0 && len(t.Counterparts) == len(t.Old.States) && t.Old.Lanes == t.New.Lanes && maps.Equal(storedTypes(t.Old), storedTypes(t.New))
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
		"States, stacks and calls are listed by their old names. A role or a message that is not listed has kept its stored names.", p.predecessors).above().
		Var().Id(p.predecessors).Op("=").Add(predecessorsCode(p.Follows, Predecessors(p.Protocol))))
}

func predecessorsCode(olds []*model.Predecessor, tables []version.Predecessor) jen.Code {
	var items []jen.Code
	for i, table := range tables {
		old := olds[i]
		fields := []jen.Code{keyed("Fingerprint", jen.Lit(table.Fingerprint))}
		if len(table.OldArguments) > 0 {
			fields = append(fields, keyed("OldArguments", jen.Map(jen.String()).Index().String().Add(rows(entries(table.OldArguments, textsCode)))))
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
	fields := []jen.Code{keyed("States", jen.Map(jen.String()).Add(versionType("State")).Add(rows(entries(role.States, stateCode))))}
	if role.Lanes > 0 {
		fields = append(fields, keyed("Lanes", jen.Lit(role.Lanes)))
	}
	if len(role.RenamedCalls) > 0 {
		fields = append(fields, keyed("RenamedCalls", jen.Map(jen.String()).Index().Add(versionType("Rename")).Add(rows(entries(role.RenamedCalls, renamesCode)))))
	}
	if len(role.Stacks) > 0 {
		fields = append(fields, keyed("Stacks", jen.Map(jen.String()).Add(versionType("Stack")).Add(rows(entries(role.Stacks, func(stack version.Stack) jen.Code {
			return counterpartCode(stack.Kept, slices.Concat(textField("NewKey", stack.NewKey), renamedField(stack.Renamed)))
		})))))
	}
	return rows(fields)
}

func stateCode(state version.State) jen.Code {
	changes := slices.Concat(textField("NewName", state.NewName), renamedField(state.Renamed))
	if len(state.Constants) > 0 {
		changes = append(changes, keyed("Constants", jen.Map(jen.String()).String().Add(rows(entries(state.Constants, textCode)))))
	}
	return counterpartCode(state.Kept, append(changes, textField("Entered", state.Entered)...))
}

// counterpartCode puts the changes first, and gives a single line to what has none, so that they stand out.
func counterpartCode(kept []string, changes []jen.Code) jen.Code {
	fields := changes
	if len(kept) > 0 {
		fields = append(fields, keyed("Kept", jen.Index().String().Add(textsCode(kept))))
	}
	if len(changes) == 0 {
		return jen.Values(fields...)
	}
	return rows(fields)
}

// textField returns no field for no text, and renamedField none for no keys.
func textField(name, text string) []jen.Code {
	if text == "" {
		return nil
	}
	return []jen.Code{keyed(name, jen.Lit(text))}
}

func renamedField(renamed []version.Rename) []jen.Code {
	if len(renamed) == 0 {
		return nil
	}
	return []jen.Code{keyed("Renamed", jen.Index().Add(versionType("Rename")).Add(renamesCode(renamed)))}
}

func renamesCode(renames []version.Rename) jen.Code {
	items := mapSlice(renames, func(r version.Rename) jen.Code {
		return jen.Values(keyed("Old", jen.Lit(r.Old)), keyed("New", jen.Lit(r.New)))
	})
	if len(items) == 1 {
		return jen.Values(items...)
	}
	return rows(items)
}

func textCode(text string) jen.Code     { return jen.Lit(text) }
func textsCode(texts []string) jen.Code { return jen.Values(mapSlice(texts, textCode)...) }

// entries returns the entries of a map literal, in the order of their keys.
func entries[V any](m map[string]V, code func(V) jen.Code) []jen.Code {
	return mapSlice(slices.Sorted(maps.Keys(m)), func(key string) jen.Code { return jen.Lit(key).Op(":").Add(code(m[key])) })
}
